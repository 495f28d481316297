/* The record that stands for one result of a reduction along an axis.
 *
 * Sums are kept as expansions. A record that cannot hold its sum exactly is spoilt, with NaN in its first term, and
 * the driver works that result out again with the long accumulator. */
#ifndef CG_SHARED_AXIS_H
#define CG_SHARED_AXIS_H

#include "kernels/args/reduce.h"
#include "kernels/shared/expansion.h"

enum { CG_SUM_TERMS = 3, CG_SQUARE_TERMS = 5 };
enum {
    CG_RECORD_VALID,               /* how many values were not NaN */
    CG_RECORD_KEY,                 /* the bits of the greatest key, complemented for a minimum */
    CG_RECORD_SUM = CG_RECORD_KEY, /* or else an expansion */
    CG_RECORD_SQUARES = CG_RECORD_SUM + CG_SUM_TERMS,
    CG_RECORD_MOST = CG_RECORD_SQUARES + CG_SQUARE_TERMS
};

CG_INLINE int cg_record_words(cg_axis_kind kind) {
    return kind == CG_AXIS_SUM ? CG_RECORD_SQUARES : kind == CG_AXIS_MOMENTS ? CG_RECORD_MOST : CG_RECORD_KEY + 1;
}

CG_INLINE void cg_record_absorb(double *record, int first, int terms, double x) {
    if (cg_absorb(record + first, terms, x) != 0)
        record[CG_RECORD_SUM] = NAN;
}

CG_INLINE void cg_record_see(double *record, uint64_t key) {
    if (key > (uint64_t)cg_bits_of(record[CG_RECORD_KEY]))
        record[CG_RECORD_KEY] = cg_real_of((int64_t)key);
}

/* Takes in one value: `integer` for the integer types, else `real`. */
CG_INLINE void cg_record_add(double *record, cg_axis_kind kind, cgdist_dtype type, double real, int64_t integer) {
    bool valid = !isnan(real);
    record[CG_RECORD_VALID] += valid ? 1 : 0;
    if (kind == CG_AXIS_MIN || kind == CG_AXIS_MAX) {
        uint64_t key = cg_is_float(type) ? cg_key_of_real(real) : cg_key_of_integer(integer);
        cg_record_see(record, !valid ? 0 : kind == CG_AXIS_MIN ? ~key : key);
        return;
    }
    double x = valid ? real : 0;
    bool rounded = type == CGDIST_I64 && fabs(x) >= 0x1p53;
    if (rounded) {
        cg_record_absorb(record, CG_RECORD_SUM, CG_SUM_TERMS, (double)(integer & 0xffffffff));
        x = (double)(integer - (integer & 0xffffffff));
    }
    cg_record_absorb(record, CG_RECORD_SUM, CG_SUM_TERMS, x);
    if (kind == CG_AXIS_MOMENTS) {
        cg_record_absorb(record, CG_RECORD_SQUARES, CG_SQUARE_TERMS, x * x);
        if (type != CGDIST_F32)
            cg_record_absorb(record, CG_RECORD_SQUARES, CG_SQUARE_TERMS, fma(x, x, -(x * x)));
        if (rounded || !cg_square_is_tame(x))
            record[CG_RECORD_SUM] = NAN;
    }
}

CG_INLINE void cg_record_merge(double *record, const double *other, cg_axis_kind kind) {
    record[CG_RECORD_VALID] += other[CG_RECORD_VALID];
    if (kind == CG_AXIS_MIN || kind == CG_AXIS_MAX) {
        cg_record_see(record, (uint64_t)cg_bits_of(other[CG_RECORD_KEY]));
        return;
    }
    CG_UNROLL
    for (int t = 0; t < CG_SUM_TERMS; t++)
        cg_record_absorb(record, CG_RECORD_SUM, CG_SUM_TERMS, other[CG_RECORD_SUM + t]);
    CG_UNROLL
    for (int t = 0; t < (kind == CG_AXIS_MOMENTS ? CG_SQUARE_TERMS : 0); t++)
        cg_record_absorb(record, CG_RECORD_SQUARES, CG_SQUARE_TERMS, other[CG_RECORD_SQUARES + t]);
}

#endif
