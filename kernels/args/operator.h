/* Per-cell kernels that apply the operator to a field or measure one. */
#ifndef CG_ARGS_OPERATOR_H
#define CG_ARGS_OPERATOR_H

#include "kernels/args/cells.h"

/* The right-hand side, h^2 f: a field of the cells' type or, without one, a constant. */
typedef struct {
    const void *field;
    double constant;
} cg_rhs;

/* to = from + omega * residual / diagonal in the free cells of a colour, and `from` elsewhere. Not for CG_PLAIN. */
typedef struct {
    cg_cells cells;
    const void *from;
    void *to;
    cg_rhs source;
    double omega;
    int colour; /* or CG_EVERY_CELL */
} cg_relax_args;

/* r = scale * the net flow into each free cell, and 0 in the others. */
typedef struct {
    cg_cells cells;
    const double *u;
    cg_rhs source;
    double scale;
    double *r;
} cg_residual_args;

/* The sum of (scale * residual / diagonal)^2 over the free cells. */
typedef struct {
    cg_cells cells;
    const void *u;
    cg_rhs source;
    double scale;
} cg_residual_norm_args;

/* The same for the field that has `free_value` in every free cell, and u in the others. */
typedef struct {
    cg_cells cells;
    const void *u;
    cg_rhs source;
    double scale, free_value;
} cg_flat_norm_args;

/* The sum of (scale * x) (scale * y). */
typedef struct {
    cg_cells cells;
    const void *x, *y;
    double scale;
} cg_dot_args;

/* The flow out through a face, which is 2 * axis + side, or into the fixed cells. */
enum { CG_FLUX_FIXED = 6 };
typedef struct {
    cg_cells cells;
    const void *u;
    cg_rhs source;
    int face; /* or CG_FLUX_FIXED */
} cg_flux_args;

#endif
