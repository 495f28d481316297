#include "stream/pipeline.h"

#define COPIED_TILE (16 * CG_MIB) /* elements, where some must be put in order first */

static int event_of(int slot, int which) {
    return CG_EVENT_FREE + 3 * slot + which;
}

void cg_stream_mark(cg_job *job, cg_stream stream, int slot, bool start) {
    cg_record(job->device, stream, event_of(slot, !start));
    if (job->device->backend->range)
        job->device->backend->range(job->device, start ? "compute" : NULL);
}

void cg_stream_mark_done(cg_job *job, cg_stream stream, int slot) {
    cg_record(job->device, stream, event_of(slot, 2));
}

void cg_stream_await(cg_job *job, int slot) {
    cg_sync(job->device, event_of(slot, 2));
    job->timers.seconds[CG_COMPUTE] += cg_elapsed(job->device, event_of(slot, 0), event_of(slot, 1));
}

cg_box cg_part_of_input(const cgdist_array *input, const cg_box *tile) {
    cg_box part = *tile;
    for (int a = 0; a < tile->axes; a++)
        if (input->whole.count[a] == 1 && tile->count[a] > 0)
            part.start[a] = 0, part.count[a] = 1;
    return part;
}

static int input_count(const cg_streamer *s) {
    int count = 0;
    while (count < CG_MOST_INPUTS && s->in[count])
        count++;
    return count;
}

static cgdist_dtype type_of_input(const cg_streamer *s, int i) {
    return s->type ? s->type : s->in[i]->type;
}

/* Whether going down the first axis spares reading an input again, as with a dark frame under a stack of frames. That
 * must not cut across the chunks of the others. */
static bool repeats_down_the_rows(const cg_job *job, const cg_streamer *s, const cg_box *whole, const cg_plan *plan) {
    const cg_box grain = cg_input_grain(job, whole);
    bool repeats = false;
    for (int i = 0; i < input_count(s); i++)
        repeats |= s->in[i]->whole.count[0] < whole->count[0] && cg_box_size(&s->in[i]->whole) > plan->tile_size;
    return repeats && cg_box_size(&grain) <= plan->tile_size;
}

cg_plan cg_stream_plan(cg_job *job, const cg_streamer *s) {
    const cg_box *whole = s->result ? &s->result->dataset.whole : &s->in[0]->whole;
    int64_t bytes = s->out_size;
    for (int i = 0; i < input_count(s); i++)
        bytes += cg_size_of(type_of_input(s, i));
    for (const cg_result *r = s->result; r; r = r->next)
        bytes += cg_size_of(r->dataset.type);
    cg_plan plan = cg_plan_stream(job, s->result, whole, 2 * bytes * cg_mirror_copies(job));
    plan.tiling.first_axis_fastest |= repeats_down_the_rows(job, s, whole, &plan);
    return plan;
}

/* A part that the slot still holds is not read again, but the other ranks may need this one for theirs. */
static void read_input(const cg_streamer *s, int i, cg_slot *slot) {
    const cg_box part = cg_part_of_input(s->in[i], &slot->tile), nothing = cg_box_empty(part.axes);
    const bool held = cg_box_same_shape(&part, &slot->held[i]) &&
                      memcmp(part.start, slot->held[i].start, (size_t)part.axes * sizeof *part.start) == 0;
    cg_array_read_to_device(s->in[i], held ? &nothing : &part, type_of_input(s, i), slot->in[i], slot->stream);
    slot->held[i] = part;
}

static void start(cg_job *job, const cg_streamer *s, cg_slot *slot) {
    cg_device *device = job->device;
    const int64_t count = cg_box_size(&slot->tile);
    cg_job_phase(job, CG_READ);
    for (int i = 0; i < input_count(s); i++)
        read_input(s, i, slot);
    cg_job_phase(job, CG_OTHER);
    if (s->result)
        cg_result_wait(s->result); /* for the write out of this slot */
    if (count == 0)
        return;
    cg_zero(device, slot->stream, slot->summary.device, s->summary_bytes);
    cg_stream_mark(job, slot->stream, (int)slot->stream, true);
    s->launch(s->user, slot);
    cg_stream_mark(job, slot->stream, (int)slot->stream, false);
    for (const cg_result *r = s->result; r; r = r->next)
        cg_copy(device, slot->stream, slot->result[r->index].host, slot->result[r->index].device,
                count * cg_size_of(r->dataset.type));
    cg_copy(device, slot->stream, slot->out.host, slot->out.device, count * s->out_size);
    cg_copy(device, slot->stream, slot->summary.host, slot->summary.device, s->summary_bytes);
    cg_stream_mark_done(job, slot->stream, (int)slot->stream);
}

