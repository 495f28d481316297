/* Expansions: a few doubles whose exact sum is the running total. They absorb most values with a dozen additions. */
#ifndef CG_SHARED_EXPANSION_H
#define CG_SHARED_EXPANSION_H

#include "base/base.h"

#ifdef __CUDA_ARCH__
#define CG_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CG_UNROLL
#else
#define CG_UNROLL _Pragma("GCC unroll 8")
#endif

/* Adds x to *sum and gives the rounding error, exactly (Knuth's TwoSum). Overflow gives NaN. */
CG_INLINE double cg_two_sum(double *sum, double x) {
    double before = *sum, after = before + x, taken = after - before;
    *sum = after;
    return (before - (after - taken)) + (x - taken);
}

/* Gives the part of x that found no room, which is nearly always 0 after two terms. */
CG_INLINE double cg_absorb(double *term, int terms, double x) {
    x = cg_two_sum(&term[1], cg_two_sum(&term[0], x));
    if (x != 0) {
        CG_UNROLL
        for (int t = 2; t < terms; t++)
            x = cg_two_sum(&term[t], x);
    }
    return x;
}

/* Whether x^2 is exactly x * x plus fma(x, x, -x * x), and 2^48 such squares cannot overflow. */
CG_INLINE bool cg_square_is_tame(double x) {
    return x == 0 || (fabs(x) > 0x1p-450 && fabs(x) < 0x1p450);
}

#endif
