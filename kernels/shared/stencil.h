/* The one description of the discrete operator: what connects a cell to its neighbours and to the outside.
 * docs/solvers.md gives the equations. `form` is a constant in every caller, so only its own branch is compiled. */
#ifndef CG_SHARED_STENCIL_H
#define CG_SHARED_STENCIL_H

#include "kernels/args/grid.h"
#include "kernels/shared/expansion.h"

/* A cell by its index in the whole grid and its offset in a field. */
typedef struct {
    int64_t index[3], at;
    bool inner; /* known not to lie on a face; as a constant, it removes every test for one */
} cg_cell;

CG_INLINE cg_cell cg_cell_at(const cg_grid *grid, int64_t i, int64_t j, int64_t k) {
    cg_cell cell = {{i, j, k}, (i - grid->first) * grid->plane + j * grid->pitch + k, false};
    return cell;
}

CG_INLINE bool cg_has_axis(const cg_grid *grid, int axis) {
    return axis != 1 || grid->dims == 3;
}

CG_INLINE bool cg_at_end(const cg_grid *grid, const cg_cell *cell, int axis, int side) {
    return !cell->inner && cell->index[axis] == (side ? grid->n[axis] - 1 : 0);
}

CG_INLINE bool cg_on_rim(const cg_grid *grid, const cg_cell *cell, int axis) {
    return cg_has_axis(grid, axis) && (cg_at_end(grid, cell, axis, 0) || cg_at_end(grid, cell, axis, 1));
}

CG_INLINE bool cg_on_any_rim(const cg_grid *grid, const cg_cell *cell) {
    return cg_on_rim(grid, cell, 0) || cg_on_rim(grid, cell, 1) || cg_on_rim(grid, cell, 2);
}

CG_INLINE bool cg_is_dirichlet(cgdist_bc_kind kind) {
    return kind == CGDIST_BC_DIRICHLET || kind == CGDIST_BC_DIRICHLET_VALUE;
}

/* Whether a face ties the free cells on it to its value. */
CG_INLINE bool cg_holds_value(const cg_face *face) {
    return face->kind == CGDIST_BC_DIRICHLET_VALUE || (face->kind == CGDIST_BC_ROBIN && face->transfer > 0);
}

/* Whether a face anchors the region beside it, by its nodes or by its value. */
CG_INLINE bool cg_anchors(const cg_face *face) {
    return cg_is_dirichlet(face->kind) || cg_holds_value(face);
}

/* The face that owns a node on a Dirichlet face, as 2 * axis + side, or -1 for any other cell. */
CG_INLINE int cg_wall_owner(const cg_operator *op, const cg_cell *cell) {
    int owner = -1, precedence = -1;
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        const cg_face *face = &op->face[f / 2][f % 2];
        if (!op->cell_centred && cg_has_axis(&op->grid, f / 2) && cg_at_end(&op->grid, cell, f / 2, f % 2) &&
            cg_is_dirichlet(face->kind) && face->precedence > precedence) {
            owner = f;
            precedence = face->precedence;
        }
    }
    return owner;
}

CG_INLINE cg_state cg_state_of(const cg_operator *op, cg_form form, const cg_cell *cell) {
    if (form == CG_PLAIN)
        return cg_on_any_rim(&op->grid, cell) ? CG_WALL : CG_FREE;
    return (cg_state)op->state[cell->at];
}

/* The offset to a neighbour, or 0 where there is none. A slab reaches around the split axis through its halo, unless
 * it is the whole grid. */
CG_INLINE int64_t cg_step_to(const cg_operator *op, const cg_cell *cell, int axis, int side) {
    const cg_grid *grid = &op->grid;
    int64_t step = (axis == 0 ? grid->plane : axis == 1 ? grid->pitch : 1) * (side ? 1 : -1);
    if (!cg_at_end(grid, cell, axis, side))
        return step;
    if (!op->periodic[axis])
        return 0;
    return axis == 0 && grid->rows < grid->n[0] ? step : step * (1 - grid->n[axis]);
}

