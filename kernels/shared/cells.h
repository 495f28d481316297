/* What the per-cell kernels, and the back ends that run them, share. */
#ifndef CG_SHARED_CELLS_H
#define CG_SHARED_CELLS_H

#include "kernels/args/operator.h"
#include "kernels/shared/stencil.h"

/* Whether a line has cells that lie on no face, for a kernel that has a variant for those. */
CG_INLINE bool cg_line_is_inner(int traits, const cg_cells *cells, int64_t i, int64_t j) {
    const int64_t *n = cells->op.grid.n;
    return !(traits & CG_SELDOM) && i > 0 && i < n[0] - 1 && (cells->op.grid.dims == 2 || (j > 0 && j < n[1] - 1));
}

CG_INLINE double cg_rhs_at(const cg_rhs *source, cgdist_dtype type, int64_t at) {
    return source->field ? cg_field(source->field, type, at) : source->constant;
}

/* As cg_balance_of, with zeros for a cell that is not free. */
CG_INLINE cg_balance cg_free_balance(const cg_operator *op, cg_form form, const cg_cell *cell, const void *u,
                                     cgdist_dtype type, const cg_rhs *source, const double *flat) {
    cg_balance none = {0, 0};
    if (cg_state_of(op, form, cell) != CG_FREE)
        return none;
    return cg_balance_of(op, form, cell, u, type, cg_rhs_at(source, type, cell->at), flat);
}

CG_INLINE double cg_per_diagonal(const cg_operator *op, cg_form form, double x, double diagonal) {
    if (form == CG_PLAIN)
        return x * (op->grid.dims == 2 ? 0.25 : 1.0 / 6);
    return diagonal > 0 ? x / diagonal : 0;
}

#endif
