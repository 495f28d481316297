/* The array is the one that NumPy shows, so a file in Fortran order is transposed as it is read. */
#include "io/read/npy/reader.h"
#include "base/text.h"
#include "io/files.h"
#include "io/read/npy/header.h"
#include "io/read/own_file.h"
#include "io/read/pieces.h"
#include "io/read/plain.h"

#define RUN_BYTES (4 * CG_KIB) /* a read of fewer costs about as much */
enum {
    TRANSPOSED_PIECE = 65536, /* elements, which stay in the cache between being read and being turned */
    LINE = 32                 /* elements that are written side by side, to fill whole lines of the cache */
};

typedef struct {
    cg_own_file file;
    cg_box stored; /* the shape in the file's order */
    cg_plain_values values;
    bool transposed;
} npy_file;

static cg_box reversed(const cg_box *box) {
    cg_box result = cg_box_empty(box->axes);
    for (int a = 0; a < box->axes; a++) {
        result.start[a] = box->start[box->axes - 1 - a];
        result.count[a] = box->count[box->axes - 1 - a];
    }
    return result;
}

static bool read_header(cg_dataset *d, const cg_own_file *file, cg_npy_header *header, cg_error *error) {
    char head[CG_NPY_HEAD_BYTES];
    const int64_t bytes = cg_min(file->size, sizeof head);
    const int failure = cg_read_at(file->descriptor, head, bytes, 0);
    if (failure)
        return cg_fail(error, "%s: cannot read it: %s", d->name, strerror(failure));
    const char *problem = cg_parse_npy_header(head, bytes, header);
    return !problem || cg_fail(error, "%s %s", d->name, problem);
}

/* Tiles that are whole rows would each touch all of a transposed file. A chunk makes them long in the first axes too.
 */
static void suggest_chunk(cg_dataset *d, const cg_box *stored) {
    cg_box run = *stored;
    cg_tile_shape(stored, NULL, RUN_BYTES / cg_kind_size(d->decoding.kind), run.count);
    const cg_box chunk = reversed(&run);
    memcpy(d->chunk, chunk.count, sizeof d->chunk);
}

static cg_dataset *open_npy(cg_name *name, bool raw, cg_error *error) {
    (void)raw;
    cg_npy_header h;
    cg_dataset *d = cg_dataset_new(&cg_npy_format, name->path, "", sizeof(npy_file), error);
    npy_file *f = d ? d->state : NULL;
    if (!f || !cg_own_file_open(&f->file, d, error) || !read_header(d, &f->file, &h, error))
        return d;
    d->whole = cg_box_of(h.axes, h.shape);
    d->scalar = h.axes == 0;
    d->decoding = (cg_decoding){.kind = h.kind, .truth = h.is_bool};
    if (!cg_check_shape(d, error))
        return d;
    const int64_t size = cg_kind_size(h.kind), end = h.offset + cg_box_size(&d->whole) * size;
    if (f->file.size < end)
        cg_fail(error, "%s is truncated: it has %lld of the %lld bytes that its shape %s needs; copy it again", d->name,
                (long long)f->file.size, (long long)end, cg_shape_text(h.axes, h.shape).text);
    /* With one long axis, the two orders are the same. */
    f->transposed = h.fortran_order && d->whole.count[cg_split_axis(&d->whole)] < cg_box_size(&d->whole);
    f->stored = f->transposed ? reversed(&d->whole) : d->whole;
    f->values = (cg_plain_values){&f->stored, size > 1 && h.big_endian != CG_BIG_ENDIAN, f->file.descriptor, h.offset};
    if (f->transposed)
        suggest_chunk(d, &f->stored);
    cg_name_type(d, 8 * (int)size, h.big_endian);
    if (h.is_bool)
        cg_format(d->type, sizeof d->type, "bool");
    cg_format(d->layout, sizeof d->layout, ".npy in %s order", h.fortran_order ? "Fortran" : "C");
    return d;
}

static void read_straight(cg_reading *r, const cg_box *piece) {
    cg_read_plain(r, &((const npy_file *)r->dataset->state)->values, piece);
}

typedef struct {
    int64_t count, from_stride, to_stride; /* the strides in bytes */
} turned_axis;

/* Copies along each of `count` axes in turn. The last is written side by side, and read with a stride. */
static void turn(const turned_axis *axes, int count, char *to, const char *from, int64_t size) {
    const turned_axis axis = *axes;
    if (count > 1)
        for (int64_t i = 0; i < axis.count; i++)
            turn(axes + 1, count - 1, to + i * axis.to_stride, from + i * axis.from_stride, size);
    else if (size == 4)
        for (int64_t i = 0; i < axis.count; i++)
            memcpy(to + i * axis.to_stride, from + i * axis.from_stride, 4);
    else
        for (int64_t i = 0; i < axis.count; i++)
            memcpy(to + i * axis.to_stride, from + i * axis.from_stride, 8);
}

/* Decodes a piece in the file's order to the second buffer, and turns it from there into its place. */
static void read_transposed(cg_reading *r, const cg_box *piece) {
    const cg_box stored = reversed(piece);
    const int64_t size = cg_size_of(r->type);
    cg_reading inner = {r->dataset, &stored, r->type, cg_room(r, 1, cg_box_size(piece) * size), r->space, CG_NO_MISFIT};
    if (!inner.out)
        return;
    read_straight(&inner, &stored);
    if (!cg_ok(&inner.error))
        r->error = inner.error;
    if (inner.misfit.at >= 0) {
        cg_box cell = stored;
        cg_box_index(&stored, inner.misfit.at, cell.start);
        cell = reversed(&cell);
        cg_keep_first_misfit(&r->misfit, (cg_misfit){cg_box_offset(r->box, cell.start), inner.misfit.value});
    }
    turned_axis axes[CGDIST_MAX_AXES] = {{1, 0, 0}};
    int count = 0;
    int64_t from_stride = size, to_stride = cg_box_size(r->box) * size;
    for (int a = 0; a < piece->axes; from_stride *= piece->count[a++]) {
        to_stride /= r->box->count[a];
        if (piece->count[a] > 1)
            axes[count++] = (turned_axis){piece->count[a], from_stride, to_stride};
    }
    turn(axes, (int)cg_max(count, 1), (char *)r->out + cg_box_offset(r->box, piece->start) * size, inner.out, size);
}

/* Pieces that are long in the first axes, for the file, and a line long in the last ones, for the result. */
static cg_tiling transposed_pieces(const cg_dataset *d, const cg_box *box) {
    cg_box line = *box, stored = reversed(box), tile = stored;
    cg_tile_shape(box, NULL, LINE, line.count);
    line = reversed(&line);
    cg_tile_shape(&stored, line.count, TRANSPOSED_PIECE, tile.count);
    tile = reversed(&tile);
    for (int a = 0; a < box->axes; a++)
        tile.count[a] = tile.count[a] == box->count[a] ? d->whole.count[a] : tile.count[a];
    return cg_tiling_of(box, tile.count);
}

static bool read_npy(cg_dataset *d, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error) {
    const bool transposed = ((const npy_file *)d->state)->transposed;
    const cg_tiling pieces =
        transposed ? transposed_pieces(d, box) : cg_pieces_of(d, box, CG_PIECE_BYTES / cg_kind_size(d->decoding.kind));
    return cg_read_pieces(d, &pieces, transposed ? read_transposed : read_straight, type, out, threads, error);
}

static void close_npy(cg_dataset *d, cg_error *error) {
    cg_own_file_close(&((npy_file *)d->state)->file, d, error);
}

const cg_file_format cg_npy_format = {.open = open_npy, .read = read_npy, .close = close_npy};
