/* Benchmarks of solve and heat: an empty box, and the flow through hard media. Each is the time that the library
 * reports as compute, so a solve includes the set-up, and has had the sample check. */
#include "bench/solve.h"
#include "array/generated.h"
#include "bench/media.h"

#define FIFTH (-0.8416) /* of a Gaussian lies below this */

/* From zeros; `warm_up` first takes what a process pays only once. */
static cgdist_status time_solve(const cg_bench *b, const char *name, const cg_box *whole,
                                const cgdist_solver_options *solver, bool warm_up) {
    cgdist_context *c = b->context;
    const cg_generated u = cg_generated_array(c, whole, CGDIST_F64, CGDIST_ZEROS, 0);
    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.check = CGDIST_CHECK_SAMPLE;
    for (int round = 0; round <= warm_up; round++)
        if (cgdist_solve(CGDIST_AUTO_METHOD, &u.array, solver, &options, NULL) != CGDIST_OK)
            return c->error.status;
    const cgdist_report *report = &c->report;
    const double cells = (double)cg_box_size(whole);
    cg_text work;
    cg_format(work.text, sizeof work.text, "%s %s, %lld iterations, %.1f ms, %.1f B/cell",
              cg_shape_text(whole->axes, whole->count).text, name, (long long)report->solver.iterations,
              1e3 * report->seconds.compute,
              (double)cg_combined(&c->team, CG_SUM, c->pool->peak[CG_DEVICE_MEMORY]) / cells);
    cg_bench_report(
        b, (cgdist_bench_row){"solve", work.text, "Munknown/s", .rate = 1e-6 * cells / report->seconds.compute});
    return CGDIST_OK;
}

static cgdist_status time_box(const cg_bench *b, int dims, int64_t edge) {
    const cg_box whole = cg_box_of(dims, (const int64_t[]){edge, edge, edge});
    const cg_generated f = cg_generated_array(b->context, &whole, CGDIST_F64, CGDIST_RANDOM, 2);
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    solver.rhs = &f.array;
    return time_solve(b, "plain", &whole, &solver, true);
}

static cgdist_solver_options flow_through(const cgdist_array *k) {
    static const cgdist_bc faces[] = {{CGDIST_ALL_AXES, CGDIST_LOW | CGDIST_HIGH, CGDIST_BC_NEUMANN, 0, 0},
                                      {0, CGDIST_LOW, CGDIST_BC_DIRICHLET_VALUE, 1, 0},
                                      {0, CGDIST_HIGH, CGDIST_BC_DIRICHLET_VALUE, 0, 0}};
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    solver.coef = k;
    solver.grid = CGDIST_GRID_CELL;
    solver.bcs = faces;
    solver.bc_count = CG_COUNT(faces);
    return solver;
}

static cgdist_status time_medium(const cg_bench *b, const cg_medium *medium, int64_t edge, bool warm_up) {
    cgdist_array *k = NULL;
    cgdist_status status = cg_make_medium(b->context, medium, edge, &k);
    const cgdist_solver_options solver = flow_through(k);
    if (status == CGDIST_OK)
        status = time_solve(b, medium->name, &k->whole, &solver, warm_up);
    cgdist_free(k);
    return status;
}

cgdist_status cg_bench_solve(cg_bench *b) {
    static const cg_medium media[] = {{"pores 50%", 0, 1, 0, 0},
                                      {"pores 20%", FIFTH, 1, 0, 0},
                                      {"log-normal", 0, 1, 1, 3},
                                      {"blobs of contrast 1e6", FIFTH, 1e6, 1, 0}};
    const int64_t edge = cg_bench_edge(b, 512, 128);
    const int64_t boxes[] = {cg_bench_edge(b, 2049, 1025), cg_bench_edge(b, 8192, 2048), edge};
    cgdist_status status = CGDIST_OK;
    for (int i = 0; status == CGDIST_OK && i < CG_COUNT(boxes); i++)
        status = time_box(b, i < 2 ? 2 : 3, boxes[i]);
    for (int i = 0; status == CGDIST_OK && i < CG_COUNT(media); i++)
        status = time_medium(b, &media[i], edge, i == 0);
    /* Twice the edge, where the ranks have the 64 bytes for each cell that it may take. */
    if (status == CGDIST_OK && b->context->device_limit / 64 * b->context->team.size >= 8 * edge * edge * edge)
        status = time_medium(b, media, 2 * edge, false);
    return status;
}

/* The mean of the steps after the first, beside a solve from zero by the same method. One face is raised at the start,
 * and the run lasts about as long as heat takes to cross the cube at k = 1. */
static cgdist_status time_steps(const cg_bench *b, const char *name, const cgdist_array *k, int64_t edge) {
    enum { LATER_STEPS = 20 };
    cgdist_context *c = b->context;
    const cg_box whole = cg_box_of(3, (const int64_t[]){edge, edge, edge});
    const cg_generated u = cg_generated_array(c, &whole, CGDIST_F64, CGDIST_ZEROS, 0);
    const cgdist_solver_options solver = flow_through(k);
    cgdist_options options;
    cgdist_heat_options heat;
    CGDIST_INIT(cgdist_options, &options);
    CGDIST_INIT(cgdist_heat_options, &heat);
    options.check = CGDIST_CHECK_SAMPLE;
    heat.dt = (double)(edge * edge) / 200;
    enum { WARM_UP, STEADY, FIRST, ALL, RUNS };
    double seconds[RUNS], iterations[RUNS];
    for (int run = 0; run < RUNS; run++) {
        heat.steps = run == ALL ? 1 + LATER_STEPS : 1;
        if ((run == STEADY ? cgdist_solve(heat.method, &u.array, &solver, &options, NULL)
                           : cgdist_heat(&u.array, &heat, &solver, &options, NULL)) != CGDIST_OK)
            return c->error.status;
        seconds[run] = c->report.seconds.compute;
        iterations[run] = (double)c->report.solver.iterations;
    }
    const double step = fmax(seconds[ALL] - seconds[FIRST], 1e-9) / LATER_STEPS,
                 cells = 1e-6 * (double)cg_box_size(&whole);
    cg_text work;
    cg_format(work.text, sizeof work.text, "%s %s, %.1f iterations a step (solve: %.0f), %.1f ms",
              cg_shape_text(3, whole.count).text, name, (iterations[ALL] - iterations[FIRST]) / LATER_STEPS,
              iterations[STEADY], 1e3 * step);
    cg_bench_report(b, (cgdist_bench_row){"heat", work.text, "Munknown/s", cells / step, "solve",
                                          .baseline = cells / seconds[STEADY]});
    return CGDIST_OK;
}

cgdist_status cg_bench_heat(cg_bench *b) {
    static const cg_medium medium = {"log-normal", 0, 1, 1, 1};
    const int64_t edge = cg_bench_edge(b, 256, 96);
    cgdist_array *k = NULL;
    if (time_steps(b, "uniform", NULL, edge) == CGDIST_OK && cg_make_medium(b->context, &medium, edge, &k) == CGDIST_OK)
        time_steps(b, medium.name, k, edge);
    cgdist_free(k);
    return b->context->error.status;
}
