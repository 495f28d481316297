/* The benchmarks of the matrix product. */
#ifndef CG_BENCH_MATMUL_H
#define CG_BENCH_MATMUL_H

#include "bench/bench.h"

cgdist_status cg_bench_matmul(cg_bench *b);

#endif
