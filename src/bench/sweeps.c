/* Benchmarks of the sweeps. They go through cgdist_solve() on all ranks, with its sample check, and take the time that
 * it reports as compute, so a command gets the same speed. */
#include "bench/sweeps.h"
#include "grid/layout.h"

typedef enum { COUNTED, ODD, WITH_SOURCE, TO_TOLERANCE, SMALL, FACES, FIXED, COEF } variant;

typedef struct {
    int dims;
    cgdist_dtype type;
    variant variant;
    int64_t shape[3];
    double once, fused; /* cells a second with one sweep a pass; and the most that memory allows the fused kernel */
} problem;

static void shape_problem(const cg_bench *b, problem *p) {
    const int64_t edge = p->variant == SMALL ? cg_bench_edge(b, 512, 512)
                         : p->dims == 2      ? cg_bench_edge(b, 16384, 4096)
                                             : cg_bench_edge(b, 768, 256);
    for (int a = 0; a < p->dims; a++)
        p->shape[a] = p->variant != ODD ? edge : p->dims == 2 ? edge - 1 - 2 * (int64_t)a : edge - 1;
}

static double cells_of(const problem *p) {
    return (double)(p->shape[0] * p->shape[1] * (p->dims == 3 ? p->shape[2] : 1));
}

static void time_single_sweeps(cg_bench *b, void *user) {
    problem *p = user;
    cg_sweep_args args = {{p->dims, {p->shape[0], p->dims == 3 ? p->shape[1] : 1, p->shape[p->dims - 1]}, .halo = 0},
                          p->type,
                          .end = p->shape[0],
                          .colour = CG_EVERY_CELL,
                          .constant = -0.0,
                          .omega = 1};
    cg_grid_layout(&args.grid, p->type, 0, p->shape[0], 0);
    const int64_t count = args.grid.rows * args.grid.plane, size = cg_size_of(p->type);
    args.from = cg_bench_random(b, p->type, count, 1, NULL);
    args.source = p->variant == WITH_SOURCE ? cg_bench_random(b, p->type, count, 2, NULL) : NULL;
    args.to = cg_job_device(b->job, count * size);
    p->fused = b->copy_rate / (double)((args.source ? 3 : 2) * size) *
               b->job->device->backend->sweep_depth(b->job->device, &args);
    args.sweeps = 1;
    p->once = cells_of(p) / CG_BENCH_TIME(b, sweep, &args);
}

/* Ones in 2% of the cells, scattered, so that nearly every stretch of a row has some. */
static cgdist_status make_mask(const cg_bench *b, const problem *p, cgdist_array **mask) {
    const cgdist_status status = cgdist_allocate(b->context, CGDIST_F32, p->dims, p->shape, mask);
    int64_t first = 0, rows = 0;
    float *values = status == CGDIST_OK ? cgdist_slab(*mask, &first, &rows) : NULL;
    const int64_t row = (int64_t)cells_of(p) / p->shape[0];
#pragma omp parallel for num_threads(b->context->device.threads)
    for (int64_t at = 0; at < rows * row; at++)
        values[at] = cg_random_bits(3, (uint64_t)(first * row + at)) % 50 == 0 ? 1 : 0;
    return status;
}

/* No face is a wall, which would be the easiest, and no two spacings are equal. */
static void give_faces(const problem *p, cgdist_solver_options *solver) {
    static const cgdist_bc faces[] = {{CGDIST_ALL_AXES, CGDIST_LOW, CGDIST_BC_NEUMANN, 0.25, 0},
                                      {CGDIST_ALL_AXES, CGDIST_HIGH, CGDIST_BC_ROBIN, 1, 0.5},
                                      {1, CGDIST_LOW | CGDIST_HIGH, CGDIST_BC_PERIODIC, 0, 0}};
    solver->bcs = faces;
    solver->bc_count = CG_COUNT(faces);
    solver->spacings = p->dims;
    memcpy(solver->spacing, (const double[]){0.3, 0.5, 0.2}, sizeof solver->spacing);
}

/* Solves from a random field twice, the first time to warm up, and leaves the second report in the context. */
static cgdist_status run(const cg_bench *b, const problem *p, cgdist_method method, cgdist_solver_options *solver) {
    const cg_box whole = cg_box_of(p->dims, p->shape);
    cg_generated u = cg_generated_array(b->context, &whole, p->type, CGDIST_RANDOM, 1);
    cg_generated f = cg_generated_array(b->context, &whole, p->type, CGDIST_RANDOM, 2);
    u.array.name = f.array.name = "random data";
    solver->rhs = p->variant == WITH_SOURCE ? &f.array : NULL;
    solver->coef = p->variant == COEF ? &f.array : NULL;
    if (p->variant >= FACES)
        give_faces(p, solver);
    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.dtype = p->type;
    options.check = CGDIST_CHECK_SAMPLE;
    cgdist_array *mask = NULL;
    cgdist_status status = p->variant == FIXED ? make_mask(b, p, &mask) : CGDIST_OK;
    solver->fixed = mask;
    for (int round = 0; round < 2 && status == CGDIST_OK; round++) {
        cgdist_solver_options now = *solver;
        now.iters = round == 0 ? 2 : now.iters;
        status = cgdist_solve(method, &u.array, &now, &options, NULL);
    }
    solver->rhs = solver->coef = solver->fixed = NULL;
    cgdist_free(mask);
    /* A run towards a tolerance that sweeps cannot reach is meant to end at its limit. */
    return status == CGDIST_NOT_CONVERGED && p->variant == TO_TOLERANCE && cg_enter(b->context) ? CGDIST_OK : status;
}

