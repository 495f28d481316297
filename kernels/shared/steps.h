/* Time stepping, in one cell. */
#ifndef CG_SHARED_STEPS_H
#define CG_SHARED_STEPS_H

#include "kernels/args/steps.h"
#include "kernels/shared/regions/rules.h"

CG_INLINE void cg_blend_cell(const cg_blend_args *a, cg_form form, const cg_cell *cell) {
    const double from = a->from[cell->at], moved = from + a->by * (a->other[cell->at] - from);
    a->to[cell->at] = cg_state_of(&a->cells.op, form, cell) == CG_FREE ? moved : from;
}

CG_INLINE void cg_trend_cell(const cg_trend_args *a, cg_form form, const cg_cell *cell, double *terms) {
    const cg_operator *op = &a->cells.op;
    if (cg_state_of(op, form, cell) != CG_FREE)
        return;
    const double source = cg_rhs_at(&a->source, CGDIST_F64, cell->at), u = a->u[cell->at];
    const cg_balance here = cg_balance_of(op, form, cell, a->u, CGDIST_F64, source, NULL);
    const cg_balance there = cg_balance_of(op, form, cell, op->past, CGDIST_F64, source, NULL);
    const double r = a->scale * cg_per_diagonal(op, form, here.residual, here.diagonal);
    const double s = a->scale * cg_per_diagonal(op, form, there.residual - here.residual, here.diagonal);
    terms[CG_TREND_R_R] = r * r;
    terms[CG_TREND_R_S] = r * s;
    terms[CG_TREND_S_S] = s * s;
    terms[CG_TREND_U_U] = (a->scale * u) * (a->scale * u);
    terms[CG_TREND_WEIGHT] = here.diagonal * fabs(u);
}

CG_INLINE void cg_level_regions_cell(const cg_level_regions_args *a, cg_form form, const cg_cell *cell) {
    if (cg_state_of(&a->cells.op, form, cell) != CG_FREE)
        return;
    const int64_t piece = cg_piece_at(a->rules.pieces.labels, cell->at);
    if (!cg_is_anchored(&a->rules.facts[piece]))
        a->u[cell->at] += (a->supplied[piece] + a->released[piece]) / a->storage[piece];
}

#endif
