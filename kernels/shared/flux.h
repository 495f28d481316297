/* What one cell adds to the flow out through a face, or into the fixed cells. */
#ifndef CG_SHARED_FLUX_H
#define CG_SHARED_FLUX_H

#include "kernels/shared/cells.h"

/* A node on a Dirichlet face passes on all that reaches it: what comes along an axis leaves through that axis's face if
 * it is a Dirichlet one, and the rest, with the node's own source, through the face that owns it. */
CG_INLINE void cg_flux_cell(const cg_flux_args *a, cg_form form, const cg_cell *cell, double *terms) {
    const cg_operator *op = &a->cells.op;
    cg_state state = cg_state_of(op, form, cell);
    if (state == CG_INERT || (a->face == CG_FLUX_FIXED && state != CG_FIXED))
        return;
    double centre = cg_field(a->u, a->cells.type, cell->at), flow = 0;
    int owner = state == CG_WALL ? cg_wall_owner(op, cell) : state == CG_FIXED ? CG_FLUX_FIXED : -1;
    if (state == CG_WALL && owner == a->face)
        flow = cg_rhs_at(&a->source, a->cells.type, cell->at) * cg_share(op, cell, -1);
    for (int f = 0; f < 6; f++) {
        int axis = f / 2, side = f % 2, opposite = f ^ 1;
        if (!cg_has_axis(&op->grid, axis))
            continue;
        int64_t step = cg_step_to(op, cell, axis, side);
        double inflow = 0;
        if (step) {
            inflow = cg_link(op, form, cell, axis, step) * (cg_field(a->u, a->cells.type, cell->at + step) - centre);
        } else if (state != CG_FIXED) {
            cg_contact contact = cg_contact_of(op, cell, axis, side);
            inflow = contact.conductance * (op->face[axis][side].value - centre) + contact.inflow;
        }
        bool straight_out =
            state == CG_WALL && cg_at_end(&op->grid, cell, axis, !side) && cg_is_dirichlet(op->face[axis][!side].kind);
        flow += (straight_out ? opposite : owner) == a->face ? inflow : 0;
        flow -= f == a->face && cg_at_end(&op->grid, cell, axis, side) ? inflow : 0;
    }
    terms[0] = flow;
}

#endif
