#include "solver/heat/snapshots.h"

#include <stdlib.h>

enum { SAMPLE_WIDTH = 64 };

/* An axis of the inputs that is itself named time must give up its name. */
static void take_dimensions(cg_result *result, const cgdist_array *input) {
    const cg_metadata *from = cg_array_metadata(input);
    cg_axis_use uses[CGDIST_MAX_AXES];
    for (int a = 0; a < input->whole.axes; a++)
        uses[a] = (cg_axis_use){.to = a == cg_axis_named(from, "time") ? CG_AXIS_GONE : a + 1};
    cg_metadata_take(result->metadata, from, uses);
}

void cg_snapshots_describe(cg_result *result, const cg_description *d) {
    const cg_job *job = d->job;
    const cg_box *field = &d->first_guess->whole;
    const int64_t count = cg_ceil_div(d->heat.steps, d->heat.every) + 1;
    int64_t shape[CGDIST_MAX_AXES + 1] = {count};
    memcpy(shape + 1, field->count, (size_t)field->axes * sizeof *shape);
    if (!cg_shape_valid(field->axes + 1, shape)) {
        cg_fail(job->error, "%lld snapshots of %s are more than an array can hold; raise --every", (long long)count,
                d->first_guess->name);
        return;
    }
    const cg_box whole = cg_box_of(field->axes + 1, shape);
    cg_result_describe(result, &whole, false, d->result_type);
    double *times = cg_calloc(job->error, count, sizeof *times);
    for (int64_t i = 0; times && i < count; i++)
        times[i] = (double)cg_min(i * d->heat.every, d->heat.steps) * d->heat.dt;
    if (times && result->metadata)
        cg_set_axis(result->metadata, 0, "time",
                    cg_new_coordinate(&result->metadata->store, "time", 0, count, cg_kind_of(CGDIST_F64), times),
                    false);
    free(times);
    for (int i = 0; i < job->input_count && cg_ok(job->error); i++)
        if (cg_box_same_shape(&job->inputs[i]->whole, field))
            take_dimensions(result, job->inputs[i]);
    cg_result_inherit(result, d->first_guess, CG_SAME_UNITS);
}

/* A strip of the last snapshot that crosses every seam. */
static cg_box sample_of(const cg_box *whole) {
    cg_box sample = *whole;
    sample.start[0] = whole->count[0] - 1;
    sample.count[0] = 1;
    for (int a = cg_split_axis(&sample) + 1; a < whole->axes; a++)
        sample.count[a] = cg_min(whole->count[a], a == whole->axes - 1 ? SAMPLE_WIDTH : 1);
    return sample;
}

bool cg_snapshots_open(cg_snapshots *s, const cg_system *sys, cg_result *result) {
    const cgdist_check check = sys->job->report->check;
    *s = (cg_snapshots){result};
    if (!cg_writer_open(&s->writer, sys, result))
        return false;
    if (check != CGDIST_CHECK_OFF)
        s->writer.watched = check == CGDIST_CHECK_FULL ? result->dataset.whole : sample_of(&result->dataset.whole);
    if (sys->description->options.checkpoint)
        cg_spool_open(&s->spool, sys);
    return true;
}

void cg_snapshots_take(cg_snapshots *s, const void *field) {
    cg_writer_put(&s->writer, s->result, field, s->taken);
    if (s->spool.sys)
        cg_spool_keep(&s->spool, field, s->taken);
    s->taken++;
}

void cg_snapshots_finish(cg_snapshots *s) {
    assert(s->taken == s->result->dataset.whole.count[0]);
    cg_writer_verify(&s->writer, cg_result_finish(s->result));
}
