#include "solver/stopping.h"

static const char *const reasons[] = {NULL, "iters", "rtol", "max-iter", "precision", "precision", "signal"};

bool cg_stopping_start(cg_stopping *stop, cg_system *sys, cg_saved_state state) {
    const cgdist_solver_options *o = &sys->description->options;
    state.counters[CG_SAVED_ITERATION] = &stop->iteration;
    state.scalars[CG_SAVED_REFERENCE] = &stop->reference;
    *stop = (cg_stopping){sys, .last = o->iters >= 0 ? o->iters : o->max_iter, .counted = o->iters >= 0, .state = state,
                          .last_saved = cg_now()};
    for (int i = 0; i < CG_SAVED_COUNTERS; i++)
        if (state.counters[i])
            *state.counters[i] = 0;
    for (int i = 0; i < CG_SAVED_SCALARS; i++)
        if (state.scalars[i])
            *state.scalars[i] = 0;
    if (!cg_checkpoint_load(sys, &state))
        stop->reference = cg_reference_norm(sys);
    return cg_agree(sys->job->team) && isfinite(stop->reference);
}

bool cg_stopping_measure(cg_stopping *stop) {
    stop->norm = cg_residual_norm(stop->sys);
    return !isnan(stop->norm);
}

double cg_relative(const cg_stopping *stop, double norm) {
    return norm == 0 ? 0 : norm / stop->reference;
}

bool cg_within_tolerance(const cg_stopping *stop, double norm) {
    return !stop->counted && cg_relative(stop, norm) <= stop->sys->description->options.rtol;
}

void cg_stopping_decide(cg_stopping *stop) {
    if (cg_within_tolerance(stop, stop->norm))
        stop->ending = CG_BY_RTOL;
    else if (stop->iteration >= stop->last)
        stop->ending = stop->counted ? CG_BY_ITERS : CG_BY_MAX_ITER;
}

bool cg_stopping_step(cg_stopping *stop, double norm) {
    cg_job *job = stop->sys->job;
    const cgdist_solver_options *o = &stop->sys->description->options;
    /* Residuals fall about geometrically, so progress towards a tolerance is measured in digits. */
    double fraction = (double)stop->iteration / (double)stop->last;
    if (!stop->counted && o->rtol < 1)
        fraction = fmax(fraction, fmin(log(cg_relative(stop, norm)) / log(o->rtol), 1));
    if (o->checkpoint && job->team->rank == 0 && cg_now() - stop->last_saved >= o->checkpoint_every)
        job->request = (int)cg_max(job->request, CG_SAVE);
    if (!cg_job_step(job, fraction))
        return false;
    if (job->request != CG_GO_ON) {
        cg_checkpoint_save(stop->sys, &stop->state);
        stop->last_saved = cg_now();
    }
    if (job->request == CG_SAVE_AND_STOP)
        stop->ending = CG_BY_SIGNAL;
    job->request = CG_GO_ON;
    return stop->ending == CG_RUNNING;
}

static void explain_ending(const cg_stopping *stop) {
    const cg_description *d = stop->sys->description;
    cg_job *job = d->job;
    const bool may_oscillate = d->method == CGDIST_JACOBI && d->options.omega == 1 && !stop->sys->anchored;
    const char *advice =
        stop->ending == CG_BY_PRECISION
            ? (d->result_type == CGDIST_F32 ? "that is the rounding floor of f32; use --dtype f64 or a larger --rtol"
                                            : "that is the rounding floor; use a larger --rtol")
        : !cg_is_sweeps(d->method) ? "raise --max-iter"
        : d->method == CGDIST_JACOBI && (stop->ending == CG_BY_STALL || may_oscillate)
            ? "Jacobi stalls on periodic grids and closed pores; --omega 0.8 or cgdist solve helps"
        : stop->ending == CG_BY_STALL ? "the sweeps have stalled; use cgdist solve"
                                      : "raise --max-iter, or use cgdist solve, which is far faster";
    if (stop->ending == CG_BY_SIGNAL)
        cg_fail_as(&job->outcome, CGDIST_CHECKPOINTED,
                   "stopped at iteration %lld and saved to %s; run the same command again to go on",
                   (long long)stop->iteration, d->options.checkpoint);
    else if (stop->ending > CG_BY_RTOL)
        cg_fail_as(&job->outcome, CGDIST_NOT_CONVERGED,
                   "%s on %s has not converged: the residual is %.3g after %lld iterations, and --rtol is %g; %s",
                   job->what, d->first_guess->name, job->report->solver.residual, (long long)stop->iteration,
                   d->options.rtol, advice);
}

void cg_stopping_report(cg_stopping *stop) {
    const cg_description *d = stop->sys->description;
    cgdist_report *r = d->job->report;
    r->solver.iterations = stop->iteration;
    r->solver.residual = cg_relative(stop, stop->norm);
    r->solver.converged = r->solver.residual <= d->options.rtol;
    if (stop->ending == CG_BY_RTOL && !r->solver.converged)
        stop->ending = CG_BY_PRECISION; /* rounding the result undid it */
    r->solver.stop_reason = reasons[stop->ending];
    explain_ending(stop);
}
