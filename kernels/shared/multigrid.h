/* The geometric multigrid cycle and the steps of conjugate gradients, in one cell. */
#ifndef CG_SHARED_MULTIGRID_H
#define CG_SHARED_MULTIGRID_H

#include "kernels/args/multigrid.h"
#include "kernels/shared/cells.h"

/* Child number `child` (a bit for each axis) of a coarse cell, if it has one. */
CG_INLINE bool cg_child_of(const cg_grid *fine, const int *shift, const cg_cell *parent, int child, cg_cell *cell) {
    int64_t index[3];
    bool exists = true;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int bit = child >> (2 - axis) & 1;
        index[axis] = (parent->index[axis] << shift[axis]) + bit;
        exists = exists &&
                 (!bit || (cg_has_axis(fine, axis) && shift[axis] && (parent->inner || index[axis] < fine->n[axis])));
    }
    *cell = cg_cell_at(fine, index[0], index[1], index[2]);
    cell->inner = parent->inner;
    return exists;
}

CG_INLINE void cg_add_child(const cg_restrict_args *a, cg_form form, const cg_cell *parent, int child, double *sum) {
    const cg_rhs b = {a->b, 0};
    cg_cell fine;
    if (cg_child_of(&a->cells.op.grid, a->shift, parent, child, &fine))
        *sum += cg_free_balance(&a->cells.op, form, &fine, a->x, CGDIST_F64, &b, true, NULL).residual;
}

/* The sum of the children's residuals. The code for a general cell on a face is too long to have eight times. */
CG_INLINE double cg_children_residual(const cg_restrict_args *a, cg_form form, const cg_cell *parent) {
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

CG_INLINE void cg_restrict_cell(const cg_restrict_args *a, cg_form form, const cg_cell *parent) {
    CG_PRESENT(a->x);
    a->coarse_b[parent->at] = cg_children_residual(a, form, parent);
}

CG_INLINE void cg_prolong_cell(const cg_prolong_args *a, cg_form form, const cg_cell *cell) {
    const int64_t *i = cell->index;
    if (cg_state_of(&a->cells.op, form, cell) == CG_FREE)
        a->x[cell->at] +=
            a->coarse_x[cg_cell_at(&a->coarse, i[0] >> a->shift[0], i[1] >> a->shift[1], i[2] >> a->shift[2]).at];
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
CG_INLINE void cg_coarsen_cell(const cg_coarsen_args *a, cg_form form, const cg_cell *parent) {
    const cg_operator *op = &a->cells.op;
    double ground = 0;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (!cg_has_axis(&op->grid, axis))
            continue;
        double link = 0, anchor = 0;
        for (int child = 0; child < 8; child++) {
            cg_cell cell;
            if (!cg_child_of(&a->cells.op.grid, a->shift, parent, child, &cell) ||
                cg_state_of(op, form, &cell) != CG_FREE)
                continue;
            double held = form == CG_STORED ? op->anchor[axis][cell.at] : 0;
            double down = cg_free_link(op, form, &cell, axis, 0, &held);
            double up = cg_free_link(op, form, &cell, axis, 1, &held);
            bool at_end = cg_at_end(&op->grid, &cell, axis, 1), second = child >> (2 - axis) & 1;
            bool leads_out = !a->shift[axis] || second || at_end;
            double inner = second ? down : leads_out ? 0 : up;
            anchor += held / (1 + cg_added_resistance(held, inner));
            if (!leads_out || up == 0 || a->cells.other.n[axis] == 1)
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
        a->link[axis][parent->at] = link;
        a->anchor[axis][parent->at] = anchor;
        ground += anchor;
    }
    a->ground[parent->at] = ground;
}

CG_INLINE void cg_direction_cell(const cg_direction_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    a->p[cell->at] = a->z[cell->at] + a->beta * a->p[cell->at];
}

CG_INLINE void cg_apply_cell(const cg_apply_args *a, cg_form form, const cg_cell *cell, double *terms) {
    CG_PRESENT(a->p);
    const cg_rhs none = {NULL, 0};
    double product = -cg_free_balance(&a->cells.op, form, cell, a->p, CGDIST_F64, &none, true, NULL).residual;
    a->q[cell->at] = product;
    terms[0] = a->p[cell->at] * product;
}

CG_INLINE void cg_advance_cell(const cg_advance_args *a, cg_form form, const cg_cell *cell, double *terms) {
    const cg_operator *op = &a->cells.op;
    const int64_t at = cell->at;
    if (cg_state_of(op, form, cell) != CG_FREE)
        return;
    double r = a->r[at] - a->alpha * a->q[at], moved = a->u[at] + a->alpha * a->p[at] * a->unit;
    double scaled =
        cg_per_diagonal(op, form, r, cg_balance_of(op, form, cell, NULL, CGDIST_F64, 0, true, NULL).diagonal);
    a->r[at] = r;
    a->u[at] = moved;
    terms[0] = scaled * scaled;
}

#endif
