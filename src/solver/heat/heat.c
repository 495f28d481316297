/* cgdist_heat: one solver, stepped through time, with its snapshots and checkpoints. */
#include "solver/check.h"
#include "solver/heat/snapshots.h"
#include "solver/heat/stepper.h"
#include "solver/spacing.h"
#include "stream/verify.h"

enum { CHECKPOINT_FORMAT = 3 };

typedef struct {
    const cg_description *d;
    cg_result *result; /* NULL where none is wanted */
    cg_solver solver;
    cg_stepper stepper;
    cg_snapshots snapshots;
    cg_replica replica;
    cg_ending_attributes ending;
    double save_at; /* by this rank's clock */
    /* The first solve that did not converge, and whether the checkpoint is that of the state before it. */
    cg_stopping failed;
    int64_t failed_step;
    bool failure_saved;
} run;

static bool has_snapshots(const run *r) {
    return r->result && r->d->heat.every > 0;
}

static int64_t snapshots_after(void *user, int64_t solves) {
    const run *r = user;
    return has_snapshots(r) ? cg_steps_after(solves) / r->d->heat.every + 1 : 0;
}

static void fetch_snapshot(void *user, int64_t index) {
    run *r = user;
    cg_spool_fetch(&r->snapshots.spool, r->solver.system.spare, index);
}

static void restore_snapshot(void *user) {
    run *r = user;
    cg_snapshots_take(&r->snapshots, r->solver.system.spare);
}

static cg_saved_state state_of(run *r, void **u) {
    cg_stepper *s = &r->stepper;
    return (cg_saved_state){CHECKPOINT_FORMAT,
                            2,
                            {{u, CGDIST_F64}, {&r->solver.system.past, CGDIST_F64}},
                            {&s->solves, &s->iterations},
                            {&s->first_norm},
                            {snapshots_after, fetch_snapshot, restore_snapshot, r}};
}

/* Each checkpoint holds all the snapshots, so the next one waits at least as long as this one took. */
static bool save(run *r, void **u) {
    cg_job *job = r->d->job;
    const double start = cg_now();
    const int problem = (int)cg_combined(job->team, CG_MOST, r->snapshots.spool.problem);
    if (problem)
        cg_say(job->context, CGDIST_WARNING,
               "no checkpoint was saved, and the run goes on: cannot keep the snapshots beside %s: %s",
               r->d->options.checkpoint, strerror(problem));
    const cg_saved_state state = state_of(r, u);
    const bool saved = !problem && cg_checkpoint_save(&r->solver.system, &state);
    const double end = cg_now();
    r->save_at = end + fmax(r->d->options.checkpoint_every, has_snapshots(r) ? end - start : 0);
    return saved;
}

static bool start(run *r) {
    cg_system *sys = &r->solver.system;
    cg_job *job = sys->job;
    cg_choose_check(job, 100 * (double)(r->d->heat.steps + 1) * (double)cg_box_size(&r->d->first_guess->whole));
    if (!cg_stepper_create(&r->stepper, &r->solver))
        return false;
    if (has_snapshots(r)) {
        r->result->dataset.late_attributes = r->ending.list;
        r->result->dataset.late_count = CG_COUNT(r->ending.list);
        if (!cg_snapshots_open(&r->snapshots, sys, r->result))
            return false;
    }
    const cg_saved_state state = state_of(r, &sys->u);
    cg_checkpoint_load(sys, &state);
    cg_fill_halos(&sys->domain, sys->past, sizeof(double), sys->domain.depth);
    job->report->solver.resumed_from = cg_steps_after(r->stepper.solves);
    if (!cg_agree(job->team))
        return false;
    if (has_snapshots(r) && r->snapshots.taken == 0)
        cg_snapshots_take(&r->snapshots, sys->u);
    r->replica = cg_check_start_steps(sys, r->stepper.solves);
    r->save_at = cg_now() + r->d->options.checkpoint_every;
    return cg_agree(job->team);
}

/* The run goes on, so that the result has its shape. The checkpoint stays behind, where another run can do better. */
static void note_failure(run *r) {
    r->failed = r->solver.stop;
    r->failed_step = cg_max(r->stepper.solves, 1);
    if (r->failed_step < r->d->heat.steps)
        cg_say(r->d->job->context, CGDIST_WARNING, "step %lld has not converged; the run goes on, and will be marked",
               (long long)r->failed_step);
    r->failure_saved = r->d->options.checkpoint && save(r, &r->solver.system.earlier);
}

/* Between two steps. Gives whether to go on. */
static bool attend(run *r, int64_t step) {
    cg_job *job = r->d->job;
    if (r->d->options.checkpoint && job->team->rank == 0 && cg_now() >= r->save_at)
        job->request = (int)cg_max(job->request, CG_SAVE);
    if (!cg_job_step(job, (double)step / (double)r->d->heat.steps))
        return false;
    const int request = job->request;
    job->request = CG_GO_ON;
    const bool saved = request != CG_GO_ON && (r->failed_step ? r->failure_saved : save(r, &r->solver.system.u));
    if (!saved || request != CG_SAVE_AND_STOP)
        return cg_agree(job->team);
    job->report->solver.stop_reason = "signal";
    cg_fail_as(&job->outcome, CGDIST_CHECKPOINTED,
               "stopped at step %lld and saved to %s; run the same command again to go on",
               (long long)(r->failed_step ? r->failed_step - 1 : step), r->d->options.checkpoint);
    return false;
}

