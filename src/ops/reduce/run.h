/* The reducer's loop: blocks of results, the pieces behind each, and the check. */
#ifndef CG_REDUCE_RUN_H
#define CG_REDUCE_RUN_H

#include "ops/reduce/reduction.h"
#include "stream/result.h"

/* Collective. Fills a dataset for each statistic; they have been allowed and described. */
void cg_run_reduction(const cg_reduction *of, cg_result *const *datasets);

#endif
