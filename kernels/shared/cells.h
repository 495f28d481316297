/* The solvers' work on one cell, for every back end. `task` and `form` are constants in every caller. */
#ifndef CG_SHARED_CELLS_H
#define CG_SHARED_CELLS_H

#include "kernels/shared/stencil.h"

/* Sums have one order, whatever the ranks and threads: each line is cut into segments; within one, lane l adds cells
 * l, l + 32, ... in turn, then lane l takes in lane l + 16, l + 8, ... l + 1; segments are added exactly. */
enum { CG_LANES = 32, CG_SEGMENT = 512 };

CG_INLINE double cg_source_at(const cg_cells_args *a, int64_t at) {
    return a->source ? cg_field(a->source, a->type, at) : a->constant;
}

/* Zeros for a cell that is not free. */
CG_INLINE cg_balance cg_free_balance(const cg_cells_args *a, cg_form form, const cg_cell *cell, const double *flat) {
    cg_balance none = {0, 0};
    if (cg_state_of(&a->op, form, cell) != CG_FREE)
        return none;
    return cg_balance_of(&a->op, form, cell, a->u, a->type, cg_source_at(a, cell->at), a->correction, flat);
}

CG_INLINE double cg_per_diagonal(const cg_cells_args *a, cg_form form, double x, double diagonal) {
    if (form == CG_PLAIN)
        return x * (a->op.grid.dims == 2 ? 0.25 : 1.0 / 6);
    return diagonal > 0 ? x / diagonal : 0;
}

/* Where a periodic axis has an odd length, its two ends have one colour and change at once. Over-relaxing them could
 * diverge. */
CG_INLINE bool cg_on_odd_seam(const cg_operator *op, const cg_cell *cell) {
    bool seam = false;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++)
        seam = seam || (op->periodic[axis] && op->grid.n[axis] % 2 && cg_on_rim(&op->grid, cell, axis));
    return seam;
}

/* out = u + factor * residual / diagonal in the cells of colour `which`, and u elsewhere. */
CG_INLINE void cg_relax(const cg_cells_args *a, cg_form form, const cg_cell *cell) {
    double value = cg_field(a->u, a->type, cell->at);
    if (a->which == CG_EVERY_CELL || ((cell->index[0] + cell->index[1] + cell->index[2]) & 1) == a->which) {
        cg_balance b = cg_free_balance(a, form, cell, NULL);
        double omega = a->factor > 1 && cg_on_odd_seam(&a->op, cell) ? 1 : a->factor;
        value = b.diagonal > 0 ? value + omega * (b.residual / b.diagonal) : value;
    }
    cg_set_real(a->out, a->type, cell->at, value);
}

/* Child number `child` (a bit for each axis) of a coarse cell, if it has one. */
CG_INLINE bool cg_child_of(const cg_cells_args *a, const cg_cell *parent, int child, cg_cell *cell) {
    int64_t index[3];
    bool exists = true;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int bit = child >> (2 - axis) & 1;
        index[axis] = (parent->index[axis] << a->shift[axis]) + bit;
        exists = exists && (!bit || (cg_has_axis(&a->op.grid, axis) && a->shift[axis] &&
                                     (parent->inner || index[axis] < a->op.grid.n[axis])));
    }
    *cell = cg_cell_at(&a->op.grid, index[0], index[1], index[2]);
    cell->inner = parent->inner;
    return exists;
}

CG_INLINE void cg_add_child(const cg_cells_args *a, cg_form form, const cg_cell *parent, int child, double *sum) {
    cg_cell fine;
    if (cg_child_of(a, parent, child, &fine))
        *sum += cg_free_balance(a, form, &fine, NULL).residual;
}

/* The sum of the children's residuals. The code for a general cell on a face is too long to have eight times. */
CG_INLINE double cg_restrict(const cg_cells_args *a, cg_form form, const cg_cell *parent) {
    double sum = 0;
    if (form == CG_GENERAL && !parent->inner) {
        for (int child = 0; child < 8; child++)
            cg_add_child(a, form, parent, child, &sum);
        return sum;
    }
    CG_UNROLL
    for (int child = 0; child < 8; child++)
        cg_add_child(a, form, parent, child, &sum);
    return sum;
}

