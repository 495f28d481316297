/* The kernel that compares two arrays pair by pair. */
#ifndef CG_ARGS_ELEMENTWISE_H
#define CG_ARGS_ELEMENTWISE_H

#include "base/base.h"

/* distance = |a - b|, and *differing grows by the pairs that differ. */
typedef struct {
    cgdist_dtype type;
    int64_t count;
    const void *a, *b;
    double atol, rtol;
    double *distance;
    int64_t *differing;
} cg_compare_args;

#endif
