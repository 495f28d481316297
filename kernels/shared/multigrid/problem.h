/* Where the multigrid meets the problem itself: its conductances, and its residual. */
#ifndef CG_SHARED_MULTIGRID_PROBLEM_H
#define CG_SHARED_MULTIGRID_PROBLEM_H

#include "kernels/shared/atomic.h"
#include "kernels/shared/cells.h"
#include "kernels/shared/multigrid/stencil.h"

/* A free cell's conductances: onward to a free neighbour along each axis, to ground, and in all. */
typedef struct {
    double onward[3], ground, diagonal;
} cg_ties;

CG_INLINE cg_ties cg_ties_of(const cg_operator *op, cg_form form, const cg_cell *cell) {
    cg_ties ties = {{0, 0, 0}, 0, 0};
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        const int axis = f / 2, side = f % 2;
        if (!cg_has_axis(&op->grid, axis))
            continue;
        const int64_t step = cg_step_to(op, cell, axis, side);
        const double conductance =
            step ? cg_link(op, form, cell, axis, step) : cg_contact_of(op, cell, axis, side).conductance;
        ties.diagonal += conductance;
        if (!step || !cg_neighbour_is_free(op, form, cell, axis, side, step))
            ties.ground += conductance;
        else if (side)
            ties.onward[axis] = conductance;
    }
    const cg_balance none = {0, 0};
    const double sinks = cg_with_sinks(op, form, cell, 0, none).diagonal;
    ties.ground += sinks;
    ties.diagonal += sinks;
    return ties;
}

CG_INLINE void cg_largest_diagonal_cell(const cg_largest_diagonal_args *a, cg_form form, const cg_cell *cell) {
    if (cg_state_of(&a->cells.op, form, cell) == CG_FREE)
        cg_atomic_raise(a->exponent, (uint32_t)(cg_bits_of(cg_ties_of(&a->cells.op, form, cell).diagonal) >> 52));
}

CG_INLINE void cg_fill_stencil_cell(const cg_fill_stencil_args *a, cg_form form, const cg_cell *cell) {
    if (cg_state_of(&a->cells.op, form, cell) != CG_FREE)
        return;
    const cg_ties ties = cg_ties_of(&a->cells.op, form, cell);
    a->stencil.ground[cell->at] = cg_shorten(ties.ground, a->scale);
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (cg_has_axis(&a->cells.op.grid, axis))
            a->stencil.link[axis][cell->at] = cg_shorten(ties.onward[axis], a->scale);
}

CG_INLINE void cg_defect_cell(const cg_defect_args *a, cg_form form, const cg_cell *cell, double *terms) {
    const cg_balance b = cg_free_balance(&a->cells.op, form, cell, a->u, CGDIST_F64, &a->source, NULL);
    const double scaled = a->per_unit * cg_per_diagonal(&a->cells.op, form, b.residual, b.diagonal);
    a->defect[cell->at] = b.diagonal > 0 ? (float)(b.residual * a->scale * a->per_unit) : 0;
    terms[CG_DEFECT_SQUARES] = scaled * scaled;
    terms[CG_DEFECT_MAGNITUDES] = fabs(b.residual);
}

#endif
