/* From the kernel's records, one for each result, to values. Not collective, and safe on any thread. */
#ifndef CG_AXIS_RECORDS_H
#define CG_AXIS_RECORDS_H

#include "kernels/shared/axis.h"
#include "ops/axis/reduction.h"

/* Whether its short expansions could not hold the sum, which the serial path must then find. */
static inline bool cg_record_spoilt(const cg_axis_reduction *r, const double *record) {
    return r->kind <= CG_AXIS_MOMENTS && !isfinite(record[CG_RECORD_SUM]);
}

/* What a record holds after `length` values. */
cg_stats cg_record_stats(const cg_axis_reduction *r, const double *record, int64_t length);

/* Rounds a finished record to element `i` of `out`. Gives false if an integer sum does not fit. */
bool cg_record_store(const cg_axis_reduction *r, const double *record, void *out, int64_t i);

#endif
