/* Exact quantiles of a block of results, on the host's threads. Where a result's values fit in memory they are gathered
 * in one pass, and the two that matter are selected. Otherwise the search is narrowed: each pass counts the values by a
 * few more bits of their keys, and those counts add up across threads and ranks. The buffers are the job's scratch. */
#ifndef CG_REDUCE_QUANTILES_H
#define CG_REDUCE_QUANTILES_H

#include "ops/reduce/reduction.h"

typedef struct {
    int bits;      /* that a pass settles; 0 to gather */
    int64_t parts; /* sets of counts for each result, so that threads can share one */
} cg_narrowing;

typedef struct {
    const cg_reduction *of;
    cg_narrowing narrowing;
    cg_box block;
    int pass;
    int64_t *valid;                /* for each result */
    int64_t *start;                /* of each result's values */
    double *values;                /* that were gathered */
    struct cg_target_key *targets; /* the two values that each quantile of each result lies between */
    int64_t *counts;
} cg_quantiles;

/* For blocks of at most so many columns and groups. */
int64_t cg_quantiles_bytes(const cg_reduction *of, cg_narrowing narrowing, int64_t columns, int64_t groups);
cg_quantiles cg_quantiles_new(const cg_reduction *of, cg_narrowing narrowing, int64_t columns, int64_t groups);
int cg_quantile_passes(const cg_reduction *of, cg_narrowing narrowing);

void cg_quantiles_begin(cg_quantiles *q, const cg_box *block);
void cg_quantiles_add(const cg_quantiles *q, const cg_binned *in); /* which is on the host */

/* Collective if the ranks share the block's input. */
void cg_quantiles_end_pass(cg_quantiles *q, bool shared);

/* After the last pass: a part of the block, which starts at its result `first`, to the quantiles' buffers. */
void cg_quantiles_store(const cg_quantiles *q, const cg_box *part, int64_t first, void *const *out);

/* For the sample, in the first pass: whether what result `i` has been given agrees with the serial path's tally. */
bool cg_quantiles_agree(const cg_quantiles *q, int64_t i, const cg_stats *tally);

/* For the sample, after the store: whether a quantile of result `i` is right for the values that were gathered. */
bool cg_quantile_holds(const cg_quantiles *q, int64_t i, const cgdist_statistic *quantile, double value);

#endif
