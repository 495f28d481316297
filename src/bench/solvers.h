/* Benchmarks of the solvers. Each is collective, and runs jobs of its own. */
#ifndef CG_BENCH_SOLVERS_H
#define CG_BENCH_SOLVERS_H

#include "bench/bench.h"

cgdist_status cg_bench_jacobi(cg_bench *b);
cgdist_status cg_bench_gauss_seidel(cg_bench *b);
cgdist_status cg_bench_solve(cg_bench *b);

#endif
