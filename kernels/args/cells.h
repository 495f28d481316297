/* What the per-cell kernels have in common. Each is a function of one cell, which every back end runs over a range.
 *
 * A new one needs three things: a struct cg_NAME_args whose first member is `cg_cells cells`; a function in a header
 * that shared/cell_kernels.h includes; and a line in args/cell_kernels.h. The function of a map, and of a sum, is
 *
 *     CG_INLINE void cg_NAME_cell(const cg_NAME_args *a, cg_form form, const cg_cell *cell);
 *     CG_INLINE void cg_NAME_cell(const cg_NAME_args *a, cg_form form, const cg_cell *cell, double *terms);
 *
 * `form` is a constant, and terms[t], which starts as 0, is what the cell adds to total t. Cells run in any order, so
 * none may read what another writes. */
#ifndef CG_ARGS_CELLS_H
#define CG_ARGS_CELLS_H

#include "base/exact.h"
#include "kernels/args/grid.h"

/* Sums have one order, whatever the ranks and threads: each line of the range is cut into segments; within one, lane l
 * adds cells l, l + 32, ... in turn, then lane l takes in lane l + 16, l + 8, ... l + 1; segments are added exactly. */
enum { CG_LANES = 32, CG_SEGMENT = 512 };

typedef struct {
    cg_exact sum;
    int64_t non_finite; /* segments that were left out for that reason */
} cg_total;

typedef struct {
    int64_t begin[3], end[3]; /* the cells, by index in the whole grid; there may be none */
    cg_operator op;
    cgdist_dtype type; /* of the fields that a kernel takes as void; the others' is in their declaration */
    cg_total *totals;  /* a sum adds to these */
} cg_cells;

/* A kernel's traits say which variants of it are worth compiling. Each has code for CG_GENERAL, which is also what a
 * form without code of its own gets; so a kernel that looks at the operator must list every form that it is given. */
enum {
    CG_FOR_PLAIN = 1, /* has code for CG_PLAIN */
    CG_FOR_F32 = 2,   /* `type` may be f32 as well as f64 */
    CG_POINTWISE = 4, /* never asks whether its cell lies on a face */
    CG_SELDOM = 8,    /* runs too seldom to need a variant for the cells that lie on no face */
    CG_FREE_ONLY = 16 /* a sum that does nothing in a cell that is not free, and stores nothing */
};

#endif
