#include "solver/solver.h"
#include "ops/copy.h"
#include "solver/anchor.h"
#include "solver/check.h"
#include "solver/electrodes.h"
#include "solver/load.h"
#include "solver/memory.h"
#include "solver/multigrid_cg.h"
#include "solver/origin.h"
#include "solver/sweeps.h"
#include "solver/transform/transform.h"
#include "stream/verify.h"

bool cg_solver_create(cg_solver *solver, const cg_description *d) {
    cg_job *job = d->job;
    const cg_method *method = cg_is_sweeps(d->method)         ? &cg_sweeps_method
                              : d->method == CGDIST_TRANSFORM ? &cg_transform_method
                                                              : &cg_multigrid_method;
    *solver = (cg_solver){{job, d, {job, d->op, d->type}}, .method = method, .mark = cg_job_mark(job)};
    solver->self = cg_job_host(job, (int64_t)method->size);
    cg_system *sys = &solver->system;
    if (!cg_system_allocate(sys, method, solver->self) || !cg_system_load(sys) || !cg_job_inputs_held(job) ||
        !cg_check_electrodes(sys) || !(cg_is_heat(d) || cg_system_anchor(sys)))
        return false;
    if (method->create)
        method->create(solver->self, sys);
    return cg_agree(job->team);
}

bool cg_solver_is_finite(const cg_solver *solver) {
    cg_team *team = solver->system.job->team;
    if (cg_agree(team) && !(isfinite(solver->stop.norm) && isfinite(solver->stop.reference)))
        cg_report_non_finite(&solver->system, solver->stop.iteration);
    return cg_agree(team);
}

bool cg_solver_solve(cg_solver *solver) {
    cg_system *sys = &solver->system;
    cg_job_phase(sys->job, CG_COMPUTE);
    sys->last_pass.sweeps = 0;
    if (cg_stopping_start(&solver->stop, sys, solver->method->state(solver->self, sys)))
        solver->method->iterate(solver->self, sys, &solver->stop);
    const bool ended = cg_solver_is_finite(solver);
    assert(!ended || solver->stop.ending != CG_RUNNING);
    return ended;
}

bool cg_solver_step(cg_solver *solver, cg_goal goal) {
    cg_system *sys = &solver->system;
    cg_stopping_start_step(&solver->stop, sys, solver->method->state(solver->self, sys), goal);
    solver->method->iterate(solver->self, sys, &solver->stop);
    return cg_solver_is_finite(solver);
}

static void choose_check(const cg_solver *solver) {
    const cg_description *d = solver->system.description;
    const double sweeps = solver->method->repeatable ? (double)solver->stop.iteration : 0;
    cg_choose_check(d->job,
                    (100 + sweeps * (d->op.form == CG_PLAIN ? 5 : 50)) * (double)cg_box_size(&d->first_guess->whole));
}

/* Sweeps are judged by the field that they hand over. */
static void conclude_sweeps(cg_solver *solver) {
    if (cg_system_settle(&solver->system))
        cg_stopping_measure(&solver->stop);
    if (!cg_solver_is_finite(solver))
        return;
    cg_stopping_report(&solver->stop);
    cg_check_sweeps(&solver->system, &solver->stop);
    cg_flux_output_write(solver->flux, &solver->system);
}

/* Any other method is judged by its iterate, before that is shifted back and rounded. */
static void conclude_iterate(cg_solver *solver) {
    cg_system *sys = &solver->system;
    const double origin = sys->origin;
    cg_stopping_report(&solver->stop);
    const double *iterate = cg_check_iterate(sys);
    cg_flux_output_write(solver->flux, sys);
    cg_move_origin(sys, 0);
    const bool changed = cg_system_settle(sys) || origin != 0;
    if (changed && isnan(cg_norm(&sys->domain, sys->u)))
        solver->stop.norm = NAN;
    if (cg_solver_is_finite(solver))
        cg_check_result(sys, &solver->stop, iterate, origin);
}

bool cg_solver_conclude(cg_solver *solver) {
    cg_system *sys = &solver->system;
    cg_stopping *stop = &solver->stop;
    if (stop->ending == CG_BY_SIGNAL) {
        cg_stopping_report(stop);
        return false;
    }
    choose_check(solver);
    cg_check_last_pass(sys);
    if (stop->ending > CG_BY_RTOL && sys->description->options.checkpoint)
        cg_checkpoint_save(sys, &stop->state);
    const cg_mark mark = cg_job_mark(sys->job);
    (solver->method->repeatable ? conclude_sweeps : conclude_iterate)(solver);
    cg_job_release_to(sys->job, mark);
    return cg_agree(sys->job->team);
}

void cg_describe_ending(cg_ending_attributes *e, const cgdist_report *r) {
    *e = (cg_ending_attributes){{{"iterations", .integers = &r->solver.iterations},
                                 {"residual", .reals = &r->solver.residual},
                                 {"flux_error", .reals = &r->flux_error},
                                 {"converged", .integers = &e->converged},
                                 {"stop_reason", .text = r->solver.stop_reason}},
                                r->solver.converged};
}

void cg_solver_write(const cg_solver *solver, cg_result *result) {
    const cg_system *sys = &solver->system;
    cg_job_phase(sys->job, CG_OTHER);
    const cg_memory_array field = cg_field_array(sys, sys->u, cg_size_of(sys->domain.type));
    cg_ending_attributes ending;
    cg_describe_ending(&ending, sys->job->report);
    cg_result_like_inputs(result);
    cg_result_inherit(result, sys->description->first_guess, CG_SAME_UNITS);
    for (int i = 0; i < CG_COUNT(ending.list); i++)
        cg_result_attribute(result, ending.list[i]);
    cg_copy_to_result(result, &field.array, sys->transfer_bytes);
}

void cg_solver_destroy(cg_solver *solver) {
    cg_job_phase(solver->system.job, CG_OTHER);
    if (solver->self && solver->method->destroy)
        solver->method->destroy(solver->self);
    cg_job_release_to(solver->system.job, solver->mark);
}

bool cg_solver_outputs_allowed(const cg_description *d, cg_result *result, cg_flux_output *flux,
                               void (*describe)(cg_result *result, const cg_description *description)) {
    cg_job *job = d->job;
    if ((job->options.output || result->caller) && !cg_result_allowed(result))
        return false;
    const char *path = job->options.output ? result->name.path : NULL;
    if (!cg_checkpoint_allowed(d, path) || !cg_flux_output_begin(flux, d, path))
        return false;
    if (describe)
        describe(result, d);
    else
        cg_result_describe(result, &d->first_guess->whole, false, d->result_type);
    return cg_agree(job->team) && cg_result_reserve(result);
}

cgdist_status cg_solver_end(const cg_description *d, cg_result *result, cg_flux_output *flux, int64_t fingerprint) {
    const cg_job *job = result->job;
    cg_flux_output_end(flux);
    const cgdist_status status = cg_result_end(result);
    cg_flux_output_deliver(flux, status);
    if (d && status == CGDIST_OK && !job->options.dry_run)
        cg_checkpoint_remove(d, fingerprint);
    return status;
}
