/* Residuals, their norms and dot products, in one cell. */
#ifndef CG_SHARED_RESIDUAL_H
#define CG_SHARED_RESIDUAL_H

#include "kernels/shared/cells.h"

CG_INLINE void cg_residual_cell(const cg_residual_args *a, cg_form form, const cg_cell *cell) {
    a->r[cell->at] = a->scale * cg_free_balance(&a->cells.op, form, cell, a->u, CGDIST_F64, &a->source, NULL).residual;
}

CG_INLINE double cg_scaled_square(const cg_cells *cells, cg_form form, const cg_cell *cell, const void *u,
                                  const cg_rhs *source, double scale, const double *flat) {
    cg_balance b = cg_free_balance(&cells->op, form, cell, u, cells->type, source, flat);
    double scaled = scale * cg_per_diagonal(&cells->op, form, b.residual, b.diagonal);
    return scaled * scaled;
}

CG_INLINE void cg_residual_norm_cell(const cg_residual_norm_args *a, cg_form form, const cg_cell *cell, double *terms) {
    terms[0] = cg_scaled_square(&a->cells, form, cell, a->u, &a->source, a->scale, NULL);
}

CG_INLINE void cg_flat_norm_cell(const cg_flat_norm_args *a, cg_form form, const cg_cell *cell, double *terms) {
    terms[0] = cg_scaled_square(&a->cells, form, cell, a->u, &a->source, a->scale, &a->free_value);
}

CG_INLINE void cg_dot_cell(const cg_dot_args *a, cg_form form, const cg_cell *cell, double *terms) {
    (void)form;
    const cgdist_dtype type = a->cells.type;
    terms[0] = (a->scale * cg_field(a->x, type, cell->at)) * (a->scale * cg_field(a->y, type, cell->at));
}

#endif
