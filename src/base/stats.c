#include "base/stats.h"
#include "base/text.h"

#include <inttypes.h>

_Static_assert(offsetof(cg_stats, extreme) == CG_STATS_SUMS * sizeof(int64_t), "the sums must be one run of words");

CG_INLINE void add_term(cg_stats *stats, cg_term term, bool squares) {
    cg_exact_add_term(&stats->sum, term);
    if (squares) {
        cg_term square[2];
        cg_term_square(term, square);
        cg_exact_add_term(&stats->squares, square[0]);
        cg_exact_add_term(&stats->squares, square[1]);
    }
}

void cg_stats_add(cg_stats *stats, const void *data, cgdist_dtype type, int64_t count, int64_t stride, bool squares) {
    stats->cells += count;
    for (int64_t i = 0; i < count; i++) {
        if (!cg_is_float(type)) {
            int64_t x = cg_get_integer(data, type, i * stride);
            cg_stats_see_key(stats, cg_key_of_integer(x));
            add_term(stats, cg_term_of_integer(x), squares);
            continue;
        }
        double x = cg_get_real(data, type, i * stride);
        if (isnan(x)) {
            stats->nans++;
            continue;
        }
        cg_stats_see_key(stats, cg_key_of_real(x));
        if (isinf(x))
            stats->infinities[x > 0]++;
        else
            add_term(stats, cg_term_of_real(x), squares);
    }
}

void cg_stats_merge(cg_stats *stats, const cg_stats *other) {
    cg_exact_merge(&stats->sum, &other->sum);
    cg_exact_merge(&stats->squares, &other->squares);
    stats->cells += other->cells;
    stats->nans += other->nans;
    for (int i = 0; i < 2; i++) {
        stats->infinities[i] += other->infinities[i];
        if (other->extreme[i] > stats->extreme[i])
            stats->extreme[i] = other->extreme[i];
    }
}

bool cg_stats_equal(const cg_stats *a, const cg_stats *b) {
    cg_stats carried[2] = {0};
    cg_stats_merge(&carried[0], a);
    cg_stats_merge(&carried[1], b);
    return memcmp(&carried[0], &carried[1], sizeof carried[0]) == 0;
}

static uint64_t extreme_key(const cg_stats *stats, cgdist_reduction op) {
    return op == CGDIST_MIN ? ~stats->extreme[0] : stats->extreme[1];
}

static double sum_of(const cg_stats *stats, int scale) {
    if (stats->infinities[0] || stats->infinities[1])
        return !stats->infinities[0] ? INFINITY : !stats->infinities[1] ? -INFINITY : NAN;
    return cg_exact_round(&stats->sum, scale);
}

static double root_of(cg_scaled x, double divisor) {
    return ldexp(sqrt(x.fraction) / divisor, x.exponent / 2);
}

double cg_stats_real(const cg_stats *stats, cgdist_reduction op, cgdist_dtype type, cgdist_missing missing) {
    int64_t valid = stats->cells - stats->nans;
    bool infinite = stats->infinities[0] || stats->infinities[1];
    if (op == CGDIST_COUNT)
        return (double)(missing == CGDIST_SKIP ? valid : stats->cells);
    if ((missing == CGDIST_PROPAGATE && stats->nans) || (valid == 0 && op != CGDIST_SUM))
        return NAN;
    switch (op) {
    case CGDIST_SUM: return sum_of(stats, 0);
    case CGDIST_MEAN: {
        double sum = sum_of(stats, 0);
        return isinf(sum) ? sum_of(stats, -64) / (double)valid * 0x1p64 : sum / (double)valid;
    }
    case CGDIST_NORM2: return infinite ? INFINITY : root_of(cg_exact_scaled(&stats->squares), 1);
    case CGDIST_STD:
        return infinite ? NAN : root_of(cg_exact_spread(&stats->sum, &stats->squares, valid), (double)valid);
    default: {
        uint64_t key = extreme_key(stats, op);
        return cg_is_float(type) ? cg_real_of_key(key) : (double)cg_integer_of_key(key);
    }
    }
}

cgdist_dtype cg_reduced_type(cgdist_reduction op, cgdist_dtype type) {
    if (op == CGDIST_MIN || op == CGDIST_MAX)
        return type;
    return op == CGDIST_COUNT || (op == CGDIST_SUM && !cg_is_float(type)) ? CGDIST_I64 : CGDIST_F64;
}

bool cg_stats_store_integer(const cg_stats *stats, cgdist_reduction op, cgdist_dtype type, cgdist_missing missing,
                            void *out, int64_t i) {
    cgdist_dtype reduced = cg_reduced_type(op, type);
    if (op == CGDIST_SUM)
        return cg_exact_integer(&stats->sum, (int64_t *)out + i);
    if (op == CGDIST_COUNT)
        cg_set_integer(out, reduced, i, (int64_t)cg_stats_real(stats, op, type, missing));
    else
        cg_set_integer(out, reduced, i, cg_integer_of_key(extreme_key(stats, op)));
    return true;
}

cgdist_value cg_stats_value(const cg_stats *stats, cgdist_reduction op, cgdist_dtype type, cgdist_missing missing) {
    cgdist_value result = {.value = cg_stats_real(stats, op, type, missing)};
    if (cg_is_float(cg_reduced_type(op, type)))
        return result;
    if (op == CGDIST_SUM)
        cg_exact_digits(&stats->sum, result.integer);
    else
        cg_format(result.integer, sizeof result.integer, "%" PRId64,
                  op == CGDIST_COUNT ? (int64_t)result.value : cg_integer_of_key(extreme_key(stats, op)));
    return result;
}