/* A node on a face has half a cell. This is the cell's share of a whole face across `axis`; -1 gives its volume. */
CG_INLINE double cg_share(const cg_operator *op, const cg_cell *cell, int axis) {
    double share = 1;
    CG_UNROLL
    for (int a = 0; a < 3; a++)
        if (a != axis && !op->cell_centred && !op->periodic[a] && cg_on_rim(&op->grid, cell, a))
            share *= 0.5;
    return share;
}

CG_INLINE double cg_harmonic_mean(double a, double b, bool one_division) {
    const double low = a < b ? a : b, high = a < b ? b : a;
    if (low == high || low == 0)
        return low;
    return low * (one_division ? high / (0.5 * low + 0.5 * high) : 2 / (1 + low / high));
}

/* The conductance to the neighbour that lies `step` away. */
CG_INLINE double cg_link(const cg_operator *op, cg_form form, const cg_cell *cell, int axis, int64_t step) {
    const double link = op->weight[axis] * cg_share(op, cell, axis);
    if (form == CG_PLAIN || !op->k[axis])
        return link;
    return link * cg_harmonic_mean(op->k[axis][cell->at], op->k[axis][cell->at + step], op->one_division);
}

/* For a cell that is no void. */
CG_INLINE bool cg_conducts(const cg_operator *op, int64_t at, int axis) {
    return !op->cut_links || (op->weight[axis] > 0 && (!op->k[axis] || op->k[axis][at] > 0));
}

CG_INLINE bool cg_has_sink(const cg_sink *sink) {
    return sink->field || sink->constant > 0;
}

CG_INLINE double cg_sink_at(const cg_sink *sink, int64_t at) {
    return sink->field ? sink->field[at] : sink->constant;
}

/* By how much a neighbour's value is above a cell's. Across a jump that may be far less than their difference, whose
 * rounding error is therefore put back. */
CG_INLINE double cg_rise(const cg_operator *op, const cg_cell *cell, int axis, int side, double centre, double next) {
    if (!cg_at_end(&op->grid, cell, axis, side) || op->jump[axis] == 0)
        return next - centre;
    const double lost = cg_two_sum(&next, -centre);
    return (next + (side ? op->jump[axis] : -op->jump[axis])) + lost;
}

/* What a face of the grid gives a cell on it: conductance * (face value - u) + inflow. */
typedef struct {
    double conductance, inflow;
} cg_contact;

CG_INLINE cg_contact cg_contact_of(const cg_operator *op, const cg_cell *cell, int axis, int side) {
    const cg_face *face = &op->face[axis][side];
    double half_cell = 2 * op->weight[axis] * (op->k[axis] ? op->k[axis][cell->at] : 1),
           share = cg_share(op, cell, axis);
    cg_contact contact = {0, 0};
    if (face->kind == CGDIST_BC_NEUMANN)
        contact.inflow = face->value * share;
    else if (face->kind == CGDIST_BC_ROBIN)
        contact.conductance =
            op->cell_centred ? 0.5 * cg_harmonic_mean(face->transfer, half_cell, false) : face->transfer * share;
    else if (op->cell_centred && face->kind == CGDIST_BC_DIRICHLET_VALUE)
        contact.conductance = half_cell;
    return contact;
}

/* Fields of the solvers are f32 or f64. */
CG_INLINE double cg_field(const void *field, cgdist_dtype type, int64_t at) {
    return type == CGDIST_F32 ? ((const float *)field)[at] : ((const double *)field)[at];
}

typedef struct {
    double residual, diagonal;
} cg_balance;

/* What absorption, and what storage, give a cell that holds `centre`. */
CG_INLINE cg_balance cg_absorbed(const cg_operator *op, const cg_cell *cell, double centre) {
    const double conductance = cg_sink_at(&op->absorb, cell->at) * cg_share(op, cell, -1);
    const cg_balance b = {conductance * (op->ambient - centre), conductance};
    return b;
}

CG_INLINE cg_balance cg_stored(const cg_operator *op, const cg_cell *cell, double centre) {
    const double conductance = cg_sink_at(&op->storage, cell->at) * cg_share(op, cell, -1);
    const cg_balance b = {conductance * (op->past[cell->at] - centre), conductance};
    return b;
}

