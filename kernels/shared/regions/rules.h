/* What each region touches, and what follows for its cells. solver/anchor.h states the rules. */
#ifndef CG_SHARED_REGIONS_RULES_H
#define CG_SHARED_REGIONS_RULES_H

#include "base/stats.h"
#include "kernels/shared/regions/sums.h"

/* Keys are ordered as the values, with one for both zeros. Those of finite values, and their complements, are not 0. */
CG_INLINE void cg_note_value(cg_region_facts *facts, double value) {
    const uint64_t key = cg_key_of_real(value + 0.0);
    cg_atomic_raise_wide(&facts->lowest, ~key);
    cg_atomic_raise_wide(&facts->highest, key);
}

CG_INLINE bool cg_is_anchored(const cg_region_facts *facts) {
    return facts->highest != 0;
}

/* A jump drives a loose region only if that winds around its axis. */
CG_INLINE bool cg_is_undriven(const cg_region_rules *rules, int64_t piece) {
    const cg_region_facts *facts = &rules->facts[piece];
    if (!rules->exact || facts->has_source)
        return false;
    return cg_is_anchored(facts) ? !rules->jumps && ~facts->lowest == facts->highest
                                 : !(cg_marks_of(&rules->pieces, piece) & rules->jumps);
}

CG_INLINE void cg_survey_cells_cell(const cg_survey_cells_args *a, cg_form form, const cg_cell *cell) {
    const cg_operator *op = &a->cells.op;
    if (cg_state_of(op, form, cell) != CG_FREE)
        return;
    cg_region_facts *facts = &a->rules.facts[cg_piece_at(a->rules.pieces.labels, cell->at)];
    if (cg_inflow_at(op, cell, cg_rhs_at(&a->source, a->cells.type, cell->at), true) != 0)
        cg_atomic_raise_wide(&facts->has_source, 1);
    if (cg_sink_at(&op->absorb, cell->at) > 0)
        cg_note_value(facts, op->ambient);
    CG_UNROLL
    for (int f = 0; f < 6; f++) {
        const int axis = f / 2, side = f % 2;
        if (!cg_has_axis(&op->grid, axis))
            continue;
        const int64_t step = cg_step_to(op, cell, axis, side);
        if (!step && cg_holds_value(&op->face[axis][side]) && (!op->cell_centred || cg_conducts(op, cell->at, axis)))
            cg_note_value(facts, op->face[axis][side].value);
        else if (step && !cg_neighbour_is_free(op, form, cell, axis, side, step) &&
                 (form == CG_PLAIN || op->state[cell->at + step] != CG_INERT) && cg_conducts(op, cell->at, axis) &&
                 cg_conducts(op, cell->at + step, axis))
            cg_note_value(facts, cg_field(a->u, a->cells.type, cell->at + step));
    }
}

CG_INLINE void cg_count_regions_item(const cg_count_regions_args *a, int64_t piece) {
    const cg_region_facts *facts = &a->rules.facts[piece];
    if (cg_marks_of(&a->rules.pieces, piece) & CG_REPEAT)
        return;
    const bool anchored = cg_is_anchored(facts), undriven = cg_is_undriven(&a->rules, piece);
    const bool is[CG_REGION_COUNTS] = {anchored, !anchored, !anchored && facts->has_source, anchored && undriven,
                                       !anchored && undriven};
    CG_UNROLL
    for (int kind = 0; kind < CG_REGION_COUNTS; kind++)
        if (is[kind])
            cg_atomic_add(&a->counts[kind], 1);
}

/* The plain problem has no states. There the value gives a residual of 0, so no sweep follows. */
CG_INLINE void cg_idle_regions_cell(const cg_idle_regions_args *a, cg_form form, const cg_cell *cell, double *terms) {
    if (cg_state_of(&a->cells.op, form, cell) != CG_FREE)
        return;
    const int64_t piece = cg_piece_at(a->rules.pieces.labels, cell->at);
    const cg_region_facts *facts = &a->rules.facts[piece];
    const bool anchored = cg_is_anchored(facts), left = a->rules.anchored && !anchored;
    if (left ? facts->has_source != 0 : !cg_is_undriven(&a->rules, piece))
        return;
    if (!left)
        cg_set_real(a->u, a->cells.type, cell->at, anchored ? cg_real_of_key(facts->highest) : 0);
    terms[0] = 1;
    if (form != CG_PLAIN)
        ((uint8_t *)a->cells.op.state)[cell->at] = CG_INERT;
}

CG_INLINE void cg_find_unsteady_cell(const cg_find_unsteady_args *a, cg_form form, const cg_cell *cell) {
    if (cg_state_of(&a->cells.op, form, cell) != CG_FREE)
        return;
    const int64_t piece = cg_piece_at(a->rules.pieces.labels, cell->at), *n = a->cells.op.grid.n;
    if (a->net ? fabs(a->net[piece]) > CG_BALANCE * a->gross[piece]
               : a->rules.facts[piece].has_source && !cg_is_anchored(&a->rules.facts[piece]))
        cg_atomic_raise_wide(
            a->first, (uint64_t)(INT64_MAX - ((cell->index[0] * n[1] + cell->index[1]) * n[2] + cell->index[2])));
}

CG_INLINE void cg_settle_cells_cell(const cg_settle_cells_args *a, cg_form form, const cg_cell *cell) {
    double value = cg_field(a->u, a->cells.type, cell->at);
    if (a->sums && cg_state_of(&a->cells.op, form, cell) == CG_FREE) {
        const int64_t piece = cg_piece_at(a->labels, cell->at);
        const double mean = a->sums[piece] / a->counts[piece];
        cg_note_value(a->range, mean);
        value -= mean;
    }
    cg_set_real(a->u, a->cells.type, cell->at, a->result_type == CGDIST_F32 ? (float)value : value);
}

#endif
