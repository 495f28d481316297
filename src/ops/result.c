#include "ops/result.h"
#include "ops/verify.h"

bool cg_result_allowed(cg_job *job, bool hdf5) {
    const char *output = job->options.output;
    const cg_dataset *datasets[CG_MOST_INPUTS];
    cg_job_datasets(job, datasets);
    cg_name *name = &job->output.name;
    if (!output && !job->caller_result)
        cg_fail(job->error, "%s needs an output file, or a place for its result", job->what);
    else if (output && hdf5)
        cg_split_output(output, name, job->error);
    else if (output && !cg_format(name->path, sizeof name->path, "%s", output))
        cg_fail(job->error, "the output's name is too long");
    if (!cg_agree(job->team))
        return false;
    job->output.overwrite = job->options.overwrite;
    if (output && job->team->rank == 0)
        cg_may_write(name->path, hdf5 ? name->dataset : NULL, job->options.overwrite, datasets, job->input_count,
                     job->error);
    return cg_agree_with_root(job->team);
}

void cg_result_like_inputs(cg_job *job) {
    for (int i = job->input_count - 1; i >= 0; i--)
        for (int a = 0; job->inputs[i]->dataset && a < cg_axes_of(job->inputs[i]); a++) {
            job->output.coordinates[a].dataset = job->inputs[i]->dataset;
            job->output.coordinates[a].axis = a;
        }
}

void cg_result_attribute(cg_job *job, cg_attribute attribute) {
    if (attribute.text || attribute.integers || attribute.reals)
        job->attributes[job->output.attribute_count++] = attribute;
    job->output.attributes = job->attributes;
}

bool cg_result_open(cg_job *job, const cg_plan *plan) {
    if (!cg_agree(job->team) || job->options.dry_run)
        return false;
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    if (job->options.output) {
        cg_result_attribute(job, (cg_attribute){"units", .text = job->units});
        cg_result_attribute(job, (cg_attribute){"cgdist_order", .text = job->column_major ? "column" : NULL});
        cg_result_attribute(job, (cg_attribute){"cgdist_version", .text = CGDIST_VERSION});
        cg_result_attribute(
            job, (cg_attribute){"cgdist_command", .text = job->options.command ? job->options.command : job->what});
        job->sink = cg_sink_open(job->team, &job->output, job->device->threads);
    } else if ((job->result =
                    cg_array_in_slabs(job->context, &job->output.whole, job->output.type, &plan->partition))) {
        job->result->scalar = job->output.scalar;
        job->result->column_major = job->column_major;
        job->result->units = job->units ? cg_strdup(job->error, job->units) : NULL;
    }
    cg_job_phase(job, before);
    return cg_agree(job->team);
}

void cg_result_put(cg_job *job, const cg_box *tile, const void *data) {
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    if (job->sink)
        cg_sink_put(job->sink, tile, data);
    else if (cg_ok(job->error))
        cg_box_copy(tile, job->result->slabs.data, &job->result->slabs.frame, data, tile, cg_size_of(job->output.type));
    cg_job_phase(job, before);
}

void cg_result_wait(cg_job *job) {
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    if (job->sink)
        cg_sink_wait(job->sink);
    cg_job_phase(job, before);
}

const cgdist_array *cg_result_finish(cg_job *job) {
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    if (job->sink && cg_sink_finish(job->sink, NULL, 0)) {
        /* Only rank 0 reads it back, and only rank 0 need be able to see it. */
        cg_dataset *written = job->team->rank == 0 ? cg_dataset_open_in(cg_sink_path(job->sink),
                                                                        job->output.name.dataset, true, job->error)
                                                   : cg_calloc(job->error, 1, sizeof *written);
        job->result = cg_array_of_dataset(job->context, written);
    }
    cg_job_phase(job, before);
    return cg_agree(job->team) ? job->result : NULL;
}

typedef struct {
    const cgdist_array *from;
    cgdist_dtype type;
} copying;

static void expect_copy(void *user, const cg_box *window, void *expected) {
    const copying *c = user;
    cg_array_read_on_root(c->from, window, c->type, expected);
}

void cg_result_copy(cg_job *job, const cgdist_array *from, int64_t memory) {
    const cgdist_dtype type = job->output.type;
    const int64_t bytes = 2 * cg_size_of(type) + (type == from->type ? 0 : 8);
    cg_plan plan;
    if (memory == 0) {
        plan = cg_plan_stream(job, &from->whole, bytes);
    } else {
        int64_t tile[CGDIST_MAX_AXES];
        cg_tile_shape(&from->whole, NULL, memory / (bytes + cg_result_bytes(job)), tile);
        plan = cg_plan_with(job, &from->whole, tile);
    }
    if (!cg_result_open(job, &plan))
        return;
    void *buffers[2];
    for (int i = 0; i < 2; i++)
        buffers[i] = cg_job_pinned(job, plan.tile_size * cg_size_of(type));
    cg_job_phase(job, from->slabs.on_device ? CG_WRITE : CG_READ);
    for (int64_t step = 0;
         cg_job_step(job, from->slabs.on_device ? -1 : (double)step / (double)plan.steps) && step < plan.steps;
         step++) {
        const cg_box tile = cg_tile_at(&plan.tiling, step);
        cg_array_read(from, &tile, type, buffers[step % 2]);
        cg_result_put(job, &tile, buffers[step % 2]);
    }
    cg_verify(job, &(cg_verification){.actual = cg_result_finish(job),
                                      .partition = &plan.partition,
                                      .window_size = cg_max(plan.tile_size / 2, 1),
                                      .sample_size = 16 * CG_KIB,
                                      .expect = expect_copy,
                                      .user = &(copying){from, type}});
}

cgdist_status cgdist_copy(const cgdist_array *a, const cgdist_options *options, cgdist_array **result) {
    cg_job job;
    if (cg_job_begin(&job, "copy", a, options, result) && cg_job_settle_order(&job) && cg_result_allowed(&job, true)) {
        cg_job_describe(&job, &a->whole, a->scalar, cg_job_type(&job, a->type));
        cg_result_like_inputs(&job);
        job.units = a->units;
        cg_choose_check(&job, 4 * (double)cg_box_size(&a->whole));
        cg_result_copy(&job, a, 0);
    }
    return cg_job_end(&job);
}

void cg_result_deliver(cg_job *job) {
    cgdist_array *result = job->result;
    job->result = NULL;
    if (job->sink) {
        cg_job_phase(job, CG_WRITE);
        cgdist_free(result);
        result = NULL;
        const cg_name *name = &job->output.name;
        if (cg_sink_commit(job->sink) && job->caller_result)
            result =
                cg_array_of_dataset(job->context, cg_dataset_open_in(name->path, name->dataset, false, job->error));
        cg_sink_close(job->sink);
        job->sink = NULL;
    }
    if (cg_agree(job->team) && job->caller_result)
        *job->caller_result = result;
    else
        cgdist_free(result);
}
