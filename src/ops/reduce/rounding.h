/* From a record to the value of a statistic. Not collective, and safe on any thread. */
#ifndef CG_REDUCE_ROUNDING_H
#define CG_REDUCE_ROUNDING_H

#include "kernels/shared/axis.h"
#include "ops/reduce/reduction.h"

/* Adds what a record of so many cells holds to a tally, which may have had the same result's other records. */
void cg_record_tally(const double *record, cg_record_kind kind, int64_t cells, cg_tally tally);

/* Records whose words lie `stride` apart. */
typedef struct {
    cg_record_kind kind;
    const double *words;
    int64_t stride;
} cg_record_array;

/* Rounds the records from `begin` up to `end`, which are those of the box `results`, to the same elements of `out`.
 * A spoilt one is passed over and marked. Gives the first whose integer sum does not fit, or `end`. */
int64_t cg_round_records(const cg_reduction *of, cgdist_reduction op, cg_record_array records, const cg_box *results,
                         int64_t begin, int64_t end, void *out, bool *spoilt);

#endif
