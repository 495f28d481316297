/* A solver's run from start to finish. */
#include "ops/copy.h"
#include "solver/problem.h"
#include "stream/verify.h"

static const char *const method_names[] = {"jacobi", "gauss-seidel", "solve"};
static const char *const reasons[] = {NULL, "iters", "rtol", "max-iter", "precision", "precision", "signal"};

static double norm_of(cg_problem *p, cg_task task) {
    const double mean = p->level.type == CGDIST_F32 ? (float)p->mean_fixed : p->mean_fixed;
    return cg_norm_on_level(&p->level, (cg_cells_args){task, .u = p->sweeper.u, .source = p->sweeper.source,
                                                       .constant = p->sweeper.constant, .factor = mean});
}

double cg_true_norm(cg_problem *p) {
    p->norm = norm_of(p, CG_NORM);
    return p->norm = isfinite(p->norm) ? p->norm : NAN;
}

double cg_relative(const cg_problem *p, double norm) {
    return norm == 0 ? 0 : norm / p->progress.reference;
}

/* The residual of the field whose free cells all hold the mean fixed value; if that is zero, of the first guess. */
static void find_reference(cg_problem *p) {
    const double norm = norm_of(p, CG_FLAT_NORM);
    p->progress.reference = norm == 0 ? cg_true_norm(p) : norm;
}

bool cg_problem_step(cg_problem *p, double norm) {
    cg_job *job = p->job;
    const cgdist_solver_options *o = &p->options;
    /* Residuals fall about geometrically, so progress towards a tolerance is measured in digits. */
    double fraction = (double)p->progress.iteration / (double)(o->iters >= 0 ? o->iters : o->max_iter);
    if (o->iters < 0 && o->rtol < 1)
        fraction = fmax(fraction, fmin(log(cg_relative(p, norm)) / log(o->rtol), 1));
    if (o->checkpoint && job->team->rank == 0 && cg_now() - p->last_saved >= o->checkpoint_every)
        job->request = (int)cg_max(job->request, CG_SAVE);
    if (!cg_job_step(job, fraction))
        return false;
    if (job->request != CG_GO_ON)
        cg_checkpoint_save(p);
    if (job->request == CG_SAVE_AND_STOP)
        p->ending = CG_BY_SIGNAL;
    job->request = CG_GO_ON;
    return p->ending == CG_RUNNING;
}

static void measure_flux(cg_problem *p) {
    const cg_grid *grid = &p->level.op.grid;
    const double unit = (grid->dims == 3 ? p->spacing[1] : 1) * (p->spacing[2] / p->spacing[0]);
    for (int f = 0; f <= CG_FLUX_FIXED; f++) {
        const int axis = f / 2;
        if (f == CG_FLUX_FIXED ? !p->options.fixed : p->axis[axis] < 0)
            continue;
        cg_cells_args args = {
            CG_FLUX,           .begin = {grid->first},      .end = {grid->first + grid->rows, grid->n[1], grid->n[2]},
            .u = p->sweeper.u, .source = p->sweeper.source, .constant = p->sweeper.constant,
            .which = f};
        if (f == CG_FLUX_FIXED) {
            p->job->report->solver.flux_fixed = unit * cg_sum_on_level(&p->level, args);
            continue;
        }
        const int64_t layer = f % 2 ? grid->n[axis] - 1 : 0;
        args.begin[axis] = cg_max(args.begin[axis], layer);
        args.end[axis] = cg_min(args.end[axis], layer + 1);
        p->job->report->solver.flux[grid->dims == 3 ? axis : axis / 2][f % 2] = unit * cg_sum_on_level(&p->level, args);
    }
}

static void explain_ending(const cg_problem *p) {
    cg_job *job = p->job;
    const bool may_oscillate = p->method == CGDIST_JACOBI && p->options.omega == 1 && !p->anchored;
    const char *advice = p->ending == CG_BY_PRECISION
                             ? (p->result->dataset.type == CGDIST_F32
                                    ? "that is the rounding floor of f32; use --dtype f64 or a larger --rtol"
                                    : "that is the rounding floor; use a larger --rtol")
                         : p->method == CGDIST_MULTIGRID_CG ? "raise --max-iter"
                         : p->method == CGDIST_JACOBI && (p->ending == CG_BY_STALL || may_oscillate)
                             ? "Jacobi stalls on periodic grids and closed pores; --omega 0.8 or cgdist solve helps"
                         : p->ending == CG_BY_STALL ? "the sweeps have stalled; use cgdist solve"
                                                    : "raise --max-iter, or use cgdist solve, which is far faster";
    if (p->ending == CG_BY_SIGNAL)
        cg_fail_as(&job->outcome, CGDIST_CHECKPOINTED,
                   "stopped at iteration %lld and saved to %s; run the same command again to go on",
                   (long long)p->progress.iteration, p->options.checkpoint);
    else if (p->ending > CG_BY_RTOL)
        cg_fail_as(&job->outcome, CGDIST_NOT_CONVERGED,
                   "%s on %s has not converged: the residual is %.3g after %lld iterations, and --rtol is %g; %s",
                   job->what, p->first_guess->name, job->report->solver.residual, (long long)p->progress.iteration,
                   p->options.rtol, advice);
}

