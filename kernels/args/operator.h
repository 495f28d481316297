/* Per-cell kernels that apply the operator to a field or measure one. */
#ifndef CG_ARGS_OPERATOR_H
#define CG_ARGS_OPERATOR_H

#include "kernels/args/cells.h"

/* The right-hand side, h^2 f: a field of the cells' type or, without one, a constant. */
typedef struct {
    const void *field;
    double constant;
} cg_rhs;

/* One sweep or half-sweep by the linked rule of args/sweep.h, straight from the operator. Not for CG_PLAIN. */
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

/* The flows out through the faces, by 2 * axis + side, and into the fixed cells; a bound on the error of each; and the
 * gross flow, which is half the sum of the magnitudes of every cell's flows, source and sinks. */
enum { CG_FLUX_FIXED = 6, CG_FLUX_ERROR, CG_FLUX_GROSS, CG_FLUX_TOTALS };
typedef struct {
    cg_cells cells;
    const void *u;
    cg_rhs source;
} cg_flux_args;

/* to = unit * the mean of the flows along an axis through a cell's two sides, each for a whole side. */
typedef struct {
    cg_cells cells;
    const void *u;
    cg_rhs source;
    int axis;
    double unit;
    void *to;
} cg_cell_flux_args;

/* The flows into the fixed cells whose place is first, first + 1, and so on. */
enum { CG_ELECTRODES_A_PASS = 8 };
typedef struct {
    cg_cells cells;
    const void *u;
    const uint8_t *places;
    int first;
} cg_electrode_flows_args;

/* to = from - by in the free cells and, with `held_too`, in the fixed cells and the walls. The two may be one field. */
typedef struct {
    cg_cells cells;
    const void *from;
    void *to;
    double by;
    bool held_too;
} cg_shift_args;

/* The cells' states, with the free ones fixed and the fixed ones free. */
typedef struct {
    cg_cells cells;
    uint8_t *state;
} cg_swap_roles_args;

#endif
