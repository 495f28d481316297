#include "solver/stopping.h"
#include "solver/origin.h"

static const char *const reasons[] = {NULL, "iters", "rtol", "max-iter", "precision", "precision", "signal"};

static void reset(cg_stopping *stop, cg_system *sys, cg_saved_state state) {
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
}

void cg_stopping_start_step(cg_stopping *stop, cg_system *sys, cg_saved_state state, cg_goal goal) {
    reset(stop, sys, state);
    stop->reference = goal.reference;
    stop->flux_floor = goal.flux_floor;
}

bool cg_stopping_start(cg_stopping *stop, cg_system *sys, cg_saved_state state) {
    const cgdist_solver_options *o = &sys->description->options;
    reset(stop, sys, state);
    const double reference = cg_reference_norm(sys);
    if (!cg_is_sweeps(sys->description->method) && o->iters != 0) /* a shift rounds the first guess */
        cg_move_origin(sys, cg_best_origin(sys));
    cg_checkpoint_load(sys, &stop->state);
    stop->reference = reference; /* a checkpoint's may count cells that are no longer free */
    return cg_agree(sys->job->team) && isfinite(stop->reference);
}

bool cg_stopping_measure(cg_stopping *stop) {
    stop->flows_known = false;
    stop->norm = cg_residual_norm(stop->sys);
    return !isnan(stop->norm);
}

double cg_relative(const cg_stopping *stop, double norm) {
    return norm == 0 ? 0 : norm / stop->reference;
}

bool cg_within_tolerance(const cg_stopping *stop, double norm) {
    return !stop->counted && cg_relative(stop, norm) <= stop->sys->description->options.rtol;
}

static void know_flows(cg_stopping *stop) {
    if (!stop->flows_known)
        stop->flows = cg_measure_flows(stop->sys);
    stop->flows_known = true;
}

/* The norm weighs each residual by the cell's own conductance, so at a high contrast it is blind to errors that are far
 * above the flow through the poorest conductor. */
static bool flows_converged(cg_stopping *stop) {
    const cg_description *d = stop->sys->description;
    if (!d->flows_must_converge)
        return true;
    know_flows(stop);
    return stop->flows.error <= cg_allowed_flux_error(stop);
}

double cg_allowed_flux_error(const cg_stopping *stop) {
    const double allowed = sqrt(stop->sys->description->options.rtol) * stop->flows.gross;
    return stop->flux_floor > allowed ? stop->flux_floor : allowed;
}

void cg_stopping_decide(cg_stopping *stop) {
    stop->flows_known = false;
    /* A time step takes at least one iteration, or changes that are each within the tolerance would never add up. */
    const bool too_soon = cg_is_heat(stop->sys->description) && stop->iteration == 0 && stop->norm > 0;
    if (!too_soon && cg_within_tolerance(stop, stop->norm) && flows_converged(stop))
        stop->ending = CG_BY_RTOL;
    else if (stop->iteration >= stop->last)
        stop->ending = stop->counted ? CG_BY_ITERS : CG_BY_MAX_ITER;
}

bool cg_stopping_step(cg_stopping *stop, double norm) {
    cg_job *job = stop->sys->job;
    const cgdist_solver_options *o = &stop->sys->description->options;
    if (cg_is_heat(stop->sys->description))
        return cg_job_step(job, -1);
    /* Residuals fall about geometrically, so progress towards a tolerance is measured in digits. */
    double fraction = (double)stop->iteration / (double)stop->last;
    if (!stop->counted && o->rtol < 1) {
        const double flows = stop->flows_known ? 2 * log(stop->flows.error / stop->flows.gross) : -INFINITY;
        fraction = fmax(fraction, fmin(fmax(log(cg_relative(stop, norm)), flows) / log(o->rtol), 1));
    }
    if (o->checkpoint && job->team->rank == 0 && cg_now() - stop->last_saved >= o->checkpoint_every)
        job->request = (int)cg_max(job->request, CG_SAVE);
    if (!cg_job_step(job, fraction))
        return false;
    if (job->request != CG_GO_ON) {
        if (cg_checkpoint_save(stop->sys, &stop->state) && job->request == CG_SAVE_AND_STOP)
            stop->ending = CG_BY_SIGNAL;
        stop->last_saved = cg_now();
    }
    job->request = CG_GO_ON;
    return stop->ending == CG_RUNNING;
}

