#include "solver/writer.h"
#include "solver/hash.h"
#include "stream/verify.h"

bool cg_writer_open(cg_field_writer *w, const cg_system *sys, cg_result *result) {
    cg_job *job = result->job;
    const cg_box *whole = &result->dataset.whole;
    const int64_t size = cg_size_of(result->dataset.type);
    *w = (cg_field_writer){sys, .stacked = whole->axes > sys->description->first_guess->whole.axes,
                           .watched = cg_box_empty(whole->axes)};
    w->one_owner = w->stacked && !job->options.output;
    cg_box one = *whole;
    one.count[0] = w->stacked ? 1 : one.count[0];
    int64_t tile[CGDIST_MAX_AXES];
    cg_tile_shape(&one, NULL, cg_max(sys->transfer_bytes / 2 / (2 * size + 8 + cg_result_bytes(result)), 1), tile);
    w->plan = cg_plan_with(job, result, &one, tile);
    if (w->one_owner) {
        const cg_box largest = cg_box_of(one.axes, tile);
        const cg_tiling tiling = cg_tiling_of(&one, tile);
        w->plan = (cg_plan){{whole->count[0], 1, job->team->size}, tiling, cg_box_size(&largest), tiling.count};
    }
    for (int i = 0; i < 2; i++)
        w->buffers[i] = cg_job_pinned(job, w->plan.tile_size * size);
    return cg_result_open(result, &w->plan.partition);
}

static uint64_t hash_of(const cg_box *watched, const cg_box *tile, const void *values, cgdist_dtype type) {
    const cg_box part = cg_box_intersect(watched, tile);
    const int64_t length = part.count[part.axes - 1];
    uint64_t hash = 0;
    for (int64_t done = 0, index[CGDIST_MAX_AXES]; done < cg_box_size(&part); done += length) {
        cg_box_index(&part, done, index);
        for (int64_t k = 0, from = cg_box_offset(tile, index), place = cg_box_offset(watched, index); k < length; k++)
            hash += cg_cell_hash(0, place + k, cg_get_real(values, type, from + k));
    }
    return hash;
}

static cg_box without_first_axis(const cg_box *box) {
    cg_box rest = cg_box_empty(box->axes - 1);
    for (int a = 0; a < rest.axes && cg_box_size(box) > 0; a++) {
        rest.start[a] = box->start[a + 1];
        rest.count[a] = box->count[a + 1];
    }
    return rest;
}

void cg_writer_put(cg_field_writer *w, cg_result *dataset, const void *field, int64_t index) {
    cg_job *job = dataset->job;
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    const cg_memory_array view = cg_field_array(w->sys, field, cg_size_of(w->sys->domain.type));
    const int rank = job->team->rank;
    const bool takes_part = !w->one_owner || (index >= cg_first_row(&w->plan.partition, rank) &&
                                              index < cg_first_row(&w->plan.partition, rank + 1));
    for (int64_t step = 0; step < w->plan.steps && cg_job_step(job, -1); step++) {
        cg_box tile = cg_tile_at(&w->plan.tiling, takes_part ? step : w->plan.steps);
        tile.start[0] += w->stacked ? index : 0;
        const cg_box part = w->stacked ? without_first_axis(&tile) : tile;
        void *values = w->buffers[w->tiles++ % 2];
        cg_array_read(&view.array, &part, dataset->dataset.type, values);
        if (cg_ok(job->error))
            w->hash += hash_of(&w->watched, &tile, values, dataset->dataset.type);
        cg_result_put(dataset, &tile, values);
    }
    cg_job_phase(job, before);
}

void cg_writer_verify(cg_field_writer *w, const cgdist_array *written) {
    cg_job *job = w->sys->job;
    if (!written || cg_box_size(&w->watched) == 0)
        return;
    const cg_phase before = cg_job_phase(job, CG_CHECK);
    int64_t shape[CGDIST_MAX_AXES];
    cg_tile_shape(&w->watched, NULL, w->plan.tile_size, shape);
    const cg_tiling windows = cg_tiling_of(&w->watched, shape);
    for (int64_t i = 0; i < windows.count && cg_job_step(job, -1); i++) {
        const cg_box window = cg_tile_at(&windows, i);
        cg_array_read_on_root(written, &window, written->type, w->buffers[0]);
        if (job->team->rank == 0 && cg_ok(job->error))
            w->hash -= hash_of(&w->watched, &window, w->buffers[0], written->type);
    }
    if (cg_agree(job->team) && cg_combine_hash(job->team, w->hash) != 0)
        cg_check_failed(job, "the output does not hold the fields that were written to it");
    cg_job_phase(job, before);
}
