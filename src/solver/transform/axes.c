#include "solver/transform/axes.h"
#include "kernels/shared/stencil.h"

static bool is_dirichlet(const cg_operator *op, int axis, int side) {
    return cg_has_axis(&op->grid, axis) && cg_is_dirichlet(op->face[axis][side].kind);
}

/* Whether the axis's outer cells lie on its faces. */
static bool ends_in_nodes(const cg_operator *op, int axis) {
    return cg_has_axis(&op->grid, axis) && !op->cell_centred && !op->periodic[axis];
}

cg_modes cg_modes_of(const cg_operator *op, int axis) {
    const bool low = is_dirichlet(op, axis, 0), high = is_dirichlet(op, axis, 1), nodes = ends_in_nodes(op, axis);
    const int64_t n = op->grid.n[axis], unknowns = n - (nodes ? low + high : 0);
    cg_modes modes = {.first = nodes && low,
                      .unknowns = unknowns,
                      .length = n - nodes,
                      .offset = nodes ? 2 * low : 1,
                      .families = 1,
                      .slots = 1,
                      .waves = {{1}},
                      .weight = op->weight[axis]};
    if (!cg_has_axis(&op->grid, axis))
        return modes;
    const int64_t even = (unknowns + 1) / 2, odd = unknowns / 2;
    if (low != high) {
        modes.waves[0] = (cg_waves){unknowns, 1, 2, low};
    } else {
        modes.families = 2;
        modes.waves[0] = (cg_waves){even, low ? 2 : 0, 4, low};
        modes.waves[1] = (cg_waves){odd, low || op->periodic[axis] ? 4 : 2, 4, low || op->periodic[axis]};
    }
    modes.slots = cg_round_up(cg_max(modes.waves[0].count, 1), CG_ROW_ALIGN / sizeof(double));
    return modes;
}

cg_chain cg_chain_of(const cg_operator *op) {
    const bool nodes = ends_in_nodes(op, 0);
    const bool wall[2] = {nodes && is_dirichlet(op, 0, 0), nodes && is_dirichlet(op, 0, 1)};
    cg_chain chain = {wall[0], op->grid.n[0] - 1 - wall[1], op->periodic[0], op->weight[0],
                      .absorption = op->absorb.constant + op->storage.constant};
    const cg_cell whole = {.inner = true};
    for (int side = 0; side < 2; side++) {
        chain.contact[side] = wall[side] ? chain.link : cg_contact_of(op, &whole, 0, side).conductance;
        chain.share[side] = nodes && !wall[side] ? 0.5 : 1;
    }
    /* Dividing by so little storage would only magnify rounding. heat sets the mean by itself. */
    if (op->storage.constant > 0 && op->absorb.constant == 0) {
        double weakest = INFINITY;
        for (int axis = 0; axis < 3; axis++)
            weakest = cg_has_axis(&op->grid, axis) && op->weight[axis] > 0 ? fmin(weakest, op->weight[axis]) : weakest;
        chain.least_pivot = 0x1p-40 * weakest;
    }
    if (chain.first == chain.last) /* one unknown is both ends */
        chain.share[0] *= chain.share[1];
    return chain;
}
