#include "ops/job.h"
#include "ops/result.h"

#include <stdlib.h>

static const char *const phase_names[CG_PHASES] = {"read", "compute", "exchange", "write", "check", "other"};

void cgdist_options_init(cgdist_options *options, size_t size) {
    cg_give_defaults(options, size, &(cgdist_options){0}, sizeof *options);
}

bool cg_job_add_input(cg_job *job, const cgdist_array *input, bool may_be_number) {
    if (!input)
        return cg_ok(job->error);
    job->inputs[job->input_count++] = input;
    if (input->context != job->context)
        return cg_fail(job->error, "%s: the arrays belong to different contexts", job->what);
    if (input->origin == CG_NUMBER && !may_be_number)
        return cg_fail(job->error, "%s needs an array where it was given a number", job->what);
    return cg_ok(job->error);
}

bool cg_job_begin(cg_job *job, const char *what, const cgdist_array *a, const cgdist_options *options,
                  cgdist_array **result) {
    cgdist_context *c = a->context;
    *job = (cg_job){.context = c,
                    .team = &c->team,
                    .device = &c->device,
                    .error = &c->error,
                    .report = &c->report,
                    .what = what,
                    .phase = CG_OTHER,
                    .caller_result = result};
    job->started = job->phase_started = cg_now();
    if (result)
        *result = NULL;
    cg_enter(c);
    c->report = (cgdist_report){.device = c->gpu ? "gpu" : "cpu", .transport = c->transport, .check = CGDIST_CHECK_OFF};
    c->team.exchange_seconds = 0;
    memset(c->device.launches, 0, sizeof c->device.launches);
    const cgdist_options *o = &job->options;
    if (cg_take_options(&job->options, sizeof job->options, options, job->error) &&
        ((unsigned)o->dtype > CGDIST_I64 || (unsigned)o->check > CGDIST_CHECK_OFF ||
         (unsigned)o->order > CGDIST_ORDER_COLUMN || (unsigned)o->compress > 9))
        cg_fail(job->error, "%s: the options have an unknown dtype, check or order, or a compression level beyond 9",
                what);
    if (*c->idle_cores)
        cg_say(c, CGDIST_WARNING, "%s", c->idle_cores);
    c->idle_cores[0] = '\0';
    cg_job_add_input(job, a, false);
    return cg_agree(job->team);
}

cg_phase cg_job_phase(cg_job *job, cg_phase phase) {
    const cg_phase before = job->phase;
    const double now = cg_now();
    job->seconds[before] += now - job->phase_started;
    job->phase_started = now;
    job->phase = phase;
    if (job->device->backend->range)
        job->device->backend->range(job->device, phase == CG_OTHER ? NULL : phase_names[phase]);
    return before;
}

bool cg_job_step(cg_job *job, double fraction) {
    const cgdist_config *config = &job->context->config;
    cgdist_request asked = config->poll ? config->poll(config->user) : CGDIST_CONTINUE;
    job->request = (int)cg_max(job->request, asked == CGDIST_CANCEL       ? CG_STOP
                                             : asked == CGDIST_CHECKPOINT ? CG_SAVE_AND_STOP
                                                                          : CG_GO_ON);
    if (!cg_agree_on(job->team, &job->request))
        return false;
    if (job->request == CG_STOP)
        return cg_fail(job->error, "%s was cancelled", job->what);
    if (job->request == CG_SAVE_AND_STOP && !job->can_checkpoint) {
        cg_say(job->context, CGDIST_WARNING,
               "a checkpoint was asked for (SIGUSR1), but this run has no --checkpoint, so it goes on");
        job->request = CG_GO_ON;
    }
    if (job->team->rank == 0 && config->progress && fraction >= 0)
        config->progress(config->user, job->phase == CG_CHECK ? "check" : job->what, fraction);
    return true;
}

struct cg_allocation {
    struct cg_allocation *next;
    void *memory;
    int space; /* a cg_space, or -1 for the heap */
};

static void *allocate(cg_job *job, int space, int64_t bytes) {
    struct cg_allocation *entry = cg_ok(job->error) ? cg_calloc(job->error, 1, sizeof *entry) : NULL;
    if (!entry)
        return NULL;
    void *memory = space < 0 ? cg_calloc(job->error, bytes, 1)
                             : job->device->backend->allocate(job->device, (cg_space)space, cg_max(bytes, 1));
    *entry = (struct cg_allocation){job->allocations, memory, space};
    job->allocations = entry;
    return memory;
}

