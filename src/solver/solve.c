/* cgdist_solve: one problem, solved once. */
#include "solver/solver.h"
#include "solver/spacing.h"

static const char *const method_names[] = {"jacobi", "gauss-seidel", "solve"};

static void run(const cg_description *d, cg_result *result, cg_flux_output *flux, int64_t *fingerprint) {
    const bool wanted = d->job->options.output || result->caller;
    cg_note_spacing(d);
    cg_solver solver;
    const bool solved = cg_solver_create(&solver, d) && cg_solver_solve(&solver);
    solver.flux = flux;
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
    cg_flux_output flux = {0};
    if (described && cg_solver_outputs_allowed(&description, &result, &flux, NULL))
        run(&description, &result, &flux, &fingerprint);
    return cg_solver_end(described ? &description : NULL, &result, &flux, fingerprint);
}
