/* A matrix product under way, and what its parts share. Each rank has rows of C, and takes a block of them at a time.
 * A and B reach the kernels in panels along k. Panels carry the sums on, so their size does not change the result. */
#ifndef CG_PRODUCT_H
#define CG_PRODUCT_H

#include "ops/matmul/slicer.h"
#include "stream/plan.h"

enum { CG_LONGEST_SIDE = 1 << 24 }; /* keeps BLAS's ints safe */

typedef struct {
    const cgdist_array *array;
    bool transposed;
} cg_factor;

/* How the factors get to the kernels. */
typedef enum {
    CG_STREAMED, /* panel by panel, and again for each pass of the sliced kernel */
    CG_KEPT,     /* a block's panels are gathered on the device first, so that they are read once */
    CG_RESIDENT  /* they and the result lie there already */
} cg_factor_path;

typedef struct {
    cg_job *job;
    cg_result *result;
    cg_factor a, b;
    cgdist_dtype read_type, type;
    bool blas, sliced; /* as asked for */
    int64_t m, n, k, size;
    int64_t rows, columns, depth; /* of a block and its panels */
    int64_t out_rows;             /* of the strips in which a block leaves the device */
    cg_plan plan;
    cg_factor_path path;
    cg_slicer_shape slicing; /* all 0 unless the sliced kernel runs */
    cg_slicer slicer;
    cg_mirror overflow;
} cg_product;

static inline int64_t cg_product_pitch(const cg_product *p, int64_t length) {
    return cg_round_up(length, CG_ROW_ALIGN / p->size);
}

static inline cg_box cg_stored_box(const cg_factor *f, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    return f->transposed ? cg_box_2d(column, columns, row, rows) : cg_box_2d(row, rows, column, columns);
}

static inline int64_t cg_panel_size(const cg_product *p) {
    return cg_max(p->rows * cg_product_pitch(p, p->depth), p->depth * cg_product_pitch(p, p->columns));
}

/* How far the factors' chunks reach along k, or 0. */
static inline int64_t cg_chunk_depth(const cg_product *p) {
    const int64_t *a = cg_array_chunk(p->a.array), *b = cg_array_chunk(p->b.array);
    return cg_min(cg_max(a ? a[!p->a.transposed] : 0, b ? b[p->b.transposed] : 0), p->k);
}

#endif