static const char *advice_for(const cg_stopping *stop, bool only_flows) {
    const cg_description *d = stop->sys->description;
    const bool may_oscillate = d->options.omega == 1 && !stop->sys->anchored;
    if (stop->ending == CG_BY_PRECISION && d->type == CGDIST_F32)
        return "that is the rounding floor of f32; use --dtype f64 or a larger --rtol";
    if (stop->ending == CG_BY_PRECISION && !only_flows)
        return "that is the rounding floor; use a larger --rtol";
    if (stop->ending == CG_BY_PRECISION && !cg_is_sweeps(d->method))
        return "f64 cannot resolve so small a flow beside the best conductor; lower the contrast in k, or accept that "
               "error with a larger --rtol";
    if (!cg_is_sweeps(d->method))
        return "raise --max-iter";
    if (only_flows)
        return stop->ending == CG_BY_MAX_ITER
                   ? "sweeps are slow at a high contrast in k; use cgdist solve, or raise --max-iter"
                   : "the sweeps have stalled; use cgdist solve";
    if (d->method == CGDIST_JACOBI && (stop->ending == CG_BY_STALL || may_oscillate))
        return "Jacobi stalls on periodic grids and closed pores; --omega 0.8 or cgdist solve helps";
    return stop->ending == CG_BY_STALL ? "the sweeps have stalled; use cgdist solve"
                                       : "raise --max-iter, or use cgdist solve, which is far faster";
}

static void explain_ending(const cg_stopping *stop) {
    const cg_description *d = stop->sys->description;
    cg_job *job = d->job;
    const double residual = job->report->solver.residual;
    if (stop->ending == CG_BY_SIGNAL)
        cg_fail_as(&job->outcome, CGDIST_CHECKPOINTED,
                   "stopped at iteration %lld and saved to %s; run the same command again to go on",
                   (long long)stop->iteration, d->options.checkpoint);
    else if (stop->ending > CG_BY_RTOL && residual <= d->options.rtol)
        cg_fail_as(&job->outcome, CGDIST_NOT_CONVERGED,
                   "%s on %s has not converged: the residual is within --rtol after %lld iterations, but the flows may "
                   "be off by %.3g, and --rtol %g allows %.3g in a gross flow of %.3g; %s",
                   job->what, d->first_guess->name, (long long)stop->iteration, stop->flows.error, d->options.rtol,
                   cg_allowed_flux_error(stop), stop->flows.gross, advice_for(stop, true));
    else if (stop->ending > CG_BY_RTOL)
        cg_fail_as(&job->outcome, CGDIST_NOT_CONVERGED,
                   "%s on %s has not converged: the residual is %.3g after %lld iterations, and --rtol is %g; %s",
                   job->what, d->first_guess->name, residual, (long long)stop->iteration, d->options.rtol,
                   advice_for(stop, false));
}

void cg_stopping_report_flows(cg_stopping *stop) {
    const cg_description *d = stop->sys->description;
    cgdist_report *r = d->job->report;
    know_flows(stop);
    for (int axis = 0; axis < r->solver.dims; axis++)
        memcpy(r->solver.flux[axis], stop->flows.through[r->solver.dims == 3 ? axis : 2 * axis],
               sizeof *r->solver.flux);
    r->solver.flux_fixed = stop->flows.fixed;
    r->flux_error = stop->flows.error;
    cg_electrodes_report(&stop->sys->electrodes, &stop->sys->domain, stop->sys->u, stop->sys->spare, cg_flow_unit(d));
}

void cg_stopping_report(cg_stopping *stop) {
    const cg_description *d = stop->sys->description;
    cgdist_report *r = d->job->report;
    if (stop->ending == CG_BY_SIGNAL)
        stop->flows_known = false;
    else
        cg_stopping_report_flows(stop);
    r->solver.iterations = stop->iteration;
    r->solver.residual = cg_relative(stop, stop->norm);
    r->solver.converged = r->solver.residual <= d->options.rtol && flows_converged(stop);
    if (stop->ending == CG_BY_RTOL && !r->solver.converged)
        stop->ending = CG_BY_PRECISION; /* removing a mean undid it */
    r->solver.stop_reason = reasons[stop->ending];
    explain_ending(stop);
}
