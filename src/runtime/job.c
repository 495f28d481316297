#include "runtime/job.h"

bool cg_job_begin(cg_job *job, const char *what, cgdist_context *c, const cgdist_options *options) {
    *job = (cg_job){.context = c,
                    .team = &c->team,
                    .device = &c->device,
                    .error = &c->error,
                    .report = &c->report,
                    .what = what,
                    .scratch = {c->pool},
                    .kept = {&c->error},
                    .watch = {&c->team},
                    .timers = cg_timers_start()};
    assert(c->usable);
    cg_pool_reset_peaks(c->pool);
    cg_enter(c);
    c->device.backend->drain(&c->device); /* what the main stream was told to wait for, the other must too */
    c->report =
        (cgdist_report){.device = c->gpu ? "gpu" : "cpu", .transport = c->transport->name, .check = CGDIST_CHECK_OFF};
    c->team.exchange_seconds = 0;
    memset(c->device.launches, 0, sizeof c->device.launches);
    const cgdist_options *o = &job->options;
    if (cg_take_options(&job->options, sizeof job->options, options, job->error) &&
        ((unsigned)o->dtype > CGDIST_I64 || (unsigned)o->check > CGDIST_CHECK_OFF ||
         (unsigned)o->order > CGDIST_ORDER_COLUMN || (unsigned)o->align > CGDIST_ALIGN_POSITION ||
         (unsigned)o->compress > 9))
        cg_fail(job->error,
                "%s: the options have an unknown dtype, check, order or alignment, or a compression level beyond 9",
                what);
    if (*c->idle_cores)
        cg_say(c, CGDIST_WARNING, "%s", c->idle_cores);
    c->idle_cores[0] = '\0';
    return cg_agree(job->team);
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
        config->progress(config->user, job->timers.phase == CG_CHECK ? "check" : job->what, fraction);
    return true;
}

void cg_job_describe(cg_job *job, const cg_box *whole, bool scalar, cgdist_dtype type) {
    job->report->dtype = type;
    job->report->axes = scalar ? 0 : whole->axes;
    memcpy(job->report->shape, whole->count, sizeof whole->count);
}

bool cg_job_inputs_held(cg_job *job) {
    job->inputs_held = true;
    return cg_watch_unchanged(&job->watch);
}

cgdist_status cg_job_conclude(cg_job *job) {
    cg_watch_end(&job->watch);
    cg_store_release(&job->kept);
    assert(!job->scratch.newest);
    job->report->check_passed &= cg_ok(job->error);
    cg_timers_report(&job->timers, job->context, cg_ok(job->error) && !job->options.dry_run);
    if (cg_ok(job->error))
        *job->error = job->outcome;
    cg_unbind(job->device);
    return job->error->status;
}

cgdist_status cg_job_end(cg_job *job) {
    cg_job_phase(job, CG_OTHER);
    cg_job_release(job);
    if (!job->inputs_held)
        cg_job_inputs_held(job);
    cg_agree(job->team);
    return cg_job_conclude(job);
}
