/* The finest level's conductances, and the way from a cell to its neighbours. */
#ifndef CG_SHARED_MULTIGRID_STENCIL_H
#define CG_SHARED_MULTIGRID_STENCIL_H

#include "kernels/args/coarsen.h"
#include "kernels/shared/stencil.h"

CG_INLINE float cg_widen(cg_short_real x) {
    const uint32_t bits = (uint32_t)x << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A link that is too weak for f32 stays a link. */
CG_INLINE cg_short_real cg_shorten(double conductance, double scale) {
    const float value = (float)fmax(conductance * scale, 0x1p-80);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return conductance > 0 ? (cg_short_real)((bits + 0x8000) >> 16) : 0;
}

/* The offset from a cell at `index` along an axis to its neighbour. Beyond a face that does not wrap, that is some
 * cell to which it has no link. */
CG_INLINE int64_t cg_stencil_step(const cg_stencil *s, int axis, int64_t index, int side) {
    const int64_t step = (axis == 0 ? s->grid.plane : axis == 1 ? s->grid.pitch : 1) * (side ? 1 : -1);
    return s->wraps[axis] && index == (side ? s->grid.n[axis] - 1 : 0) ? step * (1 - s->grid.n[axis]) : step;
}

/* The conductance through face 2 * axis + side of a cell. */
CG_INLINE float cg_stencil_link(const cg_stencil *s, const cg_cell *cell, int face) {
    const int axis = face / 2;
    if (!cg_has_axis(&s->grid, axis))
        return 0;
    return cg_widen(s->link[axis][cell->at + (face % 2 ? 0 : cg_stencil_step(s, axis, cell->index[axis], 0))]);
}

#endif
