/* What one cell adds to the flows out through the faces and into the fixed cells, and to the bound on their error. */
#ifndef CG_SHARED_FLUX_H
#define CG_SHARED_FLUX_H

#include "kernels/shared/cells.h"

/* What comes in through one side of a cell. An inert neighbour is a void, or lies in a region where nothing flows. */
CG_INLINE double cg_inflow(const cg_cells *cells, const void *u, cg_form form, const cg_cell *cell, cg_state state,
                           int axis, int side) {
    const cg_operator *op = &cells->op;
    const int64_t step = cg_step_to(op, cell, axis, side);
    const double centre = cg_field(u, cells->type, cell->at);
    if (step && form == CG_GENERAL && state != CG_FREE && op->state[cell->at + step] == CG_INERT)
        return 0;
    if (step)
        return cg_link(op, form, cell, axis, step) *
               cg_rise(op, cell, axis, side, centre, cg_field(u, cells->type, cell->at + step));
    const cg_contact contact = cg_contact_of(op, cell, axis, side);
    return state == CG_FIXED ? 0 : contact.conductance * (op->face[axis][side].value - centre) + contact.inflow;
}

CG_INLINE bool cg_on_dirichlet_face(const cg_operator *op, const cg_cell *cell, int face) {
    return cg_has_axis(&op->grid, face / 2) && cg_at_end(&op->grid, cell, face / 2, face % 2) &&
           cg_is_dirichlet(op->face[face / 2][face % 2].kind);
}

/* A node on a Dirichlet face passes on all that reaches it: what comes along an axis leaves through that axis's face if
 * it is a Dirichlet one, and the rest, with its own source and sinks, in equal parts through all such faces it is on.
 *
 * What a free cell keeps is its residual. That would reach each face in a part between 0 and 1, by the maximum
 * principle, so the sum of the magnitudes bounds the error of any flow. On top comes the rounding: a term of a residual
 * or a flow passes through fewer than 64 roundings in f64, and in f32 its source or face value has had one more. */
CG_INLINE void cg_cell_flows(const cg_cells *cells, const void *u, const cg_rhs *rhs, cg_form form, const cg_cell *cell,
                             double *terms) {
    const cg_operator *op = &cells->op;
    const cg_state state = cg_state_of(op, form, cell);
    if (state == CG_INERT)
        return;
    const double source = state == CG_FIXED ? 0 : cg_rhs_at(rhs, cells->type, cell->at) * cg_share(op, cell, -1);
    double kept = source, magnitudes = fabs(source);
    int exits = 0;
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        if (!cg_has_axis(&op->grid, f / 2))
            continue;
        const double inflow = cg_inflow(cells, u, form, cell, state, f / 2, f % 2);
        const bool straight_out = state == CG_WALL && cg_on_dirichlet_face(op, cell, f ^ 1);
        magnitudes += fabs(inflow);
        exits += straight_out;
        if (cg_at_end(&op->grid, cell, f / 2, f % 2))
            terms[f] -= inflow;
        if (straight_out)
            terms[f ^ 1] += inflow;
        else
            kept += inflow;
    }
    const bool has_sinks = form != CG_PLAIN && state != CG_FIXED;
    const double centre = cg_field(u, cells->type, cell->at);
    const double absorbed = has_sinks && cg_has_sink(&op->absorb) ? cg_absorbed(op, cell, centre).residual : 0;
    const double stored = has_sinks && op->past ? cg_stored(op, cell, centre).residual : 0;
    kept = kept + absorbed + stored;
    magnitudes += fabs(absorbed) + fabs(stored);
    terms[CG_FLUX_FIXED] = state == CG_FIXED ? kept : 0;
    double gross = fabs(source) + fabs(terms[CG_FLUX_FIXED]) + (fabs(absorbed) + fabs(stored));
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        if (state == CG_WALL && cg_on_dirichlet_face(op, cell, f))
            terms[f] += kept / exits;
        if (cg_at_end(&op->grid, cell, f / 2, f % 2))
            gross += fabs(terms[f]);
    }
    terms[CG_FLUX_GROSS] = gross / 2;
    terms[CG_FLUX_ERROR] =
        (state == CG_FREE ? fabs(kept) : 0) + (cells->type == CGDIST_F32 ? 0x1p-23 : 0x1p-47) * magnitudes;
}

CG_INLINE void cg_flux_cell(const cg_flux_args *a, cg_form form, const cg_cell *cell, double *terms) {
    cg_cell_flows(&a->cells, a->u, &a->source, form, cell, terms);
}

/* A side that is part of a face of the grid has the flow that the face's total counts. */
CG_INLINE void cg_cell_flux_cell(const cg_cell_flux_args *a, cg_form form, const cg_cell *cell) {
    const cg_operator *op = &a->cells.op;
    const cg_state state = cg_state_of(op, form, cell);
    double terms[CG_FLUX_TOTALS] = {0}, out[2] = {0, 0};
    if (cg_on_rim(&op->grid, cell, a->axis))
        cg_cell_flows(&a->cells, a->u, &a->source, form, cell, terms);
    for (int side = 0; side < 2 && state != CG_INERT; side++)
        out[side] = cg_at_end(&op->grid, cell, a->axis, side)
                        ? terms[2 * a->axis + side]
                        : -cg_inflow(&a->cells, a->u, form, cell, state, a->axis, side);
    cg_set_real(a->to, a->cells.type, cell->at,
                a->unit * ((out[1] - out[0]) / (2 * cg_share(op, cell, a->axis))) + 0.0);
}

CG_INLINE void cg_electrode_flows_cell(const cg_electrode_flows_args *a, cg_form form, const cg_cell *cell,
                                       double *terms) {
    const int place = a->places[cell->at] - a->first;
    if (cg_state_of(&a->cells.op, form, cell) != CG_FIXED || place < 0 || place >= CG_ELECTRODES_A_PASS)
        return;
    double flow = 0;
    CG_UNROLL
    for (int f = 0; f < 6; f++)
        if (cg_has_axis(&a->cells.op.grid, f / 2))
            flow += cg_inflow(&a->cells, a->u, form, cell, CG_FIXED, f / 2, f % 2);
    CG_UNROLL
    for (int t = 0; t < CG_ELECTRODES_A_PASS; t++)
        terms[t] = t == place ? flow : 0;
}

#endif
