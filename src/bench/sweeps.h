/* Benchmarks of the sweeps. Each is collective, and runs jobs of its own. */
#ifndef CG_BENCH_SWEEPS_H
#define CG_BENCH_SWEEPS_H

#include "bench/bench.h"

cgdist_status cg_bench_jacobi(cg_bench *b);
cgdist_status cg_bench_gauss_seidel(cg_bench *b);
cgdist_status cg_bench_scaling(cg_bench *b); /* one large problem, to be run on several numbers of ranks */

#endif
