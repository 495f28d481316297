#include "io/read/tiff/handle.h"
#include "base/text.h"
#include "io/files.h"

#include <errno.h>
#include <stdlib.h>

static bool read_at(cg_tiff_handle *h, void *data, int64_t bytes, int64_t offset) {
    const bool within = offset >= 0 && offset <= h->file->size && bytes <= h->file->size - offset;
    const int problem = within ? cg_read_at(h->file->descriptor, data, bytes, offset) : ENODATA;
    h->cut_short |= problem == ENODATA;
    if (problem && problem != ENODATA && !*h->complaint)
        cg_format(h->complaint, sizeof h->complaint, "%s", strerror(problem));
    return !problem;
}

/* libtiff reads the lists of strips in whole pages of memory, so it may well ask for more than there is. */
static tmsize_t read_next(thandle_t user, void *data, tmsize_t wanted) {
    cg_tiff_handle *h = user;
    const int64_t left = h->position >= 0 ? h->file->size - h->position : 0;
    const int64_t bytes = left > 0 ? cg_min(wanted, left) : wanted;
    if (!read_at(h, data, bytes, h->position))
        return -1;
    h->position += bytes;
    return bytes;
}

static tmsize_t write_nothing(thandle_t user, void *data, tmsize_t bytes) {
    (void)user, (void)data, (void)bytes;
    return -1;
}

static toff_t size_of(thandle_t user) {
    return (toff_t)((cg_tiff_handle *)user)->file->size;
}

static toff_t seek(thandle_t user, toff_t offset, int whence) {
    cg_tiff_handle *h = user;
    offset += whence == SEEK_CUR ? (toff_t)h->position : whence == SEEK_END ? size_of(h) : 0;
    h->position = (int64_t)offset;
    return offset;
}

static int leave_open(thandle_t user) {
    (void)user;
    return 0;
}

static CG_PRINTF(4, 0) int on_error(TIFF *tiff, void *user, const char *module, const char *format, va_list args) {
    cg_tiff_handle *h = user;
    (void)tiff, (void)module;
    if (!*h->complaint)
        cg_vformat(h->complaint, sizeof h->complaint, format, args);
    return 1;
}

static CG_PRINTF(4, 0) int on_warning(TIFF *tiff, void *user, const char *module, const char *format, va_list args) {
    cg_tiff_handle *h = user;
    const bool harmless =
        strstr(format, "Old-style LZW") || strstr(format, "exceeds expected") || strstr(format, "progressive mode");
    h->cut_short |= strstr(format, "IO error") != NULL; /* a tag whose value lies beyond the end */
    return h->decoding && !harmless ? on_error(tiff, user, module, format, args) : 1;
}

bool cg_tiff_check(const cg_tiff_handle *h, bool succeeded, const char *name, cg_error *error) {
    if (h->cut_short)
        return cg_fail(error, "%s is truncated: it ends before its last page does; copy it again", name);
    return (succeeded && !*h->complaint) || cg_fail(error, "%s is a damaged or truncated TIFF file: %s", name,
                                                    *h->complaint ? h->complaint : "libtiff cannot follow its pages");
}

cg_tiff_handle *cg_tiff_open(const cg_own_file *file, const char *name, cg_error *error) {
    cg_tiff_handle *h = cg_calloc(error, 1, sizeof *h);
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (h && options) {
        h->file = file;
        TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, h);
        TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, h);
        /* m: no mapping. O: a page's list of strips is read as it is needed, so that turning to a page costs little. */
        h->tiff =
            TIFFClientOpenExt(name, "rmO", h, read_next, write_nothing, seek, leave_open, size_of, NULL, NULL, options);
    }
    const bool opened = h && options ? cg_tiff_check(h, h->tiff, name, error) : cg_fail(error, "out of host memory");
    TIFFOpenOptionsFree(options);
    if (!opened)
        cg_tiff_close(h);
    return opened ? h : NULL;
}

void cg_tiff_close(cg_tiff_handle *h) {
    if (h && h->tiff)
        TIFFClose(h->tiff);
    free(h);
}

static uint64_t number_at(const cg_tiff_handle *h, const uint8_t *bytes, int size) {
    uint64_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[TIFFIsBigEndian(h->tiff) ? i : size - 1 - i];
    return number;
}

/* A directory is a count, entries of {tag, type, count, value}, and the place of the next directory. Reading that too
 * shows a file that ends within it, which libtiff takes for the last page. */
cg_raw_tag cg_tiff_raw_tag(cg_tiff_handle *h, uint16_t tag) {
    enum { BATCH = 32 };
    const bool big = TIFFIsBigTIFF(h->tiff);
    const int word = big ? 8 : 4, count_size = big ? 8 : 2;
    const int64_t entry_size = 4 + 2 * word, start = (int64_t)TIFFCurrentDirOffset(h->tiff);
    uint8_t bytes[BATCH * 20 + 8];
    const int64_t entries = read_at(h, bytes, count_size, start) ? (int64_t)number_at(h, bytes, count_size) : 0;
    for (int64_t first = 0; first < entries; first += BATCH) {
        const int64_t batch_bytes = cg_min(BATCH, entries - first) * entry_size;
        if (!read_at(h, bytes, batch_bytes + word, start + count_size + first * entry_size))
            break;
        for (const uint8_t *entry = bytes; entry < bytes + batch_bytes; entry += entry_size)
            if (number_at(h, entry, 2) == tag)
                return (cg_raw_tag){number_at(h, entry + 4, word), (uint16_t)number_at(h, entry + 4 + word, 2)};
    }
    return (cg_raw_tag){0};
}
