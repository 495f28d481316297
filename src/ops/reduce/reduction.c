#include "ops/reduce/reduction.h"

void cg_reduction_lay_out(cg_reduction *r) {
    const cg_box *whole = &r->a->whole;
    int64_t lengths[CGDIST_MAX_AXES];
    int axes = 0;
    r->first = __builtin_ctzll(r->reduced);
    r->last = 63 - __builtin_clzll(r->reduced);
    r->column_cells = 1;
    for (int a = 0; a < whole->axes; a++) {
        r->result_axis[a] = cg_is_reduced(r, a) ? -1 : axes;
        r->column_cells *= cg_is_reduced(r, a) ? whole->count[a] : 1;
        if (!cg_is_reduced(r, a))
            lengths[axes++] = whole->count[a];
        else if (a == r->first && r->groups)
            lengths[axes++] = r->groups->count;
    }
    r->results = cg_box_of(axes, lengths);
    r->scalar = axes == 0;
    for (int64_t g = 0; g < cg_group_count(r, &r->results); g++)
        r->most_cells = cg_max(r->most_cells, cg_cells_of_group(r, g));
    for (int s = 0; s < r->statistic_count; s++)
        r->quantiles += cg_is_quantile(r->statistics[s].op);
}

int64_t cg_cells_of_group(const cg_reduction *r, int64_t group) {
    return r->groups ? r->column_cells / cg_box_size(&r->groups->labels->whole) * r->groups->group[group].size
                     : r->column_cells;
}

int64_t cg_cells_of_result(const cg_reduction *r, const cg_box *results, int64_t i) {
    if (!r->groups)
        return r->column_cells;
    for (int a = r->first + 1; a < results->axes; a++)
        i /= results->count[a];
    return cg_cells_of_group(r, results->start[r->first] + i % results->count[r->first]);
}

cg_box cg_input_of(const cg_reduction *r, const cg_box *results) {
    cg_box box = r->a->whole;
    if (cg_box_size(results) == 0)
        return cg_box_empty(box.axes);
    for (int a = 0; a < box.axes; a++)
        if (!cg_is_reduced(r, a)) {
            box.start[a] = results->start[r->result_axis[a]];
            box.count[a] = results->count[r->result_axis[a]];
        }
    if (r->groups && cg_box_size(&r->groups->labels->whole) > 1) {
        const cg_group *group = r->groups->group + cg_first_group(r, results);
        int64_t from = INT64_MAX, to = 0;
        for (int64_t g = 0; g < cg_group_count(r, results); g++) {
            from = cg_min(from, group[g].from);
            to = cg_max(to, group[g].to);
        }
        const int lead = cg_split_axis(&r->groups->labels->whole);
        box.start[lead] = from;
        box.count[lead] = to - from;
    }
    return box;
}

cg_box cg_companion_box(const cgdist_array *companion, const cg_box *box) {
    cg_box part = *box;
    for (int a = 0; a < part.axes; a++)
        if (companion->whole.count[a] == 1) {
            part.start[a] = 0;
            part.count[a] = 1;
        }
    return cg_box_size(box) > 0 ? part : cg_box_empty(box->axes);
}

static cg_box whole_along(const cg_reduction *r, bool reduced) {
    cg_box box = r->a->whole;
    for (int a = 0; a < box.axes; a++)
        box.count[a] = cg_is_reduced(r, a) == reduced ? box.count[a] : 1;
    return box;
}

cg_box cg_chunk_along(const cg_reduction *r, bool reduced) {
    const int64_t *chunk = cg_array_chunk(r->a);
    cg_box box = whole_along(r, reduced);
    for (int a = 0; a < box.axes; a++)
        box.count[a] = cg_clamp(chunk ? chunk[a] : 1, 1, box.count[a]);
    return box;
}

void cg_results_tile(const cg_reduction *r, int64_t columns, int64_t groups, int64_t *tile) {
    const cg_box kept = whole_along(r, false), grain = cg_chunk_along(r, false);
    int64_t lengths[CGDIST_MAX_AXES];
    cg_tile_shape(&kept, grain.count, columns, lengths);
    tile[r->groups ? r->first : 0] = groups;
    for (int a = 0; a < kept.axes; a++)
        if (!cg_is_reduced(r, a))
            tile[r->result_axis[a]] = lengths[a];
}

void cg_input_tile(const cg_reduction *r, const int64_t *results_tile, int64_t depth, int64_t *tile) {
    const cg_box column = whole_along(r, true), grain = cg_chunk_along(r, true);
    cg_tile_shape(&column, grain.count, depth, tile);
    for (int a = 0; a < column.axes; a++)
        if (!cg_is_reduced(r, a))
            tile[a] = results_tile[r->result_axis[a]];
}

void cg_sum_overflowed(const cg_reduction *r, const cg_box *results, int64_t i) {
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(results, i, index);
    if (!r->reported)
        cg_fail(r->job->error, "%s: the sum at %s overflows i64; use --dtype f64", r->a->name,
                cg_index_text(results->axes, index).text);
}
