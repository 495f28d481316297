/* Reductions of a whole array, and along an axis. */
#ifndef CG_ARGS_REDUCE_H
#define CG_ARGS_REDUCE_H

#include "base/stats.h"

/* Adds at most 2^29 values to *stats. */
typedef struct {
    cgdist_dtype type;
    int64_t count;
    const void *data;
    bool squares;
    cg_stats *stats;
} cg_reduce_args;

/* The rounded sum that the exact one is measured against. It uses the first word of `stats` and fills nothing else. */
typedef cg_reduce_args cg_plain_sum_args;

/* Adds the middle axis of data[outer][length][inner] to one record for each of the outer * inner results. The records
 * are described in shared/axis.h, and start as zeros. */
typedef enum { CG_AXIS_SUM, CG_AXIS_MOMENTS, CG_AXIS_MIN, CG_AXIS_MAX } cg_axis_kind;
typedef struct {
    cg_axis_kind kind;
    cgdist_dtype type;
    int64_t outer, length, inner;
    const void *data;
    double *records;
} cg_axis_args;

#endif
