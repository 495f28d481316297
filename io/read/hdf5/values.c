#include "io/read/hdf5/values.h"
#include "io/codec.h"
#include "io/read/hdf5/sources.h"
#include "io/read/pieces.h"

enum { CHUNKS_PER_CALL = 512 }; /* H5Dread spends kilobytes on each chunk that it touches */

static cg_decoding stored_decoding(const cg_dataset *d) {
    cg_decoding decoding = d->decoding;
    decoding.swap = cg_handles_of(d)->swapped;
    return decoding;
}

static void read_contiguous(cg_reading *r, const cg_box *piece) {
    const cg_handles *h = cg_handles_of(r->dataset);
    const cg_plain_values values = {&r->dataset->whole, h->swapped, h->descriptor,
                                    h->offset,          h->extents, h->extent_count};
    cg_read_plain(r, &values, piece);
}

static bool is_whole(hid_t type, const void *value) {
    double wide = 0;
    const size_t size = H5Tget_size(type);
    return size <= sizeof wide &&
           H5Tconvert(type, H5T_NATIVE_DOUBLE, 1, memcpy(&wide, value, size), NULL, H5P_DEFAULT) >= 0 &&
           wide == floor(wide);
}

/* A virtual dataset's sources may be of a wider type than it declares; HDF5 would clip their values. */
static H5T_conv_ret_t refuse_loss(H5T_conv_except_t kind, hid_t from, hid_t to, void *source, void *result,
                                  void *user) {
    (void)result;
    if (kind == H5T_CONV_EXCEPT_TRUNCATE && is_whole(from, source)) /* said of most floats of the other byte order */
        return H5T_CONV_UNHANDLED;
    bool lost = kind == H5T_CONV_EXCEPT_RANGE_HI || kind == H5T_CONV_EXCEPT_RANGE_LOW || H5Tget_class(to) != H5T_FLOAT;
    *(bool *)user |= lost;
    return lost ? H5T_CONV_ABORT : H5T_CONV_UNHANDLED;
}

static void explain_failure(cg_reading *r, const cg_box *piece, const char *why) {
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

static void read_through_hdf5(cg_reading *r, const cg_box *piece) {
    const cg_dataset *d = r->dataset;
    const int64_t bytes = cg_box_size(piece) * cg_kind_size(d->decoding.kind);
    void *buffer = cg_room(r, 0, bytes);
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
            cg_fail(&r->error, "%s: a source holds values that its declared type %s cannot", d->name, d->type);
        if (!cg_hdf_release(&s))
            explain_failure(r, piece, s.why);
    }
    if (cg_ok(&r->error))
        cg_decode_box(&d->decoding, piece, buffer, piece, r->type, r->out, r->box, &r->misfit);
}

/* Brings a chunk as it is stored to the first buffer. Gives its size, or 0 to leave it to H5Dread, which fills a chunk
 * that was never written and explains one that is broken. */
static int64_t fetch_chunk(cg_reading *r, const cg_box *chunk, uint32_t *skipped) {
    const cg_handles *h = cg_handles_of(r->dataset);
    hsize_t start[CGDIST_MAX_AXES], size = 0;
    for (int a = 0; a < chunk->axes; a++)
        start[a] = (hsize_t)chunk->start[a];
#pragma omp critical(cg_hdf5)
    {
        bool found = cg_hdf_prepare() && H5Dget_chunk_storage_size(h->dataset, start, &size) >= 0 && size > 0 &&
                     size <= (hsize_t)h->file_size;
        int64_t whole = cg_box_size(chunk) * cg_kind_size(r->dataset->decoding.kind);
        void *buffer = found ? cg_room(r, 0, cg_max((int64_t)size, whole)) : NULL;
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
static bool unfilter(cg_reading *r, int64_t size, int64_t whole, uint32_t skipped, void *place) {
    cg_workspace *space = r->space;
    for (int f = cg_handles_of(r->dataset)->filter_count - 1; f >= 0 && size >= 0; f--) {
        if (skipped >> f & 1)
            continue;
        if (f == 0 && place)
            return undo_filter(r->dataset, f, space->buffer[0], size, place, whole) == whole;
        const int64_t capacity = cg_max(size, cg_deflate_bound(whole));
        void *from = space->buffer[0], *to = cg_room(r, 1, capacity);
        if (!to)
            return false;
        size = undo_filter(r->dataset, f, from, size, to, capacity);
        *space = (cg_workspace){.buffer = {to, from}, .capacity = {space->capacity[1], space->capacity[0]}};
    }
    if (place && size == whole)
        memcpy(place, space->buffer[0], (size_t)whole);
    return size == whole;
}

static void read_chunk(cg_reading *r, const cg_box *piece) {
    const cg_dataset *d = r->dataset;
    const cg_decoding decoding = stored_decoding(d);
    cg_workspace *space = r->space;
    cg_box chunk = cg_box_of(piece->axes, d->chunk);
    for (int a = 0; a < chunk.axes; a++)
        chunk.start[a] = piece->start[a] / d->chunk[a] * d->chunk[a];
    if (!cg_holds_chunk(r, &chunk)) {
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
        cg_keep_chunk(r, &chunk);
    }
    cg_decode_box(&decoding, piece, space->buffer[0], &chunk, r->type, r->out, r->box, &r->misfit);
}

/* HDF5 keeps the chunks of every source that it has read from, so a piece takes no more sources than there is room for.
 */
static void read_virtual(cg_reading *r, const cg_box *piece) {
    cg_box low, high;
    if (cg_sources_split(r->dataset, piece, &low, &high)) {
        read_virtual(r, &low);
        read_virtual(r, &high);
    } else if (cg_sources_make_room(r->dataset, piece, &r->error)) {
        read_through_hdf5(r, piece);
    }
}

static cg_piece_reader *reader_of(const cg_handles *h) {
    return h->contiguous ? read_contiguous : h->own_chunks ? read_chunk : h->sources ? read_virtual : read_through_hdf5;
}

static void read_padded(cg_reading *r, const cg_box *piece) {
    const cg_dataset *d = r->dataset;
    const cg_handles *h = cg_handles_of(d);
    const cg_box stored = cg_box_intersect(piece, &h->stored);
    const int64_t size = cg_kind_size(d->decoding.kind), count = cg_box_size(piece);
    char *fill = cg_box_size(&stored) < count ? cg_room(r, 1, count * size) : NULL;
    if (fill) {
        cg_copy_lines(fill, size, &h->fill, 0, size, count);
        cg_decode_box(&d->decoding, piece, fill, piece, r->type, r->out, r->box, &r->misfit);
    }
    if (cg_ok(&r->error) && cg_box_size(&stored) > 0)
        reader_of(h)(r, &stored);
}

bool cg_hdf5_read(cg_dataset *d, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error) {
    const cg_handles *h = cg_handles_of(d);
    const cg_box chunk = cg_box_of(box->axes, d->chunk);
    const int64_t elements = CG_PIECE_BYTES / cg_kind_size(d->decoding.kind), chunk_size = cg_box_size(&chunk);
    const int64_t in_one_call = chunk_size ? cg_min(4 * elements, CHUNKS_PER_CALL * chunk_size) : 4 * elements;
    const cg_tiling pieces =
        h->own_chunks ? cg_tiling_of(box, d->chunk) : cg_pieces_of(d, box, h->contiguous ? elements : in_one_call);
    return cg_read_pieces(d, &pieces, h->padded ? read_padded : reader_of(h), type, out,
                          h->contiguous || h->own_chunks ? threads : 1, error);
}
