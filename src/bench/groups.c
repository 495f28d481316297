/* The list of benchmarks, and cgdist_bench, which runs one by its name. */
#include "bench/calc.h"
#include "bench/kernels.h"
#include "bench/matmul.h"
#include "bench/solve.h"
#include "bench/sweeps.h"

static const struct {
    const char *name;
    cgdist_status (*run)(cg_bench *b);
} groups[] = {{"add", cg_bench_add},        {"calc", cg_bench_calc},
              {"reduce", cg_bench_reduce},  {"axis", cg_bench_axis},
              {"mean", cg_bench_mean},      {"matmul", cg_bench_matmul},
              {"jacobi", cg_bench_jacobi},  {"gauss-seidel", cg_bench_gauss_seidel},
              {"solve", cg_bench_solve},    {"heat", cg_bench_heat},
              {"scaling", cg_bench_scaling}};

const char *cgdist_bench_name(int index) {
    return index >= 0 && index < CG_COUNT(groups) ? groups[index].name : NULL;
}

static void time_copy(cg_bench *b, void *user) {
    (void)user;
    const int64_t edge = cg_bench_edge(b, 16384, 4096), bytes = edge * edge * 8;
    const cg_copy_args args = {
        cg_job_device(b->job, bytes), cg_bench_random(b, CGDIST_F64, edge * edge, 1, NULL), bytes, 1, bytes, bytes};
    b->copy_rate = 2 * (double)bytes / CG_BENCH_TIME(b, copy, &args);
}

cgdist_status cgdist_bench(cgdist_context *context, const char *name, double scale,
                           void (*visit)(void *user, const cgdist_bench_row *row), void *user) {
    cg_bench b = {context, .scale = scale, .visit = visit, .user = user};
    if (!cg_enter(context))
        return context->error.status;
    for (int i = 0; name && visit && scale > 0 && scale <= 1 && i < CG_COUNT(groups); i++)
        if (strcmp(name, groups[i].name) == 0)
            return cg_bench_alone(&b, time_copy, NULL) == CGDIST_OK ? groups[i].run(&b) : context->error.status;
    cg_fail(&context->error, "bench needs the name of a benchmark, and a --scale above 0 and at most 1");
    return cg_leave(context);
}
