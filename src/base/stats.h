/* Everything that a reduction needs to know of some values, in a form that merges in any order. */
#ifndef CG_STATS_H
#define CG_STATS_H

#include "base/exact.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All zeros is the empty set. The members before `extreme` merge by addition, and `extreme` by maximum. */
typedef struct {
    cg_exact sum, squares; /* of the finite values */
    int64_t cells, nans, infinities[2];
    uint64_t extreme[2]; /* the complement of the least key, and the greatest key */
} cg_stats;

enum { CG_STATS_SUMS = 2 * CG_EXACT_WORDS + 4 };

/* Keys order as their values do, with -0 below +0. */
CG_INLINE uint64_t cg_key_of_integer(int64_t x) {
    return (uint64_t)x ^ UINT64_C(1) << 63;
}
CG_INLINE int64_t cg_integer_of_key(uint64_t key) {
    return (int64_t)(key ^ UINT64_C(1) << 63);
}
CG_INLINE int64_t cg_unfold_sign(int64_t bits) {
    return bits ^ (bits >> 63 & INT64_MAX);
}
CG_INLINE uint64_t cg_key_of_real(double x) {
    return cg_key_of_integer(cg_unfold_sign(cg_bits_of(x)));
}
CG_INLINE double cg_real_of_key(uint64_t key) {
    return cg_real_of(cg_unfold_sign(cg_integer_of_key(key)));
}

CG_INLINE void cg_stats_see_key(cg_stats *stats, uint64_t key) {
    stats->extreme[0] = ~key > stats->extreme[0] ? ~key : stats->extreme[0];
    stats->extreme[1] = key > stats->extreme[1] ? key : stats->extreme[1];
}

/* Takes in `count` values that lie `stride` elements apart, one at a time. Merge or carry after every 2^28. */
void cg_stats_add(cg_stats *stats, const void *data, cgdist_dtype type, int64_t count, int64_t stride, bool squares);
void cg_stats_merge(cg_stats *stats, const cg_stats *other);
bool cg_stats_equal(const cg_stats *a, const cg_stats *b);

/* One reduction up to CGDIST_NORM2, as a double, and with its exact digits. */
double cg_stats_real(const cg_stats *stats, cgdist_reduction op, cgdist_dtype type, cgdist_missing missing);
cgdist_value cg_stats_value(const cg_stats *stats, cgdist_reduction op, cgdist_dtype type, cgdist_missing missing);

/* The element type of a reduction along an axis, and one element of an integer type; false if a sum does not fit. */
cgdist_dtype cg_reduced_type(cgdist_reduction op, cgdist_dtype type);
bool cg_stats_store_integer(const cg_stats *stats, cgdist_reduction op, cgdist_dtype type, cgdist_missing missing,
                            void *out, int64_t i);

#ifdef __cplusplus
}
#endif
#endif
