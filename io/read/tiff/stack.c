#include "io/read/tiff/stack.h"
#include "base/text.h"
#include "io/read/format.h"

#include <stdlib.h>

#define MOST_BLOCK_BYTES (4 * CG_GIB)
enum { TAG_METAMORPH_PLANES = 33629 };

/* What all pages must share. */
typedef struct {
    uint32_t height, width;
    uint16_t bits, sample_format;
} pixels;

typedef struct {
    cg_tiff_stack *stack;
    cg_dataset *dataset;
    cg_tiff_handle *handle;
    cg_error *error;
    pixels first;
    int64_t capacity, promised; /* pages that there is room for, and that the first one says there are */
    int64_t block[2];           /* the most rows and columns of the strips or tiles that are not read plainly */
    bool tiled;
} survey;

static uint16_t short_tag(TIFF *tiff, uint32_t tag, uint16_t absent) {
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag, uint32_t absent) {
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

void cg_tiff_block_shape(TIFF *tiff, int64_t shape[2]) {
    const uint32_t height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0);
    shape[0] = TIFFIsTiled(tiff) ? long_tag(tiff, TIFFTAG_TILELENGTH, 0)
                                 : cg_min(long_tag(tiff, TIFFTAG_ROWSPERSTRIP, height), height);
    shape[1] = long_tag(tiff, TIFFIsTiled(tiff) ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH, 0);
}

static pixels pixels_of(TIFF *tiff) {
    const uint16_t format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    return (pixels){long_tag(tiff, TIFFTAG_IMAGELENGTH, 0), long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0),
                    short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1),
                    format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format};
}

static cg_text pixels_text(pixels p) {
    cg_text text;
    const char *letter = p.sample_format == SAMPLEFORMAT_IEEEFP ? "f" : p.sample_format == SAMPLEFORMAT_INT ? "i" : "u";
    cg_format(text.text, sizeof text.text, "%ux%u %s%u", p.height, p.width, letter, p.bits);
    return text;
}

/* Min-is-white and palette images give their stored numbers, which are the labels of a segmented image. */
static bool check_grey(const survey *s) {
    TIFF *tiff = s->handle->tiff;
    const uint16_t samples = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    const uint16_t meaning = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (samples != 1 ||
        (meaning > PHOTOMETRIC_MINISBLACK && meaning != PHOTOMETRIC_PALETTE && meaning != PHOTOMETRIC_MASK))
        return cg_fail(
            s->error,
            "%s is a colour image: page %lld has %u samples a pixel; save one channel as grey (with tifffile, "
            "give photometric='minisblack')",
            s->dataset->name, (long long)s->stack->page_count, samples);
    return long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) == 1 ||
           cg_fail(s->error, "%s holds a volume in one page; save it with a page for each slice", s->dataset->name);
}

static bool take_type(survey *s, pixels p) {
    const bool is_float = p.sample_format == SAMPLEFORMAT_IEEEFP;
    const int width = p.bits > 32 ? 3 : p.bits > 16 ? 2 : p.bits > 8;
    if (p.sample_format > SAMPLEFORMAT_IEEEFP)
        return cg_fail(s->error, "%s holds complex numbers; save the real and imaginary parts by themselves",
                       s->dataset->name);
    if (p.bits < 1 || p.bits > 64 || (is_float && (width == 0 || p.bits != 8 << width)))
        return cg_fail(s->error, "%s holds %s of %u bits; save integers of up to 64 bits, or floats of 16, 32 or 64",
                       s->dataset->name, is_float ? "floats" : "integers", p.bits);
    if (p.bits == 24 && !TIFFIsBigEndian(s->handle->tiff))
        return cg_fail(s->error,
                       "%s holds 24-bit integers in a little-endian file, whose bytes libtiff and tifffile take in "
                       "opposite orders; save it with 32 bits, or if libtiff wrote it, convert it with tiffcp -B",
                       s->dataset->name);
    s->dataset->decoding.kind =
        (cg_kind)(is_float ? CG_F16 + width - 1 : 2 * width + (p.sample_format == SAMPLEFORMAT_UINT));
    s->first = p;
    s->stack->height = p.height;
    s->stack->width = p.width;
    s->stack->bits = p.bits;
    s->stack->swapped = p.bits > 8 && TIFFIsByteSwapped(s->handle->tiff);
    s->dataset->whole = cg_box_of(2, (const int64_t[]){p.height, p.width});
    return cg_check_shape(s->dataset, s->error);
}

/* From one of the lines of an ImageJ description; 1 if there is none. */
static int64_t imagej_count(const char *description, const char *key) {
    const char *line = strstr(description, key);
    return line ? cg_clamp(strtoll(line + strlen(key), NULL, 10), 1, INT32_MAX) : 1;
}

