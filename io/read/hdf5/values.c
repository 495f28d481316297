#include "io/read/hdf5/values.h"
#include "io/codec.h"
#include "io/files.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>

#define PIECE_BYTES CG_MIB          /* of one pread or H5Dread, unless a chunk is larger */
#define SIEVE_BYTES (4 * CG_KIB)    /* lines that are closer than this are read with the gaps between them */
#define CHUNK_MEMORY (256 * CG_MIB) /* for the chunks that threads work on, unless one is larger */
enum { CHUNKS_PER_CALL = 512 };     /* H5Dread spends kilobytes on each chunk that it touches */

/* One thread's buffers. The first may hold a whole decoded chunk, which serves the next read too. */
struct cg_workspace {
    void *buffer[2];
    int64_t capacity[2];
    bool holds_chunk;
    int64_t chunk_start[CGDIST_MAX_AXES];
};

/* One thread's part in one read. */
typedef struct {
    const cg_dataset *dataset;
    const cg_box *box;
    cgdist_dtype type;
    void *out;
    struct cg_workspace *space;
    cg_misfit misfit;
    cg_error error;
} reading;

void cg_free_workspaces(cg_handles *h) {
    for (int w = 0; w < h->workspace_count; w++) {
        free(h->workspaces[w].buffer[0]);
        free(h->workspaces[w].buffer[1]);
    }
    free(h->workspaces);
    h->workspaces = NULL;
    h->workspace_count = 0;
}

static void *room(reading *r, int which, int64_t bytes) {
    struct cg_workspace *space = r->space;
    space->holds_chunk = false;
    if (bytes > space->capacity[which]) {
        free(space->buffer[which]);
        space->buffer[which] = cg_calloc(&r->error, bytes, 1);
        space->capacity[which] = space->buffer[which] ? bytes : 0;
    }
    return space->buffer[which];
}

static cg_decoding stored_decoding(const cg_dataset *d) {
    cg_decoding decoding = d->decoding;
    decoding.swap = cg_handles_of(d)->swapped;
    return decoding;
}

/* From a place in the dataset's values; gives 0 or an errno value. */
static int read_bytes(const cg_handles *h, char *data, int64_t bytes, int64_t place) {
    if (h->extent_count == 0)
        return cg_read_at(h->descriptor, data, bytes, h->offset + place);
    int problem = 0;
    for (const cg_extent *e = h->extents; e < h->extents + h->extent_count && !problem; place -= e++->bytes) {
        const int64_t begin = cg_max(place, 0), end = cg_min(place + bytes, e->bytes);
        if (begin < end)
            problem = cg_read_file_at(e->path, data + (begin - place), end - begin, e->offset + begin);
    }
    return problem;
}

static void read_contiguous(reading *r, const cg_box *piece) {
    const cg_dataset *d = r->dataset;
    const cg_decoding decoding = stored_decoding(d);
    const int64_t size = cg_kind_size(decoding.kind);
    const cg_runs runs = cg_runs_of(piece, &d->whole, r->box);
    const int64_t stride = runs.stride[0] * size, length = runs.length * size;
    const int64_t together = runs.lines > 1 && stride - length < SIEVE_BYTES ? cg_max(1, PIECE_BYTES / stride) : 1;
    const bool in_place = together == 1 && cg_decoding_is_copy(&decoding, r->type);
    char *buffer = in_place ? NULL : room(r, 0, (together - 1) * stride + length);
    for (int64_t group = 0; group < runs.groups; group++) {
        int64_t at[2];
        cg_runs_group(&runs, group, at);
        for (int64_t line = 0; line < runs.lines && cg_ok(&r->error); line += together) {
            const int64_t lines = cg_min(together, runs.lines - line), to = at[1] + line * runs.stride[1];
            int problem = read_bytes(cg_handles_of(d), in_place ? (char *)r->out + to * size : buffer,
                                     (lines - 1) * stride + length, at[0] * size + line * stride);
            if (problem)
                cg_fail(&r->error, "%s: cannot read it: %s", d->name,
                        problem == ENODATA ? "the file has been truncated" : strerror(problem));
            for (int64_t l = 0; !problem && !in_place && l < lines; l++)
                cg_decode(&decoding, buffer + l * stride, runs.length, r->type, r->out, to + l * runs.stride[1],
                          &r->misfit);
        }
    }
}

/* A virtual dataset's sources may be of a wider type than it declares; HDF5 would clip their values. */
static H5T_conv_ret_t refuse_loss(H5T_conv_except_t kind, hid_t from, hid_t to, void *source, void *result,
                                  void *user) {
    (void)from, (void)source, (void)result;
    bool lost = kind == H5T_CONV_EXCEPT_RANGE_HI || kind == H5T_CONV_EXCEPT_RANGE_LOW || H5Tget_class(to) != H5T_FLOAT;
    *(bool *)user |= lost;
    return lost ? H5T_CONV_ABORT : H5T_CONV_UNHANDLED;
}

