/* Benchmarks of single kernels, on data that is already on the device. Each is collective, and a job of its own. */
#ifndef CG_BENCH_KERNELS_H
#define CG_BENCH_KERNELS_H

#include "bench/bench.h"

cgdist_status cg_bench_reduce(cg_bench *b);
cgdist_status cg_bench_axis(cg_bench *b);
cgdist_status cg_bench_mean(cg_bench *b);

#endif