static cg_text work_of(const problem *p, const char *note) {
    cg_text text;
    cg_format(text.text, sizeof text.text, "%s %s%s", cg_shape_text(p->dims, p->shape).text, cgdist_dtype_name(p->type),
              note);
    return text;
}

static cgdist_status time_sweeps(cg_bench *b, cgdist_method method, problem p) {
    static const char *const notes[] = {"",           "",        ", with f", ", to a tolerance", "", ", mixed faces",
                                        ", 2% fixed", ", with k"};
    shape_problem(b, &p);
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    const int64_t sweeps = (int64_t)(p.variant == SMALL ? 10 : 1) * (b->context->gpu      ? 1000
                                                                     : p.variant >= FACES ? 96
                                                                                          : 240);
    *(p.variant == TO_TOLERANCE ? &solver.max_iter : &solver.iters) = sweeps;
    solver.rtol = 1e-300;
    void (*message)(void *, cgdist_level, const char *) = b->context->config.message;
    cgdist_status status = cg_bench_alone(b, time_single_sweeps, &p);
    b->context->config.message = p.variant == TO_TOLERANCE ? NULL : message; /* it would warn that it cannot converge */
    status = status == CGDIST_OK ? run(b, &p, method, &solver) : status;
    b->context->config.message = message;
    const cgdist_report *report = &b->context->report;
    const double seconds = report->seconds.compute / (double)report->solver.iterations;
    const cg_text work = work_of(&p, notes[p.variant]);
    if (p.variant == SMALL)
        cg_bench_report(b, (cgdist_bench_row){"jacobi", work.text, "sweeps/ms", 1e-3 / seconds, "one sweep a pass",
                                              .baseline = 1e-3 * p.once / cells_of(&p)});
    else if (p.variant >= FACES)
        cg_bench_report(b, (cgdist_bench_row){method == CGDIST_JACOBI ? "jacobi" : "gauss-seidel", work.text, "Gcell/s",
                                              1e-9 * cells_of(&p) / seconds, "one plain sweep a pass",
                                              .baseline = 1e-9 * p.once});
    else if (method == CGDIST_JACOBI)
        cg_bench_report(b,
                        (cgdist_bench_row){"jacobi", work.text, "Gcell/s", 1e-9 * cells_of(&p) / seconds,
                                           "one sweep a pass", "memory at this depth", 1e-9 * p.once, 1e-9 * p.fused});
    else
        cg_bench_report(b, (cgdist_bench_row){"gauss-seidel", work.text, "Gcell/s", 1e-9 * cells_of(&p) / seconds,
                                              "one Jacobi sweep a pass", .baseline = 1e-9 * p.once});
    return status;
}

cgdist_status cg_bench_jacobi(cg_bench *b) {
    cgdist_status status = CGDIST_OK;
    for (int dims = 2; dims <= 3; dims++)
        for (int v = COUNTED; v <= COEF; v += dims == 3 && v + 1 == SMALL ? 2 : 1)
            for (int single = 0; status == CGDIST_OK && single <= (v <= ODD); single++)
                status = time_sweeps(b, CGDIST_JACOBI,
                                     (problem){dims, single ? CGDIST_F32 : CGDIST_F64, (variant)v, .once = 0});
    return status;
}

cgdist_status cg_bench_gauss_seidel(cg_bench *b) {
    cgdist_status status = CGDIST_OK;
    for (int dims = 2; dims <= 3; dims++)
        for (int v = COUNTED; status == CGDIST_OK && v <= COEF; v = v == COUNTED ? FACES : v + 1)
            status = time_sweeps(b, CGDIST_GAUSS_SEIDEL, (problem){dims, CGDIST_F64, (variant)v, .once = 0});
    return status;
}

cgdist_status cg_bench_scaling(cg_bench *b) {
    const int64_t edge = cg_bench_edge(b, 32768, 4096);
    const problem p = {2, CGDIST_F64, COUNTED, {edge, edge}};
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    solver.iters = b->context->gpu ? 1000 : 240;
    const cgdist_status status = run(b, &p, CGDIST_JACOBI, &solver);
    const double seconds = b->context->report.seconds.compute / (double)solver.iters;
    const cg_text work = work_of(&p, ", Jacobi");
    cg_bench_report(b, (cgdist_bench_row){"scaling", work.text, "Gcell/s", .rate = 1e-9 * cells_of(&p) / seconds});
    return status;
}
