/* The record that stands for one result of a reduction. Records merge in any order, and all zeros is the empty one.
 *
 * Sums are kept as expansions. A record that cannot hold them exactly is spoilt, with NaN in the first term of its sum,
 * and the driver works that result out again with the long accumulator. */
#ifndef CG_SHARED_AXIS_H
#define CG_SHARED_AXIS_H

#include "kernels/args/reduce.h"
#include "kernels/shared/expansion.h"

enum { CG_WEIGHT_TERMS = 3 };
enum {
    CG_RECORD_VALID,                    /* how many values were not NaN */
    CG_RECORD_KEY,                      /* the bits of the greatest key, complemented for a minimum */
    CG_RECORD_INFINITE = CG_RECORD_KEY, /* or else the sum of the infinite values; the rest is moot unless it is 0 */
    CG_RECORD_SUM,                      /* then come the expansions: of the sum, the squares and the weights */
    CG_RECORD_MOST = 18
};

CG_INLINE bool cg_keeps_key(cg_record_kind kind) {
    return kind == CG_OF_MIN || kind == CG_OF_MAX;
}
CG_INLINE bool cg_keeps_weights(cg_record_kind kind) {
    return kind == CG_OF_WEIGHTED_SUM || kind == CG_OF_WEIGHTED_MOMENTS;
}
CG_INLINE int cg_sum_terms(cg_record_kind kind) {
    return cg_keeps_key(kind) ? 0 : cg_keeps_weights(kind) ? 5 : 3;
}
CG_INLINE int cg_square_terms(cg_record_kind kind) {
    return kind == CG_OF_MOMENTS ? 5 : kind == CG_OF_WEIGHTED_MOMENTS ? 8 : 0;
}
CG_INLINE int cg_squares_at(cg_record_kind kind) {
    return CG_RECORD_SUM + cg_sum_terms(kind);
}
CG_INLINE int cg_weights_at(cg_record_kind kind) {
    return cg_squares_at(kind) + cg_square_terms(kind);
}
CG_INLINE int cg_record_words(cg_record_kind kind) {
    return cg_weights_at(kind) + (cg_keeps_weights(kind) ? CG_WEIGHT_TERMS : 0);
}

/* How many records a call has, which is how far apart the words of one lie. */
CG_INLINE int64_t cg_record_count(const cg_axis_args *a) {
    return a->parts * a->in.outer * a->in.bins * a->in.inner;
}

/* Where a part begins among `count` places. */
CG_INLINE int64_t cg_part_start(int64_t count, int64_t part, int64_t parts) {
    return part == 0 ? 0 : part == parts ? count : count * part / parts / 32 * 32;
}

/* Values and weights between 1 / this and this multiply exactly in doubles, up to the product of two finished sums. */
CG_INLINE double cg_tame_limit(cg_record_kind kind) {
    return kind == CG_OF_WEIGHTED_MOMENTS ? 0x1p200 : 0x1p450;
}
CG_INLINE bool cg_factor_is_tame(cg_record_kind kind, double x) {
    return x == 0 || (fabs(x) > 1 / cg_tame_limit(kind) && fabs(x) < cg_tame_limit(kind));
}

CG_INLINE void cg_record_absorb(double *record, int first, int terms, double x) {
    if (cg_absorb(record + first, terms, x) != 0)
        record[CG_RECORD_SUM] = NAN;
}

/* A product's rounding error is too small for the first term, so it starts at the second. */
CG_INLINE void cg_record_absorb_product(double *record, int first, int terms, double x, double y) {
    cg_record_absorb(record, first, terms, x * y);
    cg_record_absorb(record, first + 1, terms - 1, fma(x, y, -(x * y)));
}

CG_INLINE void cg_record_see(double *record, uint64_t key) {
    if (key > (uint64_t)cg_bits_of(record[CG_RECORD_KEY]))
        record[CG_RECORD_KEY] = cg_real_of((int64_t)key);
}

CG_INLINE void cg_record_add_weighted(double *record, cg_record_kind kind, double x, double weight) {
    const int squares = cg_squares_at(kind), terms = cg_square_terms(kind);
    cg_record_absorb(record, cg_weights_at(kind), CG_WEIGHT_TERMS, weight);
    cg_record_absorb_product(record, CG_RECORD_SUM, cg_sum_terms(kind), x, weight);
    if (terms) {
        cg_record_absorb_product(record, squares, terms, x, x * weight);
        cg_record_absorb_product(record, squares + 1, terms - 1, x, fma(x, weight, -(x * weight)));
    }
    if (!cg_factor_is_tame(kind, x) || !cg_factor_is_tame(kind, weight)) {
        record[CG_RECORD_SUM] = NAN;
        record[CG_RECORD_INFINITE] += isinf(x) ? x * weight : 0;
    }
}

