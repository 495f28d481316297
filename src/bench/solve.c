/* Benchmarks of solve: an empty box, and the flow through hard media. Each is the time that cgdist_solve() reports as
 * compute, so it includes the set-up, and has had the sample check. */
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

static cgdist_status time_medium(const cg_bench *b, const cg_medium *medium, int64_t edge, bool warm_up) {
    static const cgdist_bc faces[] = {{CGDIST_ALL_AXES, CGDIST_LOW | CGDIST_HIGH, CGDIST_BC_NEUMANN, 0, 0},
                                      {0, CGDIST_LOW, CGDIST_BC_DIRICHLET_VALUE, 1, 0},
                                      {0, CGDIST_HIGH, CGDIST_BC_DIRICHLET_VALUE, 0, 0}};
    cgdist_array *k = NULL;
    cgdist_status status = cg_make_medium(b->context, medium, edge, &k);
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    solver.coef = k;
    solver.grid = CGDIST_GRID_CELL;
    solver.bcs = faces;
    solver.bc_count = CG_COUNT(faces);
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
