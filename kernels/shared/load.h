/* Loading one cell, by the rules of src/solver/load.c. */
#ifndef CG_SHARED_LOAD_H
#define CG_SHARED_LOAD_H

#include "base/stats.h"
#include "kernels/args/load.h"
#include "kernels/shared/atomic.h"
#include "kernels/shared/cells.h"
#include "kernels/shared/strided.h"

CG_INLINE double cg_given_at(const cg_given *given, const cg_grid *grid, const cg_cell *cell) {
    const int64_t at = (cell->index[0] - grid->first) * given->stride[0] + cell->index[1] * given->stride[1] +
                       cell->index[2] * given->stride[2];
    return given->data ? cg_real_element(given->data, given->element, at) : given->constant;
}

CG_INLINE void cg_sight_held(cg_sighting *seen, double value) {
    const cg_term term = cg_term_of_real(value);
    int64_t piece[3];
    const int first = cg_term_pieces(term, piece);
    for (int i = 0; i < 3; i++)
        if (piece[i] != 0)
            cg_atomic_add_wide(&seen->sum.word[first + i], piece[i]);
    cg_atomic_add_wide(&seen->held, 1);
    cg_atomic_raise_wide(&seen->extreme[0], ~cg_key_of_real(value));
    cg_atomic_raise_wide(&seen->extreme[1], cg_key_of_real(value));
    const double lowest = (double)(term.magnitude & (0 - term.magnitude));
    const int64_t zeros = term.magnitude ? (cg_bits_of(lowest) >> 52) - 1023 : 0;
    if (term.magnitude || term.negative)
        cg_atomic_raise(&seen->fineness, (uint32_t)(CG_COARSEST - term.exponent - zeros));
}

/* Gives the cell's value, which a face may have set. */
CG_INLINE double cg_load_rim(const cg_operator *op, const cg_cell *cell, cgdist_dtype type, double u, cg_state *state,
                             cg_sighting *seen) {
    const int wall = cg_wall_owner(op, cell);
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        const cg_face *face = &op->face[f / 2][f % 2];
        if (f == wall && face->kind == CGDIST_BC_DIRICHLET_VALUE)
            u = type == CGDIST_F32 ? (float)face->value : face->value;
        if (wall < 0 && cg_holds_value(face) && cg_at_end(&op->grid, cell, f / 2, f % 2))
            cg_sight_held(seen, face->value);
    }
    if (wall >= 0) {
        *state = CG_WALL;
        cg_sight_held(seen, u);
    }
    return u;
}

CG_INLINE void cg_load_cell(const cg_load_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_grid *grid = &a->cells.op.grid;
    const cgdist_dtype type = a->cells.type;
    cg_sighting *seen = &a->sightings[(cell->index[0] + cell->index[1] + cell->index[2]) & (a->sighting_count - 1)];
    double u = cg_given_at(&a->guess, grid, cell);
    const double k = cg_given_at(&a->coef, grid, cell), f = a->source_scale * cg_given_at(&a->source, grid, cell);
    cg_state state = k == 0 ? CG_INERT : CG_FREE;
    if (!isfinite(u) || !isfinite(type == CGDIST_F32 ? (float)f : f) || !isfinite(k) || k < 0)
        cg_atomic_raise(&seen->forbidden, 1);
    else if (k == 0)
        cg_atomic_raise(&seen->voids, 1);
    else if (cg_on_any_rim(grid, cell))
        u = cg_load_rim(&a->cells.op, cell, type, u, &state, seen);
    cg_set_real(a->u, type, cell->at, u);
    if (a->f)
        cg_set_real(a->f, type, cell->at, f);
    if (a->k)
        a->k[cell->at] = k;
    if (a->state)
        a->state[cell->at] = (uint8_t)state;
}

#endif