/* Where the list starts that a JSON object has under its own key "shape", or NULL. */
static const char *find_shape(const char *json) {
    static const char key[] = "\"shape\": [";
    bool quoted = false;
    for (int depth = 0; *json && (depth > 0 || *json == '{'); json++) {
        if (!quoted && depth == 1 && strncmp(json, key, strlen(key)) == 0)
            return json + strlen(key) - 1;
        quoted ^= *json == '"';
        depth += quoted ? 0 : (*json == '{') - (*json == '}');
        json += *json == '\\' && json[1];
    }
    return NULL;
}

/* The product of the shape in a description by tifffile, such as {"shape": [9, 4, 5]}; 1 for any other. */
static double described_elements(const char *description) {
    double elements = 1;
    for (char *at = (char *)find_shape(description); at && (*at == '[' || *at == ',');)
        elements *= (double)strtoll(at + 1, &at, 10);
    return elements;
}

/* ImageJ, tifffile and MetaMorph say on the first page how many there are. */
static bool read_promise(survey *s) {
    const char *description = "";
    TIFFGetField(s->handle->tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    double pages = fmax(described_elements(description) / (double)cg_box_size(&s->dataset->whole),
                        (double)cg_tiff_raw_tag(s->handle, TAG_METAMORPH_PLANES).count);
    if (strncmp(description, "ImageJ=", 7) == 0) {
        const int64_t channels = imagej_count(description, "\nchannels=");
        const int64_t others = imagej_count(description, "\nslices=") * imagej_count(description, "\nframes=");
        if (channels > 1 && others > 1) /* channels alone are what tifffile makes of a plain volume */
            return cg_fail(s->error, "%s is a colour stack: its pages take turns among %lld channels; save one of them",
                           s->dataset->name, (long long)channels);
        pages = (double)cg_max(imagej_count(description, "\nimages="), channels * others);
    }
    s->promised = (int64_t)fmin(pages, (double)CG_MAX_ELEMENTS);
    return true;
}

static bool check_codec(survey *s, uint16_t compression) {
    cg_dataset *d = s->dataset;
    const TIFFCodec *codec = TIFFFindCODEC(compression);
    if (!codec || !TIFFIsCODECConfigured(compression))
        return cg_fail(s->error,
                       "%s needs the TIFF compression %u (%s), which this libtiff lacks; save it with deflate", d->name,
                       compression, codec ? codec->name : "unknown");
    /* libtiff would ignore the predictor, and give differences for values. */
    if (cg_tiff_raw_tag(s->handle, TIFFTAG_PREDICTOR).short_value > PREDICTOR_NONE &&
        (compression == COMPRESSION_NONE || compression == COMPRESSION_PACKBITS))
        return cg_fail(s->error, "%s has a predictor that does not go with its compression; save it without", d->name);
    d->compressed |= compression != COMPRESSION_NONE;
    if (compression != COMPRESSION_NONE && !strstr(d->filters, codec->name))
        cg_append(d->filters, sizeof d->filters, "%s%s", *d->filters ? ", " : "", codec->name);
    return true;
}

/* Checks that the file holds every strip or tile, and gives where the values start if they can be read plainly, or -1.
 */
static int64_t locate_values(survey *s, uint16_t compression) {
    TIFF *tiff = s->handle->tiff;
    const cg_tiff_stack *stack = s->stack;
    const bool tiled = TIFFIsTiled(tiff);
    const uint32_t blocks = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    const uint64_t file_size = (uint64_t)stack->file.size, first = TIFFGetStrileOffset(tiff, 0);
    const int64_t size = cg_kind_size(s->dataset->decoding.kind),
                  row_bytes = cg_ceil_div(stack->width * stack->bits, 8);
    int64_t block[2];
    cg_tiff_block_shape(tiff, block);
    bool plain = compression == COMPRESSION_NONE && !tiled && stack->bits == 8 * size &&
                 short_tag(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_MSB2LSB;
    for (uint32_t b = 0; b < blocks && cg_tiff_check(s->handle, true, s->dataset->name, s->error); b++) {
        const uint64_t offset = TIFFGetStrileOffset(tiff, b), bytes = TIFFGetStrileByteCount(tiff, b);
        const int64_t needed = compression != COMPRESSION_NONE ? 1
                               : tiled                         ? TIFFTileSize(tiff)
                                       : cg_min(block[0], stack->height - b * block[0]) * row_bytes;
        s->handle->cut_short |= offset > file_size || bytes > file_size - offset;
        if (offset == 0 || bytes < (uint64_t)needed)
            cg_format(s->handle->complaint, sizeof s->handle->complaint, "%s %u of page %lld was not written in full",
                      tiled ? "tile" : "strip", b, (long long)stack->page_count);
        plain = plain && offset == first + (uint64_t)(b * block[0] * row_bytes);
    }
    if (!cg_tiff_check(s->handle, blocks > 0, s->dataset->name, s->error) || plain)
        return (int64_t)first;
    s->tiled |= tiled;
    for (int a = 0; a < 2; a++)
        s->block[a] = cg_max(s->block[a], block[a]);
    if (block[0] > MOST_BLOCK_BYTES / size / block[1])
        cg_fail(s->error, "%s has strips or tiles beyond the limit of 4 GiB; save it with smaller ones",
                s->dataset->name);
    return -1;
}

static bool add_page(survey *s, cg_tiff_page page) {
    cg_tiff_stack *stack = s->stack;
    if (stack->page_count == s->capacity) {
        s->capacity = 2 * s->capacity + 16;
        cg_tiff_page *more = realloc(stack->pages, (size_t)s->capacity * sizeof *more);
        if (!more)
            return cg_fail(s->error, "out of host memory");
        stack->pages = more;
    }
    stack->pages[stack->page_count++] = page;
    return true;
}

static bool visit_directory(survey *s) {
    TIFF *tiff = s->handle->tiff;
    if (long_tag(tiff, TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))
        return true;
    const pixels p = pixels_of(tiff);
    const uint16_t compression = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if (!check_grey(s) || (s->stack->page_count == 0 && !(take_type(s, p) && read_promise(s))))
        return false;
    if (memcmp(&p, &s->first, sizeof p) != 0)
        return cg_fail(s->error, "%s is a ragged stack: page 0 is %s, but page %lld is %s", s->dataset->name,
                       pixels_text(s->first).text, (long long)s->stack->page_count, pixels_text(p).text);
    return check_codec(s, compression) &&
           add_page(s, (cg_tiff_page){TIFFCurrentDirOffset(tiff), locate_values(s, compression)}) && cg_ok(s->error);
}

/* Where more pages are promised than the one that has a directory, they follow it directly. ImageJ does that past 4
 * GiB. */
static bool add_promised_pages(survey *s) {
    cg_tiff_stack *stack = s->stack;
    const int64_t page_bytes = stack->height * stack->width * cg_kind_size(s->dataset->decoding.kind);
    const int64_t first = stack->pages[0].values;
    const int64_t held =
        stack->page_count == 1 && first >= 0 ? (stack->file.size - first) / page_bytes : stack->page_count;
    if (held < s->promised)
        return cg_fail(s->error, "%s is truncated, or was cut from a larger stack: it holds %lld of its %lld pages",
                       s->dataset->name, (long long)held, (long long)s->promised);
    while (stack->page_count < s->promised && add_page(s, (cg_tiff_page){0, first + stack->page_count * page_bytes}))
        continue;
    return cg_ok(s->error);
}

static bool describe(const survey *s) {
    const cg_tiff_stack *stack = s->stack;
    cg_dataset *d = s->dataset;
    const int single = stack->page_count == 1;
    const int64_t shape[] = {stack->page_count, stack->height, stack->width};
    const int64_t chunk[] = {1, cg_min(s->block[0], stack->height), cg_min(s->block[1], stack->width)};
    d->whole = cg_box_of(3 - single, shape + single);
    cg_name_type(d, stack->bits, TIFFIsBigEndian(s->handle->tiff));
    cg_format(d->layout, sizeof d->layout, "TIFF pages");
    if (s->block[0] > 0) {
        memcpy(d->chunk, chunk + single, (size_t)d->whole.axes * sizeof *chunk);
        cg_append(d->layout, sizeof d->layout, " in %s of %s", s->tiled ? "tiles" : "strips",
                  cg_shape_text(2, s->block).text);
    }
    return cg_check_shape(d, s->error) && cg_check_backing(d, stack->file.size, s->error);
}

bool cg_tiff_survey(cg_tiff_stack *stack, cg_dataset *d, cg_error *error) {
    survey s = {stack, d, cg_tiff_open(&stack->file, d->name, error), error};
    if (!s.handle)
        return false;
    while (visit_directory(&s) && !TIFFLastDirectory(s.handle->tiff) &&
           cg_tiff_check(s.handle, TIFFReadDirectory(s.handle->tiff), d->name, error))
        continue;
    if (stack->page_count == 0)
        cg_fail(error, "%s has only thumbnails among its pages; save the full image as a TIFF file of its own",
                d->name);
    else if (cg_ok(error) && add_promised_pages(&s))
        describe(&s);
    cg_tiff_close(s.handle);
    return cg_ok(error);
}
