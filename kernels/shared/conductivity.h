/* What one cell adds to the measures of a medium. */
#ifndef CG_SHARED_CONDUCTIVITY_H
#define CG_SHARED_CONDUCTIVITY_H

#include "kernels/args/conductivity.h"
#include "kernels/shared/regions/labels.h"

CG_INLINE void cg_medium_cell(const cg_medium_args *a, cg_form form, const cg_cell *cell, double *terms) {
    (void)form;
    const double k = a->cells.op.k[0][cell->at];
    terms[CG_MEDIUM_CELLS] = k > 0;
    terms[CG_MEDIUM_K] = k;
}

CG_INLINE void cg_winding_flow_cell(const cg_winding_flow_args *a, cg_form form, const cg_cell *cell, double *terms) {
    const cg_operator *op = &a->cells.op;
    if (cg_state_of(op, form, cell) != CG_FREE)
        return;
    const int64_t step = cg_step_to(op, cell, a->axis, 1);
    if (cg_marks_of(&a->pieces, cg_piece_at(a->pieces.labels, cell->at)) >> a->axis & 1)
        terms[0] = -cg_link(op, form, cell, a->axis, step) *
                   cg_rise(op, cell, a->axis, 1, a->u[cell->at], a->u[cell->at + step]);
}

#endif
