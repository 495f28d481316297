/* An array yields any box of itself, wherever its values are. This is all that operations know of one; array/source.h
 * is the other side, for the sources. Only reading is collective. */
#ifndef CG_ARRAY_H
#define CG_ARRAY_H

#include "io/read/dataset.h"
#include "metadata/metadata.h"
#include "runtime/context.h"
#include "runtime/owner.h"
#include "runtime/strided.h"

/* Hears of one file, and of the name of the input that comes from it or through it. */
typedef void cg_file_visitor(void *user, const cg_file *file, const char *input);

/* What a source does. Each entry is described at the cg_array_ function of its name. */
typedef struct {
    void (*read)(const cgdist_array *array, const cg_box *box, cgdist_dtype type, void *out);
    /* Required of every source, so that none loses its files' protection by oversight. */
    void (*visit_files)(const cgdist_array *array, cg_file_visitor *visit, void *user);
    /* The rest may be NULL. */
    bool (*locate)(const cgdist_array *array, const cg_box *box, cg_strided *where);
    const int64_t *(*chunk)(const cgdist_array *array);
    double (*decode_cost)(const cgdist_array *array);
    const cg_metadata *(*metadata)(
        const cgdist_array *array);       /* a new reference; asked only while the array has none */
    void (*destroy)(cgdist_array *array); /* frees what the source holds, but not the struct */
} cg_source;

/* The first member of each source's own struct. It is equal on all ranks, and does not change once it is handed out. */
struct cgdist_array {
    const cg_source *source;
    cgdist_context *context;
    const char *name;  /* for messages */
    const char *units; /* or NULL; the texts last as long as the array */
    const char *path;  /* of its file, or of the first of them; or NULL */
    /* The array's reference, or one that an array on the stack borrows; NULL until it is needed. See cg_array_metadata.
     */
    const cg_metadata *metadata;
    cg_box whole;
    bool scalar, column_major;
    bool in_memory;   /* and not in a file, or computed */
    bool on_device;   /* the values lie in device memory */
    bool reads_alone; /* a read needs no other rank; where this is unset, it may */
    cgdist_dtype type;
    int references; /* 0 for an array on the stack */
};

static inline int cg_axes_of(const cgdist_array *a) {
    return a->scalar ? 0 : a->whole.axes;
}
static inline cg_text cg_shape_of(const cgdist_array *a) {
    return cg_shape_text(cg_axes_of(a), a->whole.count);
}

/* Reads a box to the host as `type`. Collective, since the values may lie on other ranks; a rank that wants nothing
 * names an empty box. */
void cg_array_read(const cgdist_array *array, const cg_box *box, cgdist_dtype type, void *out);

/* The same, where only rank 0 wants the box. */
void cg_array_read_on_root(const cgdist_array *array, const cg_box *box, cgdist_dtype type, void *out);

/* The same to out.device, behind what `stream` has queued. out.host may be used on the way. */
void cg_array_read_to_device(const cgdist_array *array, const cg_box *box, cgdist_dtype type, cg_mirror out,
                             cg_stream stream);

/* Not collective. Where a box that is not empty lies, if that is in this rank's memory with fixed strides. */
bool cg_array_locate(const cgdist_array *array, const cg_box *box, cg_strided *where);

/* Collective. Whether every rank's device can read its box as `type` without the host. If so, cg_array_copy_on_device
 * queues a copy of any part of that, and is not collective. */
bool cg_array_is_resident(const cgdist_array *array, const cg_box *box, cgdist_dtype type);
void cg_array_copy_on_device(const cgdist_array *array, const cg_box *box, const cg_strided *to, cgdist_dtype type,
                             cg_stream stream);

/* Not collective. The box's device address if it lies there as a kernel wants it: dense, aligned and of `type`. */
void *cg_array_in_place(const cgdist_array *array, const cg_box *box, cgdist_dtype type);

/* The shape of the pieces in which the values are stored: zeros for one piece, and NULL where any box costs alike. */
const int64_t *cg_array_chunk(const cgdist_array *array);

/* About how many operations it takes to decode the whole array once, beyond copying it. */
double cg_array_decode_cost(const cgdist_array *array);

/* Dimensions, coordinates and attributes, which last as long as the array. Each rank reads them for itself when they
 * are first wanted. After a failure, which may be on one rank alone, nothing is known; it is never NULL. */
const cg_metadata *cg_array_metadata(const cgdist_array *array);

/* Names every file that the values depend on. Their records last as long as the array. */
void cg_array_visit_files(const cgdist_array *array, cg_file_visitor *visit, void *user);

/* Another reference for cgdist_free, as an array that is built on this one needs. Not for arrays on the stack. */
cgdist_array *cg_array_retain(const cgdist_array *array);

#endif
