/* An array yields any box of itself, wherever its values are. */
#ifndef CG_ARRAY_H
#define CG_ARRAY_H

#include "io/dataset.h"
#include "ops/context.h"

typedef enum { CG_IN_FILE, CG_IN_SLABS, CG_GENERATED, CG_NUMBER } cg_origin;

struct cgdist_array {
    cgdist_context *context;
    cg_origin origin;
    const char *name; /* for messages */
    cg_box whole;
    bool scalar, column_major;
    cgdist_dtype type;
    char *units;
    cg_dataset *dataset;
    struct {
        cg_partition partition;
        cg_box frame; /* how `data` is laid out: this rank's slab, perhaps with padded lines */
        void *data;
        bool on_device;
        int64_t element_size;
    } slabs;
    cgdist_pattern pattern;
    uint64_t seed;
    cg_number number;
};

static inline int cg_axes_of(const cgdist_array *a) {
    return a->scalar ? 0 : a->whole.axes;
}
static inline cg_text cg_shape_of(const cgdist_array *a) {
    return cg_shape_text(cg_axes_of(a), a->whole.count);
}

/* Reads a box as `type`. Collective, since the values may lie on other ranks; a rank that wants nothing names an empty
 * box. */
void cg_array_read(const cgdist_array *array, const cg_box *box, cgdist_dtype type, void *out);

/* The same, where only rank 0 wants the box. */
void cg_array_read_on_root(const cgdist_array *array, const cg_box *box, cgdist_dtype type, void *out);

/* Zeros in host memory, or NULL. Not collective. */
cgdist_array *cg_array_in_slabs(cgdist_context *context, const cg_box *whole, cgdist_dtype type,
                                const cg_partition *partition);

/* Takes over a dataset, even on failure. Not collective. */
cgdist_array *cg_array_of_dataset(cgdist_context *context, cg_dataset *dataset);

/* Copies a region between two buffers on the main stream, either of which may be the device's. */
void cg_copy_box(cg_device *device, const cg_box *region, void *to, const cg_box *to_frame, const void *from,
                 const cg_box *from_frame, int64_t element_size);

/* Fills a box of a generated array, as f32 if that is its type and else as f64. */
void cg_generate_box(const cgdist_array *array, const cg_box *box, void *out);

#endif
