/* Cutting a reduction into blocks of results, and a block's input into pieces. Making a plan is collective, and goes
 * only by figures that all ranks share.
 *
 * As a rule each rank takes the blocks of its own slab of results. But where the results are few, or each rank would
 * have to decode all the chunks, the ranks share every block's pieces and trade records. */
#ifndef CG_REDUCE_PLAN_H
#define CG_REDUCE_PLAN_H

#include "ops/reduce/quantiles.h"
#include "ops/reduce/serial.h"
#include "stream/plan.h"

typedef struct {
    bool shared;
    cg_partition partition;  /* of the results */
    cg_tiling blocks;        /* of this rank's slab, or if they are shared of all results */
    int64_t steps;           /* the most blocks that any rank has */
    int64_t columns, groups; /* the most in a block */
    int64_t parts;           /* records for each result */
    cg_box piece;            /* the largest */
    cg_narrowing narrowing;
    int64_t probes; /* how many results of a block a sample may follow */
    cg_serial mending;
} cg_reduce_plan;

/* The result has been described, and the check chosen. Fails if even the least blocks do not fit the memory. */
bool cg_plan_reduction(const cg_reduction *of, cg_result *result, cg_reduce_plan *plan);

enum { CG_MOST_PROBES = 16 };
#define CG_SAMPLE_CELLS (64 * CG_KIB) /* a probe follows its result through about so many */
#define CG_SERIAL_BYTES (64 * CG_MIB) /* the most that the serial path takes, however much there is */

#endif