/* The conductance from a free cell to a free neighbour; what leads to anything else is added to *anchor. */
CG_INLINE double cg_free_link(const cg_operator *op, cg_form form, const cg_cell *cell, int axis, int side,
                              double *anchor) {
    int64_t step = cg_step_to(op, cell, axis, side);
    if (!step) {
        *anchor += form == CG_GENERAL ? cg_contact_of(op, cell, axis, side).conductance : 0;
        return 0;
    }
    double link = cg_link(op, form, cell, axis, side, step);
    bool is_free = cg_neighbour_is_free(op, form, cell, axis, side, step);
    *anchor += is_free ? 0 : link;
    return is_free ? link : 0;
}

/* How much half of a pair's inner link, in series, adds to the resistance of `outer`, as a fraction of it. The cap
 * keeps a weak inner link from making the coarse level so soft that its correction overshoots. */
CG_INLINE double cg_added_resistance(double outer, double inner) {
    const double cap = 0.6;
    return inner == 0 ? 0 : outer < 2 * cap * inner ? 0.5 * outer / inner : cap;
}

/* Coarse cells join pairs of cells along the halved axes. A coarse link is the sum of the fine links between two
 * coarse cells, each in series with half of the link inside the pair at either end; anchors likewise. */
CG_INLINE void cg_coarsen(const cg_cells_args *a, cg_form form, const cg_cell *parent) {
    const cg_operator *op = &a->op;
    double ground = 0;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (!cg_has_axis(&op->grid, axis))
            continue;
        double link = 0, anchor = 0;
        for (int child = 0; child < 8; child++) {
            cg_cell cell;
            if (!cg_child_of(a, parent, child, &cell) || cg_state_of(op, form, &cell) != CG_FREE)
                continue;
            double held = form == CG_STORED ? op->anchor[axis][cell.at] : 0;
            double down = cg_free_link(op, form, &cell, axis, 0, &held);
            double up = cg_free_link(op, form, &cell, axis, 1, &held);
            bool at_end = cg_at_end(&op->grid, &cell, axis, 1), second = child >> (2 - axis) & 1;
            bool leads_out = !a->shift[axis] || second || at_end;
            double inner = second ? down : leads_out ? 0 : up;
            anchor += held / (1 + cg_added_resistance(held, inner));
            if (!leads_out || up == 0 || a->coarse.grid.n[axis] == 1)
                continue;
            cg_cell next = cell;
            next.inner = false;
            next.index[axis] = at_end ? 0 : cell.index[axis] + 1;
            next.at += cg_step_to(op, &cell, axis, 1);
            double unused = 0, beyond = 0;
            if (a->shift[axis] && !cg_at_end(&op->grid, &next, axis, 1))
                beyond = cg_free_link(op, form, &next, axis, 1, &unused);
            link += up / (1 + cg_added_resistance(up, inner) + cg_added_resistance(up, beyond));
        }
        a->coarse.link[axis][parent->at] = link;
        a->coarse.anchor[axis][parent->at] = anchor;
        ground += anchor;
    }
    a->coarse.ground[parent->at] = ground;
}

/* What a cell adds to the flow out through face `which`, or into the fixed cells. A node on a Dirichlet face passes
 * on all that reaches it: what comes along an axis leaves through that axis's face if it is a Dirichlet one, and the
 * rest, with the node's own source, through the face that owns it. */
CG_INLINE double cg_flux(const cg_cells_args *a, cg_form form, const cg_cell *cell) {
    const cg_operator *op = &a->op;
    cg_state state = cg_state_of(op, form, cell);
    if (state == CG_INERT || (a->which == CG_FLUX_FIXED && state != CG_FIXED))
        return 0;
    double centre = cg_field(a->u, a->type, cell->at), flow = 0;
    int owner = state == CG_WALL ? cg_wall_owner(op, cell) : state == CG_FIXED ? CG_FLUX_FIXED : -1;
    if (state == CG_WALL && owner == a->which)
        flow = cg_source_at(a, cell->at) * cg_share(op, cell, -1);
    for (int f = 0; f < 6; f++) {
        int axis = f / 2, side = f % 2, opposite = f ^ 1;
        if (!cg_has_axis(&op->grid, axis))
            continue;
        int64_t step = cg_step_to(op, cell, axis, side);
        double inflow = 0;
        if (step) {
            inflow = cg_link(op, form, cell, axis, side, step) * (cg_field(a->u, a->type, cell->at + step) - centre);
        } else if (state != CG_FIXED) {
            cg_contact contact = cg_contact_of(op, cell, axis, side);
            inflow = contact.conductance * (op->face[axis][side].value - centre) + contact.inflow;
        }
        bool straight_out =
            state == CG_WALL && cg_at_end(&op->grid, cell, axis, !side) && cg_is_dirichlet(op->face[axis][!side].kind);
        flow += (straight_out ? opposite : owner) == a->which ? inflow : 0;
        flow -= f == a->which && cg_at_end(&op->grid, cell, axis, side) ? inflow : 0;
    }
    return flow;
}

