/* Reductions of a whole array, and along axes. */
#ifndef CG_ARGS_REDUCE_H
#define CG_ARGS_REDUCE_H

#include "base/stats.h"
#include "kernels/args/items.h"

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

/* What a record keeps of the values behind one result; see shared/axis.h. */
typedef enum {
    CG_OF_SUM,
    CG_OF_MOMENTS,
    CG_OF_WEIGHTED_SUM,
    CG_OF_WEIGHTED_MOMENTS,
    CG_OF_MIN,
    CG_OF_MAX
} cg_record_kind;

/* A piece of an array as data[outer][length][inner], with length * inner below 2^31, and the map from its middle axis
 * to bins. Bin b takes the places order[starts[b]] up to order[starts[b + 1]], which rise. Without those two, one bin
 * takes every place. */
typedef struct {
    cgdist_dtype type;
    int64_t outer, length, inner, bins;
    const void *data;
    const int32_t *starts, *order;
    const double *weights;    /* for the weighted kinds; none is negative or subnormal */
    int64_t weight_stride[3]; /* along outer, length and inner; 0 where they are broadcast */
} cg_binned;

/* Adds a piece to records[word][part][outer][bin][inner], which start as zeros. Each bin's places are dealt to `parts`
 * records, so that even one result is work for many threads; it is for the caller to merge those. */
typedef struct {
    cg_record_kind kind;
    cg_binned in;
    int64_t parts;
    double *records;
} cg_axis_args;

/* Of the first `count` records, item i takes in those at i + items.end, i + 2 items.end..., and leaves them empty. */
typedef struct {
    cg_items items;
    cg_record_kind kind;
    int64_t count, stride; /* between a record's words */
    double *records;
} cg_fold_records_args;

#endif