static void finish(cg_job *job, const cg_streamer *s, const cg_slot *slot) {
    if (cg_box_size(&slot->tile) > 0) {
        cg_stream_await(job, (int)slot->stream);
        if (cg_ok(job->error))
            s->collect(s->user, slot);
    }
    for (cg_result *r = s->result; r; r = r->next)
        cg_result_put(r, &slot->tile, slot->result[r->index].host);
}

/* Collective. */
static bool all_resident(const cg_streamer *s, const cg_box *slab) {
    bool resident = s->out_size == 0 && !(s->result && s->result->job->options.output);
    for (int i = 0; resident && i < input_count(s); i++) {
        const cg_box part = cg_part_of_input(s->in[i], slab);
        resident = cg_array_is_resident(s->in[i], &part, type_of_input(s, i));
    }
    for (const cg_result *r = s->result; resident && r; r = r->next)
        resident = cg_array_is_resident(r->array, slab, r->dataset.type);
    return resident;
}

/* The most elements that must be put in order for any one of the tiles. */
static int64_t most_copied(const cg_streamer *s, const cg_tiling *tiling) {
    int64_t most = 0;
    for (int64_t t = 0; t < tiling->count; t++) {
        const cg_box tile = cg_tile_at(tiling, t);
        int64_t copied = 0;
        for (int i = 0; i < input_count(s); i++) {
            const cg_box part = cg_part_of_input(s->in[i], &tile);
            copied += cg_array_in_place(s->in[i], &part, type_of_input(s, i)) ? 0 : cg_box_size(&part);
        }
        for (const cg_result *r = s->result; r; r = r->next)
            copied += cg_array_in_place(r->array, &tile, r->dataset.type) ? 0 : cg_box_size(&tile);
        most = cg_max(most, copied);
    }
    return most;
}

/* A GPU needs far larger tiles to reach its speed than it does to keep up with the host. */
static cg_tiling resident_tiling(cg_job *job, const cg_streamer *s, const cg_plan *plan) {
    const cg_box *slab = &plan->tiling.region, *whole = s->result ? &s->result->dataset.whole : &s->in[0]->whole;
    int64_t tile[CGDIST_MAX_AXES], aligned[CGDIST_MAX_AXES], bytes = 0;
    if (!job->context->gpu)
        return plan->tiling;
    for (int i = 0; i < input_count(s); i++)
        bytes += cg_size_of(type_of_input(s, i));
    for (const cg_result *r = s->result; r; r = r->next)
        bytes += cg_size_of(r->dataset.type);
    for (int a = 0; a < whole->axes; a++)
        aligned[a] = CG_ROW_ALIGN / sizeof(float);
    assert(bytes > 0);
    const int64_t most = cg_clamp(cg_job_memory(job) / 4 / bytes, plan->tile_size, COPIED_TILE);
    cg_tile_shape(whole, aligned, CG_LARGEST_IN_PLACE, tile);
    const cg_tiling large = cg_tiling_of(slab, tile);
    if (most_copied(s, &large) <= most)
        return large;
    cg_tile_shape(whole, NULL, most, tile);
    return cg_tiling_of(slab, tile);
}

/* The place of a box for the kernels: where it lies, or else a new buffer. */
static void *place_for(cg_job *job, const cgdist_array *a, const cg_box *box, cgdist_dtype type, cg_strided *buffer) {
    void *place = cg_array_in_place(a, box, type);
    *buffer = cg_strided_in(place ? NULL : cg_job_device(job, cg_box_size(box) * cg_size_of(type)), box, box,
                            cg_element_of(type));
    return place ? place : buffer->data;
}