/* Takes in one value: `integer` for the integer types, else `real`. */
CG_INLINE void cg_record_add(double *record, cg_record_kind kind, cgdist_dtype type, double real, int64_t integer,
                             double weight) {
    bool valid = !isnan(real);
    record[CG_RECORD_VALID] += valid ? 1 : 0;
    if (cg_keeps_key(kind)) {
        uint64_t key = cg_is_float(type) ? cg_key_of_real(real) : cg_key_of_integer(integer);
        cg_record_see(record, !valid ? 0 : kind == CG_OF_MIN ? ~key : key);
        return;
    }
    double x = valid ? real : 0;
    if (type == CGDIST_I64 && fabs(x) >= 0x1p53) {
        cg_record_absorb(record, CG_RECORD_SUM, cg_sum_terms(kind),
                         kind == CG_OF_SUM ? (double)(integer & 0xffffffff) : NAN);
        x = (double)(integer - (integer & 0xffffffff));
    }
    if (cg_keeps_weights(kind)) {
        cg_record_add_weighted(record, kind, x, valid ? weight : 0);
        return;
    }
    if (cg_absorb(record + CG_RECORD_SUM, cg_sum_terms(kind), x) != 0) {
        record[CG_RECORD_SUM] = NAN;
        record[CG_RECORD_INFINITE] += isinf(x) ? x : 0;
    }
    if (kind == CG_OF_MOMENTS) {
        if (type == CGDIST_F32)
            cg_record_absorb(record, cg_squares_at(kind), cg_square_terms(kind), x * x);
        else
            cg_record_absorb_product(record, cg_squares_at(kind), cg_square_terms(kind), x, x);
        if (!cg_factor_is_tame(kind, x))
            record[CG_RECORD_SUM] = NAN;
    }
}

CG_INLINE void cg_expansions_merge(double *record, const double *other, int first, int terms) {
    CG_UNROLL
    for (int t = 0; t < terms; t++)
        cg_record_absorb(record, first, terms, other[first + t]);
}

CG_INLINE void cg_record_merge(double *record, const double *other, cg_record_kind kind) {
    record[CG_RECORD_VALID] += other[CG_RECORD_VALID];
    if (cg_keeps_key(kind)) {
        cg_record_see(record, (uint64_t)cg_bits_of(other[CG_RECORD_KEY]));
        return;
    }
    record[CG_RECORD_INFINITE] += other[CG_RECORD_INFINITE];
    cg_expansions_merge(record, other, CG_RECORD_SUM, cg_sum_terms(kind));
    cg_expansions_merge(record, other, cg_squares_at(kind), cg_square_terms(kind));
    cg_expansions_merge(record, other, cg_weights_at(kind), cg_keeps_weights(kind) ? CG_WEIGHT_TERMS : 0);
}

CG_INLINE void cg_fold_records_item(const cg_fold_records_args *a, int64_t i) {
    const int words = cg_record_words(a->kind);
    double record[CG_RECORD_MOST] = {0}, other[CG_RECORD_MOST] = {0};
    for (int w = 0; w < words; w++)
        record[w] = a->records[w * a->stride + i];
    for (int64_t at = i + a->items.end; at < a->count; at += a->items.end) {
        for (int w = 0; w < words; w++)
            other[w] = a->records[w * a->stride + at];
        for (int w = 0; w < words; w++)
            a->records[w * a->stride + at] = 0;
        if (other[CG_RECORD_VALID] != 0)
            cg_record_merge(record, other, a->kind);
    }
    for (int w = 0; w < words; w++)
        a->records[w * a->stride + i] = record[w];
}

/* A weight that is NaN shows here too, whatever else the record has met. */
CG_INLINE bool cg_record_spoilt(const double *record, cg_record_kind kind) {
    return !cg_keeps_key(kind) && ((record[CG_RECORD_INFINITE] == 0 && !isfinite(record[CG_RECORD_SUM])) ||
                                   (cg_keeps_weights(kind) && !isfinite(record[cg_weights_at(kind)])));
}

#endif
