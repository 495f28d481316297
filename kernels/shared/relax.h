/* The linked rule of the sweeps, in one cell: its fields, and a sweep that does without them. */
#ifndef CG_SHARED_RELAX_H
#define CG_SHARED_RELAX_H

#include "kernels/args/sweep.h"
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

/* A cell's equation: diagonal * u = inflow + the sum of the links times the neighbours, by 2 * axis + side. */
typedef struct {
    double link[6], diagonal, inflow;
} cg_equation;

CG_INLINE cg_equation cg_equation_of(const cg_operator *op, const cg_cell *cell, double source) {
    cg_equation e = {{0}, 0, 0 + source * cg_share(op, cell, -1)}; /* never -0 */
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        if (!cg_has_axis(&op->grid, f / 2))
            continue;
        const int64_t step = cg_step_to(op, cell, f / 2, f % 2);
        if (cell->inner || step) {
            e.link[f] = cg_link(op, CG_GENERAL, cell, f / 2, step);
            e.diagonal += e.link[f];
        } else {
            const cg_contact contact = cg_contact_of(op, cell, f / 2, f % 2);
            e.inflow += contact.conductance * op->face[f / 2][f % 2].value + contact.inflow;
            e.diagonal += contact.conductance;
        }
    }
    e.diagonal += cg_absorbed(op, cell, 0).diagonal;
    return e;
}

/* See CG_LINK_SCALE. */
CG_INLINE double cg_scale_of(const cg_operator *op, const cg_cell *cell, double diagonal, double omega) {
    if (cg_state_of(op, CG_GENERAL, cell) != CG_FREE || diagonal == 0)
        return 0;
    return (omega > 1 && cg_on_odd_seam(op, cell) ? -1 : omega) / diagonal;
}

CG_INLINE void cg_fill_links_cell(const cg_fill_links_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_operator *op = &a->cells.op;
    const cg_equation e = cg_equation_of(op, cell, cg_rhs_at(&a->source, a->cells.type, cell->at));
    a->links[CG_LINK_SCALE][cell->at] = cg_scale_of(op, cell, e.diagonal, a->omega);
    a->links[CG_LINK_INFLOW][cell->at] = e.inflow;
    a->links[CG_LINK_0][cell->at] = e.link[1];
    a->links[CG_LINK_2][cell->at] = e.link[5];
    if (op->grid.dims == 3)
        a->links[CG_LINK_1][cell->at] = e.link[3];
}

CG_INLINE void cg_relax_cell(const cg_relax_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_operator *op = &a->cells.op;
    const cgdist_dtype type = a->cells.type;
    double value = cg_field(a->from, type, cell->at), next[6];
    if (a->colour == CG_EVERY_CELL || ((cell->index[0] + cell->index[1] + cell->index[2]) & 1) == a->colour) {
        CG_UNROLL
        for (int f = 0; f < 6; f++) {
            const int64_t step = cg_has_axis(&op->grid, f / 2) ? cg_step_to(op, cell, f / 2, f % 2) : 0;
            next[f] = step ? cg_field(a->from, type, cell->at + step) : 0;
        }
        const cg_equation e = cg_equation_of(op, cell, cg_rhs_at(&a->source, type, cell->at));
        const double scale = cg_scale_of(op, cell, e.diagonal, a->omega);
        double sum = fma(e.link[5], next[5], (e.inflow + e.link[0] * next[0]) + e.link[4] * next[4]);
        if (op->grid.dims == 3)
            sum = fma(e.link[3], next[3], fma(e.link[2], next[2], sum));
        sum = fabs(scale) * fma(e.link[1], next[1], sum);
        if (scale != 0)
            value = a->omega == 1 ? sum : fma(scale < 0 ? 0 : 1 - a->omega, value, sum);
    }
    cg_set_real(a->to, type, cell->at, value);
}

#endif
