/* The kernel of expressions, on one rank. */
#ifndef CG_BENCH_CALC_H
#define CG_BENCH_CALC_H

#include "bench/bench.h"

cgdist_status cg_bench_add(cg_bench *b);
cgdist_status cg_bench_calc(cg_bench *b);

#endif
