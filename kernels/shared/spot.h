/* Where a sweep finds itself along one axis. Tiles count on beyond the ends of the grid: there a periodic axis starts
 * again, and any other has zeros. */
#ifndef CG_SHARED_SPOT_H
#define CG_SHARED_SPOT_H

#include "kernels/args/sweep.h"

typedef struct {
    int64_t index; /* in the grid, if it exists */
    bool exists, free;
    int place;
} cg_spot;

/* For an index that is not far outside, so that a GPU is spared a long division. */
CG_INLINE int64_t cg_wrapped(int64_t index, int64_t n) {
    if (index >= 0 && index < n)
        return index;
    const uint32_t beyond = (uint32_t)(index < 0 ? -1 - index : index - n) % (uint32_t)cg_min(n, INT32_MAX);
    return index < 0 ? n - 1 - beyond : beyond;
}

/* `rule` is a's, as a constant. */
CG_INLINE cg_spot cg_spot_at(const cg_sweep_args *a, cg_rule rule, int axis, int64_t index) {
    const int64_t n = a->grid.n[axis];
    if (rule != CG_PLAIN_RULE && a->periodic[axis])
        index = cg_wrapped(index, n);
    const cg_end end = rule == CG_LINKED_RULE || (index > 0 && index < n - 1) ? CG_END_ORDINARY
                       : rule == CG_PLAIN_RULE                                ? CG_END_HELD
                       : index == 0                                           ? a->weights.end[axis][0]
                                                                              : a->weights.end[axis][1];
    const bool exists = index >= 0 && index < n;
    const cg_spot spot = {index, exists, exists && end != CG_END_HELD,
                          exists && end == CG_END_CORRECTED ? 1 + (index > 0) : 0};
    return spot;
}

/* Where a row of the slab or of its halo is stored. A slab that is the whole grid has no halo, and wraps around. */
CG_INLINE int64_t cg_stored_row(const cg_sweep_args *a, cg_rule rule, int64_t row) {
    const bool wraps = rule != CG_PLAIN_RULE && a->periodic[0] && a->grid.rows == a->grid.n[0];
    return wraps ? cg_wrapped(row, a->grid.rows) : row;
}

#endif
