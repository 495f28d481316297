/* What a reduction's datasets are called, and what is true of them: dimensions, coordinates, units and cell methods.
 * Not collective. */
#ifndef CG_REDUCE_DESCRIBE_H
#define CG_REDUCE_DESCRIBE_H

#include "ops/reduce/along.h"
#include "ops/reduce/reduction.h"
#include "stream/result.h"

/* Such as "mean" or "p99.9". */
cg_text cg_statistic_name(const cgdist_statistic *statistic);

/* `dates` is NULL unless the groups are parts of dates. */
void cg_describe_statistic(const cg_reduction *of, const cg_time_groups *dates, const cgdist_statistic *statistic,
                           cg_result *dataset);

#endif
