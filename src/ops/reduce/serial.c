#include "ops/reduce/serial.h"

int64_t cg_tally_bytes(const cg_reduction *of) {
    return (int64_t)(sizeof(cg_stats) + (of->weights ? sizeof(cg_weighted) : 0)) +
           of->quantiles * (int64_t)sizeof(cg_claim);
}

cg_tallies cg_tallies_new(const cg_reduction *of, int64_t count) {
    return (cg_tallies){of, cg_job_host(of->job, count * (int64_t)sizeof(cg_stats)),
                        of->weights ? cg_job_host(of->job, count * (int64_t)sizeof(cg_weighted)) : NULL,
                        of->quantiles ? cg_job_host(of->job, count * of->quantiles * (int64_t)sizeof(cg_claim)) : NULL};
}

/* Where a cell lies in a box that may be broadcast, and how far apart its neighbours along an axis are. */
static int64_t offset_in(const cg_box *box, const int64_t *cell, int axis, int64_t *stride) {
    int64_t offset = 0, size = 1;
    *stride = 0;
    for (int a = box->axes - 1; a >= 0; size *= box->count[a--])
        if (box->count[a] > 1) {
            offset += (cell[a] - box->start[a]) * size;
            *stride = a == axis ? size : *stride;
        }
    return offset;
}

/* The cells from `cell` on along the last reduced axis. */
static void tally_line(const cg_tallies *t, int64_t first, const cg_piece *piece, int64_t *cell, int64_t first_group,
                       int64_t groups, bool claims) {
    const cg_reduction *of = t->of;
    int64_t stride[3];
    const int64_t length = piece->box.count[of->last], value = offset_in(&piece->box, cell, of->last, &stride[0]),
                  weight = offset_in(&piece->weight_box, cell, of->last, &stride[1]),
                  label = offset_in(&piece->label_box, cell, of->last, &stride[2]);
    for (int64_t i = 0, end = length; i < length; i = end) {
        int64_t group = 0;
        if (of->groups) {
            group = piece->groups[label + i * stride[2]];
            for (end = i + 1; end < length && piece->groups[label + end * stride[2]] == group;)
                end++;
        }
        if (group < first_group || group >= first_group + groups)
            continue;
        const int64_t which = first + group - first_group;
        const char *values = (const char *)piece->values + (value + i * stride[0]) * cg_size_of(of->rules.type);
        const int64_t bad =
            cg_tally_add(cg_tally_at(t, which), &of->rules, values, stride[0],
                         of->weights ? piece->weights + weight + i * stride[1] : NULL, stride[1], end - i);
        for (int q = 0; claims && q < of->quantiles; q++)
            cg_claim_see(&t->claims[which * of->quantiles + q], values, of->rules.type, stride[0], end - i);
        if (of->weights && bad >= 0) {
            cell[of->last] += i + bad;
            cg_fail(of->job->error,
                    "%s has no weight for the cell at %s, where %s has a value; make such weights 0 with calc",
                    of->weights->name, cg_index_text(piece->box.axes, cell).text, of->a->name);
            return;
        }
    }
}

void cg_tally_column(const cg_tallies *t, int64_t first, const cg_piece *piece, const int64_t *index, int64_t groups,
                     bool claims) {
    const cg_reduction *of = t->of;
    const cg_box *box = &piece->box;
    int64_t cell[CGDIST_MAX_AXES];
    for (int a = 0; a < box->axes; a++)
        cell[a] = cg_is_reduced(of, a) ? box->start[a] : index[of->result_axis[a]];
    for (int a = 0; a >= 0 && cg_ok(of->job->error);) {
        tally_line(t, first, piece, cell, of->groups ? index[of->first] : 0, groups, claims);
        for (a = of->last - 1; a >= 0; a--) {
            if (cg_is_reduced(of, a) && ++cell[a] < box->start[a] + box->count[a])
                break;
            cell[a] = cg_is_reduced(of, a) ? box->start[a] : cell[a];
        }
    }
}

/* A column takes its values if they are few, and else its tallies. One tally is not counted, as if it were on the
 * stack. */
cg_serial cg_serial_plan(const cg_reduction *of, int64_t bytes, int64_t per_result) {
    const int64_t tally = cg_tally_bytes(of), all_groups = cg_group_count(of, &of->results);
    const int64_t per_cell = cg_size_of(of->rules.type) + (of->weights ? 8 : 0) + (of->groups ? 12 : 0);
    const int64_t groups = cg_clamp(bytes / 2 / (tally + per_result), 1, all_groups);
    const int64_t by_tallies = cg_max(1, bytes / 2 / (groups * (tally + per_result)));
    const int64_t by_values = (bytes - (groups - 1) * tally) / (of->column_cells * per_cell + groups * per_result);
    cg_serial s = {of, .one_piece = by_values >= by_tallies, .piece.of = of};
    cg_results_tile(of, cg_max(by_values, by_tallies), groups, s.window);
    const cg_box window = cg_box_of(of->results.axes, s.window);
    s.window_size = cg_box_size(&window);
    s.tally_count = s.one_piece ? groups : s.window_size;
    const int64_t depth = s.one_piece ? of->column_cells : bytes / 2 / per_cell / (s.window_size / groups);
    s.largest = of->a->whole;
    cg_input_tile(of, s.window, depth, s.largest.count);
    s.bytes = cg_box_size(&s.largest) * cg_size_of(of->rules.type) + cg_piece_bytes(of, &s.largest) +
              (s.tally_count - 1) * tally + s.window_size * per_result;
    return s;
}

