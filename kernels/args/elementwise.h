/* Kernels that take two arrays pair by pair. */
#ifndef CG_ARGS_ELEMENTWISE_H
#define CG_ARGS_ELEMENTWISE_H

#include "base/base.h"

/* Integer kernels raise *overflow to the complement of the first index whose result does not fit; 0 means none. */
typedef struct {
    cgdist_operator op;
    cgdist_dtype type;
    int64_t count;
    const void *a, *b; /* without b, the second operand is the number below */
    double real;
    int64_t integer;
    void *out;
    uint64_t *overflow;
} cg_arithmetic_args;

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
