#include "cli/session.h"

static void (*const runners[CMD_COUNT])(session *) = {
    [CMD_JACOBI] = run_solver,  [CMD_GAUSS_SEIDEL] = run_solver,
    [CMD_SOLVE] = run_solver,   [CMD_HEAT] = run_solver,
    [CMD_ADD] = run_arithmetic, [CMD_CALC] = run_calc,
    [CMD_SUB] = run_arithmetic, [CMD_MUL] = run_arithmetic,
    [CMD_DIV] = run_arithmetic, [CMD_MATMUL] = run_matmul,
    [CMD_REDUCE] = run_reduce,  [CMD_DIFF] = run_diff,
    [CMD_PLOT] = run_plot,      [CMD_GEN] = run_gen,
    [CMD_INFO] = run_info,      [CMD_DEVICES] = run_devices,
    [CMD_BENCH] = run_bench,    [CMD_CONDUCTIVITY] = run_conductivity};

void run_command(session *s) {
    runners[s->args.command](s);
}