static void work_in_place(cg_job *job, const cg_streamer *s, cg_slot *slot) {
    cg_device *device = job->device;
    const cg_mark mark = cg_job_mark(job);
    cg_strided buffer, buffers[CGDIST_MAX_RESULTS], to;
    for (int i = 0; i < input_count(s); i++) {
        slot->held[i] = cg_part_of_input(s->in[i], &slot->tile);
        slot->in[i].device = place_for(job, s->in[i], &slot->held[i], type_of_input(s, i), &buffer);
        slot->in[i].host = device->backend->host_memory ? slot->in[i].device : slot->in[i].host;
        if (buffer.data)
            cg_array_copy_on_device(s->in[i], &slot->held[i], &buffer, type_of_input(s, i), CG_MAIN);
    }
    for (const cg_result *r = s->result; r; r = r->next)
        slot->result[r->index].device = place_for(job, r->array, &slot->tile, r->dataset.type, &buffers[r->index]);
    cg_zero(device, CG_MAIN, slot->summary.device, s->summary_bytes);
    cg_stream_mark(job, CG_MAIN, 0, true);
    if (cg_ok(job->error))
        s->launch(s->user, slot);
    cg_stream_mark(job, CG_MAIN, 0, false);
    for (const cg_result *r = s->result; r; r = r->next)
        if (buffers[r->index].data && cg_array_locate(r->array, &slot->tile, &to))
            cg_copy_strided(device, CG_MAIN, &slot->tile, &to, r->dataset.type, &buffers[r->index]);
    cg_copy(device, CG_MAIN, slot->summary.host, slot->summary.device, s->summary_bytes);
    cg_stream_mark_done(job, CG_MAIN, 0);
    cg_stream_await(job, 0);
    if (cg_ok(job->error))
        s->collect(s->user, slot);
    cg_job_release_to(job, mark);
}

static void run_in_place(cg_job *job, const cg_streamer *s, const cg_plan *plan) {
    const cg_tiling tiling = resident_tiling(job, s, plan);
    const int64_t steps = cg_combined(job->team, CG_MOST, tiling.count);
    cg_slot slot = {.stream = CG_MAIN, .summary = cg_job_mirror(job, s->summary_bytes)};
    for (int i = 0; !s->result && job->context->gpu && i < input_count(s); i++)
        slot.in[i].host = cg_job_pinned(job, CG_GLIMPSE * cg_size_of(type_of_input(s, i)));
    for (; slot.step < steps && cg_job_step(job, (double)slot.step / (double)steps); slot.step++) {
        slot.tile = cg_tile_at(&tiling, slot.step);
        if (cg_box_size(&slot.tile) > 0)
            work_in_place(job, s, &slot);
    }
}

static void run_through_host(cg_job *job, const cg_streamer *s, const cg_plan *plan) {
    cg_slot slots[2] = {{.stream = CG_MAIN}, {.stream = CG_SIDE}};
    for (cg_slot *slot = slots; slot < slots + cg_min(2, plan->steps); slot++) {
        for (int i = 0; i < input_count(s); i++)
            slot->in[i] = cg_job_mirror(job, cg_part_size(s->in[i], plan->tile_size) * cg_size_of(type_of_input(s, i)));
        for (const cg_result *r = s->result; r; r = r->next)
            slot->result[r->index] = cg_job_mirror(job, plan->tile_size * cg_size_of(r->dataset.type));
        if (s->out_size)
            slot->out = cg_job_mirror(job, plan->tile_size * s->out_size);
        slot->summary = cg_job_mirror(job, s->summary_bytes);
    }
    for (int64_t step = 0; step <= plan->steps && cg_job_step(job, (double)step / (double)plan->steps); step++) {
        if (step < plan->steps) {
            slots[step % 2].step = step;
            slots[step % 2].tile = cg_tile_at(&plan->tiling, step);
            start(job, s, &slots[step % 2]);
        }
        if (step > 0)
            finish(job, s, &slots[(step - 1) % 2]);
    }
    if (s->result)
        cg_result_wait(s->result);
}

bool cg_stream_run(cg_job *job, const cg_streamer *s, const cg_plan *plan) {
    (all_resident(s, &plan->tiling.region) ? run_in_place : run_through_host)(job, s, plan);
    cg_job_release(job);
    return cg_agree(job->team);
}