/* The grid whose cells a task runs over. */
CG_INLINE const cg_grid *cg_task_grid(cg_task task, const cg_cells_args *a) {
    return task == CG_RESTRICT || task == CG_COARSEN ? &a->coarse.grid : &a->op.grid;
}

/* Whether a line has cells that lie on no face, for a task that runs often enough to have code for those. */
CG_INLINE bool cg_line_is_inner(cg_task task, const cg_cells_args *a, int64_t i, int64_t j) {
    const int64_t *n = cg_task_grid(task, a)->n;
    return task != CG_COARSEN && task != CG_FLUX && i > 0 && i < n[0] - 1 &&
           (a->op.grid.dims == 2 || (j > 0 && j < n[1] - 1));
}

/* Whether a task's fields are f64 whatever the problem's type. */
CG_INLINE bool cg_always_f64(cg_task task, cg_form form) {
    return form == CG_STORED ||
           !(task == CG_RELAX || task == CG_NORM || task == CG_FLAT_NORM || task == CG_DOT || task == CG_FLUX);
}

/* Does a task in one cell, and gives what the cell adds to the total. */
CG_INLINE double cg_do_cell(cg_task task, cg_form form, const cg_cells_args *a, int64_t i, int64_t j, int64_t k,
                            bool inner) {
    const cg_operator *op = &a->op;
    cg_cell cell = cg_cell_at(cg_task_grid(task, a), i, j, k);
    cell.inner = inner;
    double *out = (double *)a->out;
    int64_t at = cell.at;
    switch (task) {
    case CG_RELAX: cg_relax(a, form, &cell); return 0;
    case CG_RESIDUAL: out[at] = a->scale * cg_free_balance(a, form, &cell, NULL).residual; return 0;
    case CG_DIRECTION: out[at] = a->p[at] + a->factor * out[at]; return 0;
    case CG_RESTRICT: out[at] = cg_restrict(a, form, &cell); return 0;
    case CG_PROLONG: /* out += the parent's p */
        if (cg_state_of(op, form, &cell) == CG_FREE)
            out[at] += a->p[cg_cell_at(&a->coarse.grid, i >> a->shift[0], j >> a->shift[1], k >> a->shift[2]).at];
        return 0;
    case CG_COARSEN: cg_coarsen(a, form, &cell); return 0;
    case CG_NORM:
    case CG_FLAT_NORM: { /* the second with `factor` in every free cell */
        cg_balance b = cg_free_balance(a, form, &cell, task == CG_FLAT_NORM ? &a->factor : NULL);
        double scaled = a->scale * cg_per_diagonal(a, form, b.residual, b.diagonal);
        return scaled * scaled;
    }
    case CG_DOT: return (a->scale * cg_field(a->u, a->type, at)) * (a->scale * cg_field(a->source, a->type, at));
    case CG_APPLY: { /* out = A u, for u . A u */
        double product = -cg_free_balance(a, form, &cell, NULL).residual;
        out[at] = product;
        return cg_field(a->u, CGDIST_F64, at) * product;
    }
    case CG_STEP: { /* out += factor * scale * p and r -= factor * q, for the norm of the new r */
        if (cg_state_of(op, form, &cell) != CG_FREE)
            return 0;
        double r = a->r[at] - a->factor * a->q[at], moved = out[at] + a->factor * a->p[at] * a->scale;
        double scaled =
            cg_per_diagonal(a, form, r, cg_balance_of(op, form, &cell, NULL, CGDIST_F64, 0, true, NULL).diagonal);
        a->r[at] = r;
        out[at] = moved;
        return scaled * scaled;
    }
    default: return cg_flux(a, form, &cell);
    }
}

#endif