static void report(cg_problem *p) {
    cgdist_report *r = p->job->report;
    r->solver.iterations = p->progress.iteration;
    r->solver.residual = cg_relative(p, p->norm);
    r->solver.converged = r->solver.residual <= p->options.rtol;
    if (p->ending == CG_BY_RTOL && !r->solver.converged)
        p->ending = CG_BY_PRECISION; /* rounding the result undid it */
    r->solver.stop_reason = reasons[p->ending];
    explain_ending(p);
}

/* Gives whether the iteration ended with a finite field, on which all ranks agree. */
static bool still_finite(cg_problem *p) {
    if (cg_agree(p->job->team) && !(isfinite(p->norm) && isfinite(p->progress.reference)))
        cg_report_non_finite(p);
    return cg_agree(p->job->team);
}

static void write_result(cg_problem *p) {
    cg_job *job = p->job;
    const cgdist_report *r = job->report;
    const cg_memory_array field = cg_field_array(p, p->sweeper.u, cg_size_of(p->level.type));
    const int64_t converged = r->solver.converged;
    cg_result_like_inputs(p->result);
    p->result->units = p->first_guess->units;
    cg_result_attribute(p->result, (cg_attribute){"iterations", .integers = &r->solver.iterations});
    cg_result_attribute(p->result, (cg_attribute){"residual", .reals = &r->solver.residual});
    cg_result_attribute(p->result, (cg_attribute){"converged", .integers = &converged});
    cg_result_attribute(p->result, (cg_attribute){"stop_reason", .text = r->solver.stop_reason});
    cg_copy_to_result(p->result, &field.array, p->transfer_bytes);
}

static void run(cg_problem *p) {
    cg_job *job = p->job;
    const bool cg = p->method == CGDIST_MULTIGRID_CG;
    if (!cg_checkpoint_load(p))
        find_reference(p);
    if (!cg_agree(job->team))
        return;
    if (isfinite(p->progress.reference))
        (cg ? cg_run_conjugate_gradients : cg_run_sweeps)(p);
    if (p->ending == CG_BY_SIGNAL && !cg)
        cg_true_norm(p);
    if (!still_finite(p))
        return;
    if (p->ending == CG_BY_SIGNAL) {
        report(p);
        return;
    }
    const double per_cell = cg ? 100 : 100 + (double)p->progress.iteration * (p->level.op.form == CG_PLAIN ? 5 : 50);
    cg_choose_check(job, per_cell * (double)cg_box_size(&p->first_guess->whole));
    cg_check_last_pass(p);
    if (p->ending > CG_BY_RTOL && p->options.checkpoint)
        cg_checkpoint_save(p);
    if (cg_problem_needs_finish(p)) {
        cg_problem_finish(p);
        cg_true_norm(p);
    }
    if (!still_finite(p))
        return;
    measure_flux(p);
    report(p);
    cg_check_solution(p);
    cg_job_phase(job, CG_OTHER);
    if (job->options.output || p->result->caller)
        write_result(p);
}

cgdist_status cgdist_solve(cgdist_method method, const cgdist_array *u, const cgdist_solver_options *solver,
                           const cgdist_options *options, cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    cg_problem p = {&job, &result, method, .first_guess = u};
    CGDIST_INIT(cgdist_solver_options, &p.options);
    if (cg_job_begin_on(&job, (unsigned)method <= CGDIST_MULTIGRID_CG ? method_names[method] : "solve", u, options) &&
        cg_take_options(&p.options, sizeof p.options, solver, job.error) && cg_problem_describe(&p) &&
        ((!job.options.output && !array) || cg_result_allowed(&result)) && cg_checkpoint_allowed(&p) &&
        cg_problem_allocate(&p) && cg_problem_load(&p) && cg_problem_anchor(&p))
        run(&p);
    const cgdist_status status = cg_result_end(&result);
    if (status == CGDIST_OK && !job.options.dry_run)
        cg_checkpoint_remove(&p);
    return status;
}
