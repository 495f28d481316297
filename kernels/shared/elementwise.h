/* Arithmetic and comparison of one pair, for every back end. */
#ifndef CG_SHARED_ELEMENTWISE_H
#define CG_SHARED_ELEMENTWISE_H

#include "kernels/args/elementwise.h"

/* Gives whether the result fits. Integers are never divided. */
CG_INLINE bool cg_apply_i64(cgdist_operator op, int64_t a, int64_t b, int64_t *out) {
    if (op == CGDIST_MUL) {
        __extension__ __int128 wide = (__int128)a * b;
        *out = (int64_t)wide;
        return *out == wide;
    }
    *out = (int64_t)(op == CGDIST_ADD ? (uint64_t)a + (uint64_t)b : (uint64_t)a - (uint64_t)b);
    return ((op == CGDIST_ADD ? ~(a ^ b) : a ^ b) & (a ^ *out)) >= 0;
}

/* Stores the distance of pair `i`, and gives whether it differs. */
CG_INLINE bool cg_compare_pair(const cg_compare_args *args, int64_t i) {
    double b = cg_get_real(args->b, args->type, i), tolerance = args->atol + args->rtol * fabs(b);
    if (!cg_is_float(args->type)) {
        int64_t x = cg_get_integer(args->a, args->type, i), y = cg_get_integer(args->b, args->type, i);
        uint64_t distance = (uint64_t)cg_max(x, y) - (uint64_t)cg_min(x, y);
        args->distance[i] = (double)distance;
        return tolerance < 0x1p64 && distance > (uint64_t)tolerance;
    }
    double a = cg_get_real(args->a, args->type, i);
    bool same = a == b || (isnan(a) && isnan(b));
    args->distance[i] = same ? 0 : fabs(a - b);
    return !same && (!isfinite(a) || !isfinite(b) || fabs(a - b) > tolerance);
}

#endif
