/* Reducing along an axis one value at a time, with long accumulators. This is the serial check, and it mends spoilt
 * records too. Both calls are collective, and take at most `stats_count` results. */
#ifndef CG_AXIS_SERIAL_H
#define CG_AXIS_SERIAL_H

#include "ops/axis/reduction.h"

/* The buffers are the caller's. */
typedef struct {
    const cg_axis_reduction *of;
    cg_stats *stats;
    int64_t stats_count;
    void *values;
    int64_t values_count;
} cg_axis_serial;

/* Takes the first `end` values behind some results to s->stats. */
void cg_axis_add_serially(const cg_axis_serial *s, const cg_box *results, int64_t end);

/* The results land in `out`, which is laid out as `frame`. */
void cg_axis_reduce_serially(const cg_axis_serial *s, const cg_box *results, void *out, const cg_box *frame);

#endif