static void explain_failure(reading *r, const cg_box *piece, const char *why) {
    const cg_dataset *d = r->dataset;
    char missing[200] = "";
    for (int f = 0; f < cg_handles_of(d)->filter_count; f++) {
        size_t count = 0;
        H5Z_filter_t filter =
            H5Pget_filter2(cg_handles_of(d)->creation, (unsigned)f, NULL, &count, NULL, 0, NULL, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            cg_append_filter(missing, sizeof missing, filter);
    }
    if (*missing || strstr(why, "open directory") || strstr(why, "plugin"))
        cg_fail(&r->error,
                "%s needs the HDF5 filter %s, which is not installed; set HDF5_PLUGIN_PATH to a folder with "
                "its plugin (pip install hdf5plugin has most)",
                d->name, *missing ? missing : "of one of its sources");
    else
        cg_fail(&r->error, "%s: cannot read the values from %s on, so the file is damaged: %s", d->name,
                cg_index_text(piece->axes, piece->start).text, why);
}

static void read_through_hdf5(reading *r, const cg_box *piece) {
    const cg_dataset *d = r->dataset;
    const int64_t bytes = cg_box_size(piece) * cg_kind_size(d->decoding.kind);
    void *buffer = room(r, 0, bytes);
    if (!buffer)
        return;
    memset(buffer, 0, (size_t)bytes); /* HDF5 leaves alone what was never written, if told to write no fill values */
    hsize_t start[CGDIST_MAX_AXES], count[CGDIST_MAX_AXES];
    for (int a = 0; a < piece->axes; a++) {
        start[a] = (hsize_t)piece->start[a];
        count[a] = (hsize_t)piece->count[a];
    }
#pragma omp critical(cg_hdf5)
    {
        cg_hdf_scope s = {0};
        bool lost = false;
        cg_hdf_check(&s, cg_hdf_prepare() ? 0 : -1);
        hid_t in_file = cg_hdf_hold(&s, H5Dget_space(cg_handles_of(d)->dataset));
        hid_t in_memory = cg_hdf_hold(&s, H5Screate_simple(piece->axes, count, NULL));
        hid_t transfer = cg_hdf_hold(&s, H5Pcreate(H5P_DATASET_XFER));
        cg_hdf_check(&s, H5Pset_type_conv_cb(transfer, refuse_loss, &lost));
        if (!d->scalar)
            cg_hdf_check(&s, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL));
        if (!s.failed)
            cg_hdf_check(&s, H5Dread(cg_handles_of(d)->dataset, cg_handles_of(d)->memory_type, in_memory, in_file,
                                     transfer, buffer));
        if (lost)
            cg_fail(&r->error, "%s: a source holds values that its declared type %s cannot", d->name,
                    cg_handles_of(d)->type);
        if (!cg_hdf_release(&s))
            explain_failure(r, piece, s.why);
    }
    if (cg_ok(&r->error))
        cg_decode_box(&d->decoding, piece, buffer, piece, r->type, r->out, r->box, &r->misfit);
}

/* Brings a chunk as it is stored to the first buffer. Gives its size, or 0 to leave it to H5Dread, which fills a chunk
 * that was never written and explains one that is broken. */
static int64_t fetch_chunk(reading *r, const cg_box *chunk, uint32_t *skipped) {
    const cg_handles *h = cg_handles_of(r->dataset);
    hsize_t start[CGDIST_MAX_AXES], size = 0;
    for (int a = 0; a < chunk->axes; a++)
        start[a] = (hsize_t)chunk->start[a];
#pragma omp critical(cg_hdf5)
    {
        bool found = cg_hdf_prepare() && H5Dget_chunk_storage_size(h->dataset, start, &size) >= 0 && size > 0 &&
                     size <= (hsize_t)h->file_size;
        int64_t whole = cg_box_size(chunk) * cg_kind_size(r->dataset->decoding.kind);
        void *buffer = found ? room(r, 0, cg_max((int64_t)size, whole)) : NULL;
#if H5_VERSION_GE(2, 0, 0)
        size_t capacity = size;
        found = buffer && H5Dread_chunk2(h->dataset, H5P_DEFAULT, start, skipped, buffer, &capacity) >= 0 &&
                capacity == size;
#else
        found = buffer && H5Dread_chunk(h->dataset, H5P_DEFAULT, start, skipped, buffer) >= 0;
#endif
        size = found ? size : 0;
    }
    return (int64_t)size;
}

/* Gives the size of the result, or -1. */
static int64_t undo_filter(const cg_dataset *d, int f, const void *from, int64_t size, void *to, int64_t capacity) {
    const H5Z_filter_t filter = cg_handles_of(d)->filter[f];
    if (filter != H5Z_FILTER_SHUFFLE)
        return (filter == CG_FILTER_LZF ? cg_lzf_decode : cg_inflate)(from, size, to, capacity);
    if (size > capacity)
        return -1;
    cg_shuffle(from, size, to, cg_kind_size(d->decoding.kind), true);
    return size;
}