void cg_serial_open(cg_serial *s) {
    s->tallies = cg_tallies_new(s->of, s->tally_count);
    s->piece = cg_piece_new(s->of, &s->largest);
    s->piece.values = s->values = cg_job_host(s->of->job, cg_box_size(&s->largest) * cg_size_of(s->of->rules.type));
}

/* One column of a window: its first result, and where those of all its groups lie in the task's frame. */
typedef struct {
    int64_t index[CGDIST_MAX_AXES], groups, at, stride, tally;
} column;

static void begin_column(const cg_serial *s, const column *c, const cg_serial_task *task) {
    const cg_reduction *of = s->of;
    for (int64_t g = 0; g < c->groups; g++) {
        cg_tally_clear(cg_tally_at(&s->tallies, c->tally + g));
        for (int i = 0, q = 0; task->claimed && i < of->statistic_count; i++)
            if (cg_is_quantile(of->statistics[i].op))
                s->tallies.claims[(c->tally + g) * of->quantiles + q++] =
                    cg_claim_of(((const double *)task->claimed[i])[c->at + g * c->stride]);
    }
}

static void end_column(const cg_serial *s, const column *c, const cg_serial_task *task) {
    const cg_reduction *of = s->of;
    for (int64_t g = 0, at = c->at; g < c->groups; g++, at += c->stride) {
        const cg_tally tally = cg_tally_at(&s->tallies, c->tally + g);
        for (int i = 0, q = 0; i < of->statistic_count; i++) {
            const cgdist_statistic *statistic = &of->statistics[i];
            if (!cg_is_quantile(statistic->op)) {
                if (!cg_tally_store(tally, &of->rules, statistic->op, task->out[i], at))
                    cg_sum_overflowed(of, task->frame, at);
            } else if (task->claimed) {
                const cg_claim *claim = &s->tallies.claims[(c->tally + g) * of->quantiles + q++];
                const int64_t cells = tally.stats->cells;
                ((double *)task->out[i])[at] = cg_too_few(&of->rules, statistic->op, cells - tally.stats->nans, cells)
                                                   ? NAN
                                                   : cg_claim_verdict(claim, statistic);
            }
        }
    }
}

static void take_piece(const cg_serial *s, const cg_box *window, const cg_serial_task *task, bool first, bool last) {
    const cg_reduction *of = s->of;
    cg_box columns = *window;
    if (of->groups)
        columns.count[of->first] = 1;
    const int64_t count = cg_box_size(&columns);
    const bool has_cells = cg_box_size(&s->piece.box) > 0;
    column c = {.groups = cg_group_count(of, window)};
    for (int64_t n = 0; n < count && cg_ok(of->job->error); n++) {
        cg_box_index(&columns, n, c.index);
        c.at = offset_in(task->frame, c.index, of->groups ? of->first : -1, &c.stride);
        c.tally = s->one_piece ? 0 : n * c.groups;
        bool wanted = !task->wanted;
        for (int64_t g = 0; g < c.groups && !wanted; g++)
            wanted = task->wanted[c.at + g * c.stride];
        if (wanted && first)
            begin_column(s, &c, task);
        if (wanted && has_cells)
            cg_tally_column(&s->tallies, c.tally, &s->piece, c.index, c.groups, task->claimed);
        if (wanted && last)
            end_column(s, &c, task);
    }
}

void cg_serial_reduce(cg_serial *s, const cg_box *window, const cg_serial_task *task) {
    const cg_reduction *of = s->of;
    const cg_tiling pieces = cg_pieces_behind(of, window, s->largest.count);
    assert(!s->one_piece || pieces.count <= 1);
    const int64_t steps = cg_combined(of->job->team, CG_MOST, pieces.count);
    for (int64_t p = 0; p < steps && cg_job_step(of->job, -1); p++) {
        const cg_box box = cg_tile_at(&pieces, p);
        cg_piece_move(&s->piece, &box, window);
        cg_array_read(of->a, &s->piece.box, of->rules.type, s->values);
        if (p < pieces.count)
            take_piece(s, window, task, p == 0, p == pieces.count - 1);
    }
}
