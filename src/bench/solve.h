/* The benchmarks of solve. Collective. */
#ifndef CG_BENCH_SOLVE_H
#define CG_BENCH_SOLVE_H

#include "bench/bench.h"

cgdist_status cg_bench_solve(cg_bench *b);
cgdist_status cg_bench_heat(cg_bench *b);

#endif