CG_INLINE cg_balance cg_add_balance(cg_balance a, cg_balance b) {
    const cg_balance sum = {a.residual + b.residual, a.diagonal + b.diagonal};
    return sum;
}

CG_INLINE cg_balance cg_with_sinks(const cg_operator *op, cg_form form, const cg_cell *cell, double centre,
                                   cg_balance b) {
    if (form != CG_PLAIN && cg_has_sink(&op->absorb))
        b = cg_add_balance(b, cg_absorbed(op, cell, centre));
    if (form != CG_PLAIN && op->past)
        b = cg_add_balance(b, cg_stored(op, cell, centre));
    return b;
}

/* For a free cell's neighbour, which lies `step` away. */
CG_INLINE bool cg_neighbour_is_free(const cg_operator *op, cg_form form, const cg_cell *cell, int axis, int side,
                                    int64_t step) {
    if (form == CG_PLAIN)
        return cell->index[axis] != (side ? op->grid.n[axis] - 2 : 1);
    return op->state[cell->at + step] == CG_FREE;
}

/* A cell on no face, which most are. All loads come first: a GPU would not start one that follows a division until that
 * is done. */
CG_INLINE cg_balance cg_inner_balance(const cg_operator *op, cg_form form, const cg_cell *cell, const void *u,
                                      cgdist_dtype type, double source) {
    const double centre = cg_field(u, type, cell->at);
    double next[6], k[6], own[3];
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        const int64_t at = cell->at + (cg_has_axis(&op->grid, f / 2) ? cg_step_to(op, cell, f / 2, f % 2) : 0);
        next[f] = cg_field(u, type, at);
        const bool varies = form == CG_GENERAL && op->k[f / 2];
        k[f] = varies ? op->k[f / 2][at] : 1;
        own[f / 2] = varies ? op->k[f / 2][cell->at] : 1;
    }
    cg_balance b = {source, 0};
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        if (!cg_has_axis(&op->grid, f / 2))
            continue;
        const double mean = op->k[f / 2] ? cg_harmonic_mean(own[f / 2], k[f], op->one_division) : 1;
        const double link = form == CG_PLAIN ? 1 : op->weight[f / 2] * mean;
        b.residual += link * (next[f] - centre);
        b.diagonal += link;
    }
    return cg_with_sinks(op, form, cell, centre, b);
}

/* The net flow into a free cell, and its total conductance. Flows are taken from differences, so that a constant
 * added to the whole field costs no accuracy. With `flat`, all free cells hold that value in place of u's. */
CG_INLINE cg_balance cg_balance_of(const cg_operator *op, cg_form form, const cg_cell *cell, const void *u,
                                   cgdist_dtype type, double source, const double *flat) {
    cg_cell here = *cell;
    here.inner = cell->inner || form == CG_PLAIN; /* whose free cells lie on no face */
    if (here.inner && !flat)
        return cg_inner_balance(op, form, &here, u, type, source);
    const double centre = flat ? *flat : cg_field(u, type, here.at);
    cg_balance b = {source * cg_share(op, &here, -1), 0};
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        const int axis = f / 2, side = f % 2;
        if (!cg_has_axis(&op->grid, axis))
            continue;
        const int64_t step = cg_step_to(op, &here, axis, side);
        if (here.inner || step) {
            const double link = form == CG_PLAIN ? 1 : cg_link(op, form, &here, axis, step);
            const bool level = flat && cg_neighbour_is_free(op, form, &here, axis, side, step);
            b.residual +=
                link * cg_rise(op, &here, axis, side, centre, level ? centre : cg_field(u, type, here.at + step));
            b.diagonal += link;
        } else {
            const cg_contact contact = cg_contact_of(op, &here, axis, side);
            b.residual += contact.conductance * (op->face[axis][side].value - centre) + contact.inflow;
            b.diagonal += contact.conductance;
        }
    }
    return cg_with_sinks(op, form, &here, centre, b);
}

#endif