void *cg_job_device(cg_job *job, int64_t bytes) {
    return allocate(job, CG_ON_DEVICE, bytes);
}
void *cg_job_pinned(cg_job *job, int64_t bytes) {
    return allocate(job, CG_PINNED, bytes);
}
void *cg_job_host(cg_job *job, int64_t bytes) {
    return allocate(job, -1, bytes);
}

cg_mirror cg_job_mirror(cg_job *job, int64_t bytes) {
    void *host = cg_job_pinned(job, bytes);
    return (cg_mirror){host, cg_mirror_copies(job) == 1 ? host : cg_job_device(job, bytes)};
}

void cg_job_release(cg_job *job) {
    cg_job_release_to(job, NULL);
}

void cg_job_release_to(cg_job *job, const struct cg_allocation *mark) {
    if (job->sink)
        cg_sink_wait(job->sink);
    job->device->backend->drain(job->device);
    while (job->allocations && job->allocations != mark) {
        struct cg_allocation *entry = job->allocations;
        job->allocations = entry->next;
        if (entry->space < 0)
            free(entry->memory);
        else if (entry->memory)
            job->device->backend->release(job->device, (cg_space)entry->space, entry->memory);
        free(entry);
    }
}

void cg_job_datasets(const cg_job *job, const cg_dataset *datasets[CG_MOST_INPUTS]) {
    for (int i = 0; i < job->input_count; i++)
        datasets[i] = job->inputs[i]->dataset;
}

bool cg_job_same_shapes(cg_job *job) {
    const cgdist_array *first = job->inputs[0];
    for (int i = 1; i < job->input_count; i++) {
        const cgdist_array *other = job->inputs[i];
        if (other->origin != CG_NUMBER && !cg_box_same_shape(&first->whole, &other->whole))
            return cg_fail(job->error, "%s needs equal shapes, but %s is %s and %s is %s", job->what, first->name,
                           cg_shape_of(first).text, other->name, cg_shape_of(other).text);
    }
    return true;
}

bool cg_job_settle_order(cg_job *job) {
    const cgdist_array *by_order[2] = {NULL, NULL};
    for (int i = 0; i < job->input_count; i++)
        if (job->inputs[i]->origin != CG_NUMBER)
            by_order[job->inputs[i]->column_major] = job->inputs[i];
    job->column_major = job->options.order == CGDIST_ORDER_COLUMN || !by_order[0];
    return !by_order[0] || !by_order[1] || job->options.order != CGDIST_ORDER_UNSET ||
           cg_fail(job->error,
                   "%s is column-major (MATLAB or Julia) and %s is not, so one may be the other's transpose; "
                   "give --order row or --order column to take both as they are stored",
                   by_order[1]->name, by_order[0]->name);
}

void cg_job_describe(cg_job *job, const cg_box *whole, bool scalar, cgdist_dtype type) {
    job->output.whole = *whole;
    job->output.scalar = scalar;
    job->output.type = job->report->dtype = type;
    job->report->axes = scalar ? 0 : whole->axes;
    memcpy(job->report->shape, whole->count, sizeof whole->count);
}

static void report_times(cg_job *job) {
    cg_job_phase(job, CG_OTHER);
    double least[CG_PHASES], *most = job->seconds;
    most[CG_EXCHANGE] = job->team->exchange_seconds;
    most[CG_OTHER] = cg_now() - job->started;
    memcpy(least, most, sizeof least);
    cg_combine_reals(job->team, CG_LEAST, least, CG_PHASES);
    cg_combine_reals(job->team, CG_MOST, most, CG_PHASES);
    _Static_assert(sizeof job->report->seconds == sizeof job->seconds, "the report has a member for each phase");
    memcpy(&job->report->seconds, most, sizeof job->seconds);
    if (!cg_ok(job->error) || job->options.dry_run)
        return;
    for (int i = 0; i < CG_LAUNCH_NOTES && job->device->launches[i].kernel; i++)
        cg_say(job->context, CGDIST_DETAIL, "launch of %s: %s", job->device->launches[i].kernel,
               job->device->launches[i].shape);
    cg_say(job->context, CGDIST_DETAIL, "%-9s %10s %10s  (seconds, over ranks)", "phase", "least", "most");
    for (int p = 0; p < CG_PHASES; p++)
        cg_say(job->context, CGDIST_DETAIL, "%-9s %10.4f %10.4f", p == CG_OTHER ? "total" : phase_names[p], least[p],
               most[p]);
}

cgdist_status cg_job_end(cg_job *job) {
    cg_job_phase(job, CG_OTHER);
    cg_job_release(job);
    cg_result_deliver(job);
    job->report->check_passed &= cg_ok(job->error);
    report_times(job);
    if (cg_ok(job->error))
        *job->error = job->outcome;
    return job->error->status;
}
