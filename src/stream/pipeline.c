#include "stream/pipeline.h"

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

cg_plan cg_stream_plan(cg_job *job, const cg_streamer *s) {
    const int64_t bytes = (s->in[1] ? 2 : 1) * cg_size_of(s->type) + s->out_size;
    return cg_plan_stream(job, s->result, &s->in[0]->whole, 2 * bytes * cg_mirror_copies(job));
}

static void start(cg_job *job, const cg_streamer *s, cg_slot *slot) {
    cg_device *device = job->device;
    const int64_t count = cg_box_size(&slot->tile);
    cg_job_phase(job, CG_READ);
    for (int i = 0; i < 2 && s->in[i]; i++)
        cg_array_read_to_device(s->in[i], &slot->tile, s->type, slot->in[i], slot->stream);
    cg_job_phase(job, CG_OTHER);
    if (s->result)
        cg_result_wait(s->result); /* for the write out of this slot */
    if (count == 0)
        return;
    cg_zero(device, slot->stream, slot->summary.device, s->summary_bytes);
    cg_stream_mark(job, slot->stream, (int)slot->stream, true);
    s->launch(s->user, slot);
    cg_stream_mark(job, slot->stream, (int)slot->stream, false);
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
    if (s->result)
        cg_result_put(s->result, &slot->tile, slot->out.host);
}

bool cg_stream_run(cg_job *job, const cg_streamer *s, const cg_plan *plan) {
    cg_slot slots[2] = {{.stream = CG_MAIN}, {.stream = CG_SIDE}};
    for (cg_slot *slot = slots; slot < slots + cg_min(2, plan->steps); slot++) {
        for (int i = 0; i < 2 && s->in[i]; i++)
            slot->in[i] = cg_job_mirror(job, plan->tile_size * cg_size_of(s->type));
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
    cg_job_release(job);
    return cg_agree(job->team);
}
