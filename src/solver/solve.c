/* cgdist_solve: one problem, solved once. */
#include "solver/solver.h"

static const char *const method_names[] = {"jacobi", "gauss-seidel", "solve"};

static void run(const cg_description *d, cg_result *result, int64_t *fingerprint) {
    const char *output = d->job->options.output;
    const bool wanted = output || result->caller;
    cg_result_describe(result, &d->first_guess->whole, false, d->result_type);
    if ((wanted && !cg_result_allowed(result)) || !cg_checkpoint_allowed(d, output ? result->name.path : NULL))
        return;
    if (!cg_result_reserve(result))
        return;
    cg_solver solver;
    const bool solved = cg_solver_create(&solver, d) && cg_solver_solve(&solver);
    if (solved)
        *fingerprint = cg_checkpoint_fingerprint(&solver.system);
    if (solved && cg_solver_conclude(&solver) && wanted)
        cg_solver_write(&solver, result);
    cg_result_wait(result);
    cg_solver_destroy(&solver);
}

cgdist_status cgdist_solve(cgdist_method method, const cgdist_array *u, const cgdist_solver_options *solver,
                           const cgdist_options *options, cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    cg_description description;
    const bool described = cg_job_begin(&job, (unsigned)method <= CGDIST_MULTIGRID_CG ? method_names[method] : "solve",
                                        u->context, options) &&
                           cg_describe(&description, &job, method, u, solver);
    int64_t fingerprint = 0;
    if (described)
        run(&description, &result, &fingerprint);
    const cgdist_status status = cg_result_end(&result);
    if (described && status == CGDIST_OK && !job.options.dry_run)
        cg_checkpoint_remove(&description, fingerprint);
    return status;
}
