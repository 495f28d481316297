/* One sweep or half-sweep, in one cell. */
#ifndef CG_SHARED_RELAX_H
#define CG_SHARED_RELAX_H

#include "kernels/shared/cells.h"

/* Where a periodic axis has an odd length, its two ends have one colour and change at once. Over-relaxing them could
 * diverge. */
CG_INLINE bool cg_on_odd_seam(const cg_operator *op, const cg_cell *cell) {
    bool seam = false;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++)
        seam = seam || (op->periodic[axis] && op->grid.n[axis] % 2 && cg_on_rim(&op->grid, cell, axis));
    return seam;
}

CG_INLINE void cg_relax_cell(const cg_relax_args *a, cg_form form, const cg_cell *cell) {
    const cg_operator *op = &a->cells.op;
    const cgdist_dtype type = a->cells.type;
    double value = cg_field(a->from, type, cell->at);
    if (a->colour == CG_EVERY_CELL || ((cell->index[0] + cell->index[1] + cell->index[2]) & 1) == a->colour) {
        cg_balance b = cg_free_balance(op, form, cell, a->from, type, &a->source, NULL);
        double omega = a->omega > 1 && cg_on_odd_seam(op, cell) ? 1 : a->omega;
        value = b.diagonal > 0 ? value + omega * (b.residual / b.diagonal) : value;
    }
    cg_set_real(a->to, type, cell->at, value);
}

#endif