/* Undoes the filters, from one buffer to the other and back. The chunk ends in `place`, or else in the first buffer. */
static bool unfilter(reading *r, int64_t size, int64_t whole, uint32_t skipped, void *place) {
    struct cg_workspace *space = r->space;
    for (int f = cg_handles_of(r->dataset)->filter_count - 1; f >= 0 && size >= 0; f--) {
        if (skipped >> f & 1)
            continue;
        if (f == 0 && place)
            return undo_filter(r->dataset, f, space->buffer[0], size, place, whole) == whole;
        const int64_t capacity = cg_max(size, cg_deflate_bound(whole));
        void *from = space->buffer[0], *to = room(r, 1, capacity);
        if (!to)
            return false;
        size = undo_filter(r->dataset, f, from, size, to, capacity);
        *space = (struct cg_workspace){.buffer = {to, from}, .capacity = {space->capacity[1], space->capacity[0]}};
    }
    if (place && size == whole)
        memcpy(place, space->buffer[0], (size_t)whole);
    return size == whole;
}

static void read_chunk(reading *r, const cg_box *piece) {
    const cg_dataset *d = r->dataset;
    const cg_decoding decoding = stored_decoding(d);
    struct cg_workspace *space = r->space;
    cg_box chunk = cg_box_of(piece->axes, d->chunk);
    for (int a = 0; a < chunk.axes; a++)
        chunk.start[a] = piece->start[a] / d->chunk[a] * d->chunk[a];
    if (!space->holds_chunk || memcmp(space->chunk_start, chunk.start, sizeof chunk.start) != 0) {
        uint32_t skipped = 0;
        const int64_t size = fetch_chunk(r, &chunk, &skipped), value_size = cg_kind_size(decoding.kind);
        if (size == 0) {
            read_through_hdf5(r, piece);
            return;
        }
        /* A chunk that is wanted whole, as it is and in one run, is decompressed straight to its place. */
        const bool straight =
            cg_decoding_is_copy(&decoding, r->type) && cg_runs_of(piece, &chunk, r->box).length == cg_box_size(&chunk);
        void *place = straight ? (char *)r->out + cg_box_offset(r->box, chunk.start) * value_size : NULL;
        if (!unfilter(r, size, cg_box_size(&chunk) * value_size, skipped, place)) {
            cg_fail(&r->error, "%s: the chunk at %s is damaged: it fails its checksum or does not decompress", d->name,
                    cg_index_text(chunk.axes, chunk.start).text);
            return;
        }
        if (straight)
            return;
        space->holds_chunk = true;
        memcpy(space->chunk_start, chunk.start, sizeof chunk.start);
    }
    cg_decode_box(&decoding, piece, space->buffer[0], &chunk, r->type, r->out, r->box, &r->misfit);
}

/* Cuts a box into the pieces that one thread reads at a time, and lowers *threads to those that can help. */
static cg_tiling cut(const cg_dataset *d, const cg_box *box, int *threads) {
    const cg_handles *h = cg_handles_of(d);
    const int64_t size = cg_kind_size(d->decoding.kind);
    const cg_box chunk = cg_box_of(box->axes, d->chunk);
    int64_t tile[CGDIST_MAX_AXES], chunk_size = cg_box_size(&chunk);
    if (h->own_chunks) {
        memcpy(tile, d->chunk, sizeof tile);
        *threads = (int)cg_clamp(CHUNK_MEMORY / (2 * chunk_size * size), 1, *threads);
    } else {
        int64_t budget = (h->contiguous ? 1 : 4) * PIECE_BYTES / size;
        cg_tile_shape(box, chunk_size ? d->chunk : NULL,
                      chunk_size ? cg_min(budget, CHUNKS_PER_CALL * chunk_size) : budget, tile);
        for (int a = 0; a < box->axes; a++)
            tile[a] = tile[a] == box->count[a] ? d->whole.count[a] : tile[a];
        *threads = h->contiguous ? *threads : 1;
    }
    cg_tiling pieces = cg_tiling_of(box, tile);
    *threads = (int)cg_min(*threads, pieces.count);
    return pieces;
}

bool cg_hdf5_read(cg_dataset *d, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    const cg_tiling pieces = cut(d, box, &threads);
    if (threads > h->workspace_count) {
        cg_free_workspaces(h);
        if (!(h->workspaces = cg_calloc(error, threads, sizeof *h->workspaces)))
            return false;
        h->workspace_count = threads;
    }
    void (*route)(reading *, const cg_box *) = h->contiguous   ? read_contiguous
                                               : h->own_chunks ? read_chunk
                                                               : read_through_hdf5;
    cg_misfit misfit = CG_NO_MISFIT;
#pragma omp parallel num_threads(threads)
    {
        reading r = {d, box, type, out, &h->workspaces[omp_get_thread_num()], CG_NO_MISFIT, {0}};
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < pieces.count; i++) {
            cg_box piece = cg_tile_at(&pieces, i);
            if (cg_ok(&r.error))
                route(&r, &piece);
        }
#pragma omp critical(cg_read_result)
        {
            cg_keep_first_misfit(&misfit, r.misfit);
            if (!cg_ok(&r.error))
                cg_fail(error, "%s", r.error.text);
        }
    }
    return cg_ok(error) && cg_no_misfit(misfit, d->name, box, type, error);
}