static void report_progress(const run *r, int64_t step) {
    cgdist_report *report = r->d->job->report;
    const cg_stopping *stop = r->failed_step ? &r->failed : &r->solver.stop;
    report->heat.steps = step;
    report->heat.time = (double)step * r->d->heat.dt;
    report->solver.iterations = r->stepper.iterations + r->solver.stop.iteration;
    report->solver.residual = cg_relative(stop, stop->norm);
}

/* Gives whether the last step was done. Its `past` is left in place, for the flows. */
static bool take_steps(run *r) {
    const cg_system *sys = &r->solver.system;
    const cgdist_heat_options *heat = &r->d->heat;
    for (;;) {
        const int64_t step = r->stepper.solves;
        const bool last = step == heat->steps;
        if (!cg_stepper_solve(&r->stepper, last || sys->job->report->check == CGDIST_CHECK_FULL))
            return false;
        cg_check_step(sys, &r->solver.stop, &r->replica, step);
        if (r->solver.stop.ending != CG_BY_RTOL && !r->failed_step)
            note_failure(r);
        report_progress(r, step);
        if (has_snapshots(r) && step > 0 && (last || step % heat->every == 0))
            cg_snapshots_take(&r->snapshots, sys->u);
        if (last || !cg_agree(sys->job->team))
            return cg_agree(sys->job->team);
        cg_stepper_advance(&r->stepper);
        if (step > 0 && !attend(r, step))
            return false;
    }
}

static void explain_failure(const run *r) {
    cg_job *job = r->d->job;
    const bool stalled = r->failed.ending == CG_BY_PRECISION;
    job->report->solver.stop_reason = stalled ? "precision" : "max-iter";
    cg_fail_as(&job->outcome, CGDIST_NOT_CONVERGED,
               "heat on %s has not converged at step %lld: the residual is %.3g after %lld iterations, and --rtol is "
               "%g%s; %s",
               r->d->first_guess->name, (long long)r->failed_step, job->report->solver.residual,
               (long long)r->failed.iteration, r->d->options.rtol,
               job->report->solver.residual <= r->d->options.rtol ? ", which the flows do not meet" : "",
               stalled ? "the solver has stalled, so use a shorter --dt or a larger --rtol" : "raise --max-iter");
}

static bool conclude(run *r, cg_flux_output *flux) {
    cg_system *sys = &r->solver.system;
    cgdist_report *report = sys->job->report;
    report->solver.converged = !r->failed_step;
    report->solver.stop_reason = "rtol";
    if (r->failed_step)
        explain_failure(r);
    cg_stopping_report_flows(&r->solver.stop);
    const cgdist_check check = report->check;
    if (check != CGDIST_CHECK_OFF) { /* the inputs are read again, and may have changed by now */
        sys->job->options.check = check;
        cg_choose_check(sys->job, 0);
    }
    cg_check_last_step(sys, &r->solver.stop, &r->replica);
    cg_flux_output_write(flux, sys);
    return cg_agree(sys->job->team);
}

static void go(run *r, cg_flux_output *flux, int64_t *fingerprint) {
    cg_note_spacing(r->d);
    if (cg_solver_create(&r->solver, r->d) && start(r) && take_steps(r) && conclude(r, flux)) {
        *fingerprint = cg_checkpoint_fingerprint(&r->solver.system);
        cg_describe_ending(&r->ending, r->d->job->report);
        if (has_snapshots(r))
            cg_snapshots_finish(&r->snapshots);
        else if (r->result)
            cg_solver_write(&r->solver, r->result);
    }
    if (r->result)
        cg_result_wait(r->result);
    if (r->result && r->d->job->outcome.status == CGDIST_CHECKPOINTED)
        cg_result_abandon(r->result);
    cg_spool_close(&r->snapshots.spool);
    cg_solver_destroy(&r->solver);
}

cgdist_status cgdist_heat(const cgdist_array *u, const cgdist_heat_options *heat, const cgdist_solver_options *solver,
                          const cgdist_options *options, cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    cg_flux_output flux = {0};
    cg_description d;
    const bool described =
        cg_job_begin(&job, "heat", u->context, options) && cg_describe_heat(&d, &job, u, heat, solver);
    run r = {&d, job.options.output || array ? &result : NULL};
    int64_t fingerprint = 0;
    if (described && cg_solver_outputs_allowed(&d, &result, &flux, has_snapshots(&r) ? cg_snapshots_describe : NULL))
        go(&r, &flux, &fingerprint);
    return cg_solver_end(described ? &d : NULL, &result, &flux, fingerprint);
}
