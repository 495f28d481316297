/* Labelling by union-find. It starts from runs along the lines, and joins two runs only where they first meet. */
#ifndef CG_SHARED_REGIONS_LABELS_H
#define CG_SHARED_REGIONS_LABELS_H

#include "kernels/args/regions.h"
#include "kernels/shared/atomic.h"
#include "kernels/shared/cells.h"

enum { CG_RUN_CELLS = 16 }; /* a longer run is a chain of these, so that no cell looks further back */

CG_INLINE int64_t cg_piece_at(const uint32_t *labels, int64_t at) {
    return labels ? labels[at] - CG_NUMBERED : 0;
}

CG_INLINE unsigned cg_marks_of(const cg_pieces *pieces, int64_t piece) {
    return piece < pieces->ports ? pieces->marks[piece] : 0;
}

/* The offset back to the cell before along an axis, or 0 at the start of the slab. */
CG_INLINE int64_t cg_step_back(const cg_grid *grid, const cg_cell *cell, int axis) {
    return cell->index[axis] == (axis == 0 ? grid->first : 0) ? 0
           : axis == 0                                        ? grid->plane
           : axis == 1                                        ? grid->pitch
                                                              : 1;
}

/* Whether two neighbours across `axis` are free and linked. */
CG_INLINE bool cg_joined(const cg_operator *op, int64_t at, int64_t step, int axis) {
    return op->state[at] == CG_FREE && op->state[at + step] == CG_FREE && cg_conducts(op, at, axis) &&
           cg_conducts(op, at + step, axis);
}

/* Whether the same two are also joined by way of the pair that lies `back` before them along `other`. */
CG_INLINE bool cg_joined_beside(const cg_operator *op, int64_t at, int64_t step, int axis, int64_t back, int other) {
    return back && cg_joined(op, at - back, step, axis) && cg_joined(op, at, -back, other) &&
           cg_joined(op, at + step, -back, other);
}

/* Whether two cells across `axis` are joined, and not just beside another such pair. */
CG_INLINE bool cg_first_meeting(const cg_operator *op, const cg_cell *cell, int axis, int64_t step) {
    bool first = step != 0 && cg_joined(op, cell->at, step, axis);
    CG_UNROLL
    for (int other = 0; other < 3; other++)
        if (first && other != axis)
            first = !cg_joined_beside(op, cell->at, step, axis, cg_step_back(&op->grid, cell, other), other);
    return first;
}

CG_INLINE void cg_start_runs_cell(const cg_start_runs_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const uint8_t *state = a->cells.op.state + cell->at;
    const int64_t k = cell->index[2], reach = *state != CG_FREE || k == 0 ? 0 : (k - 1) % CG_RUN_CELLS + 1;
    int64_t back = 0;
    while (back < reach && cg_joined(&a->cells.op, cell->at - back, -1, 2))
        back++;
    a->labels[cell->at] = *state == CG_FREE ? (uint32_t)(cell->at - back) : CG_NO_PIECE;
}

/* A pair across axis 1 may not lean on the pair in the row before, which leans on it. */
CG_INLINE void cg_join_runs_cell(const cg_join_runs_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_operator *op = &a->cells.op;
    if (op->state[cell->at] != CG_FREE)
        return;
    const int64_t line = cg_step_back(&op->grid, cell, 1), row = cg_step_back(&op->grid, cell, 0);
    if (line && cg_joined(op, cell->at, -line, 1) && !cg_joined_beside(op, cell->at, -line, 1, cell->index[2] > 0, 2))
        cg_join_sets(a->labels, (uint32_t)cell->at, (uint32_t)(cell->at - line));
    if (cg_first_meeting(op, cell, 0, -row))
        cg_join_sets(a->labels, (uint32_t)cell->at, (uint32_t)(cell->at - row));
}

CG_INLINE bool cg_is_contact(const cg_operator *op, const cg_cell *cell, int face) {
    return cg_first_meeting(op, cell, face / 2, cg_step_to(op, cell, face / 2, face % 2));
}

/* As cg_set_of, while roots are being numbered. */
CG_INLINE uint32_t cg_root_of(uint32_t *labels, uint32_t member) {
    for (uint32_t up = cg_atomic_load(&labels[member]); up < member;) {
        const uint32_t above = cg_atomic_load(&labels[up]);
        if (above < up)
            cg_atomic_store(&labels[member], above);
        member = up;
        up = above;
    }
    return member;
}

CG_INLINE void cg_number_piece(uint32_t *labels, int64_t at, uint32_t *count) {
    const uint32_t root = cg_root_of(labels, (uint32_t)at);
    if (labels[root] == root && cg_atomic_replace(&labels[root], root, CG_BEING_NUMBERED) == root)
        cg_atomic_store(&labels[root], CG_NUMBERED + cg_atomic_add(count, 1));
}

CG_INLINE void cg_number_ports_cell(const cg_number_ports_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    if (cg_is_contact(&a->cells.op, cell, a->face))
        cg_number_piece(a->labels, cell->at, a->count);
}

/* Only the heads of runs can be roots or parents. On their way up they shorten the chains for the next kernel. */
CG_INLINE void cg_number_roots_cell(const cg_number_roots_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_operator *op = &a->cells.op;
    if (op->state[cell->at] == CG_FREE && (cell->index[2] % CG_RUN_CELLS == 0 || !cg_joined(op, cell->at, -1, 2)))
        cg_number_piece(a->labels, cell->at, a->count);
}

/* A label that is read before or after its own cell's turn leads to the same number. */
CG_INLINE void cg_spread_numbers_cell(const cg_spread_numbers_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    uint32_t label = a->labels[cell->at];
    if (label >= CG_NUMBERED)
        return;
    while (label < CG_NUMBERED)
        label = a->labels[label];
    cg_atomic_store(&a->labels[cell->at], label);
}

CG_INLINE void cg_list_contacts_cell(const cg_list_contacts_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    int64_t place = 0;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++)
        place = place * (a->cells.end[axis] - a->cells.begin[axis]) + cell->index[axis] - a->cells.begin[axis];
    a->pieces[place] =
        cg_is_contact(&a->cells.op, cell, a->face) ? (uint32_t)cg_piece_at(a->labels, cell->at) : CG_NO_PIECE;
}

#endif
