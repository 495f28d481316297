/* The sliced product, from the planes' sums to the result. args/sliced.h has the method. */
#ifndef CG_SHARED_SLICED_REBUILD_H
#define CG_SHARED_SLICED_REBUILD_H

#include "kernels/shared/elementwise.h"
#include "kernels/shared/sliced/lines.h"

CG_INLINE void cg_fold_sums_item(const cg_fold_sums_args *a, int64_t i) {
    int32_t *sum = a->of.sums + i;
#define CG_FOLD(p, modulus) \
    if ((p) < a->of.moduli) \
        sum[(p)*a->of.plane] %= (modulus);
    CG_MODULI(CG_FOLD)
#undef CG_FOLD
    if (a->of.magnitudes)
        sum[a->of.moduli * a->of.plane] = (int32_t)cg_min(sum[a->of.moduli * a->of.plane], CG_MOST_MAGNITUDE);
}

/* The integer behind a place of the planes, in two's complement; in 64 bits only, unless `wide`. It is well within
 * half the range, so the shares need only be roughly right. */
CG_INLINE cg_u128 cg_from_residues(const cg_rebuild_args *a, const int32_t *sum, bool wide) {
    const int most = wide ? CG_MOST_MODULI : CG_NARROW_MODULI, digits = wide ? CG_WEIGHT_DIGITS : CG_NARROW_DIGITS;
    int32_t residue[CG_MOST_MODULI];
    CG_SLICED_UNROLL_ALL
    for (int p = 0; p < most; p++)
        residue[p] = sum[a->rule.plane[p]];
    cg_u128 x = 0;
    double turns = 0;
    CG_SLICED_UNROLL_ALL
    for (int d = 0; d < digits; d++) {
        int64_t digit = 0;
        CG_SLICED_UNROLL_ALL
        for (int p = 0; p < most; p++)
            digit += (int64_t)residue[p] * a->rule.weight[p][d];
        x += (cg_u128)digit << d * CG_DIGIT_BITS;
        turns += (double)digit * a->rule.share[d];
    }
    const cg_u128 whole_turns = (cg_u128)llrint(turns);
    x -= a->rule.range * whole_turns;
    return wide ? x : (uint64_t)x;
}

/* Rounds once: the bits that are cut off leave a trace in the last one that is kept. */
CG_INLINE double cg_wide_to_double(cg_u128 x) {
    const bool negative = x >> 127;
    const cg_u128 size = negative ? 0 - x : x;
    const int cut = cg_bit_length((uint64_t)(size >> 64));
    const uint64_t kept = (uint64_t)(size >> cut) | (((uint64_t)size & ((UINT64_C(1) << cut) - 1)) != 0);
    return (negative ? -(double)kept : (double)kept) * cg_two_to(cut);
}

/* Whether an element may be kept; `size` and `steps` are the magnitudes of its sum and of its rough sum. Rounding the
 * lines must cost at most (k - 1) u sum |a| |b|, which leaves one u for rounding the result. And no sum in the tiled
 * kernel may be able to overflow: each is at most the product of the norms, or twice that once rounded. */
CG_INLINE bool cg_is_vouched_for(cgdist_dtype type, int64_t k, const cg_line_scale *row, const cg_line_scale *column,
                                 double size, int32_t steps) {
    const double u = type == CGDIST_F32 ? 0x1p-24 : type == CGDIST_F64 ? 0x1p-53 : 0;
    const int most_size = type == CGDIST_F32 ? 126 : type == CGDIST_F64 ? 1022 : 62;
    const double error = (double)row->slip * column->sum + (double)column->slip * row->sum;
    const double rough = (steps < CG_MOST_MAGNITUDE ? steps : CG_MOST_MAGNITUDE) * row->step * column->step;
    const double least = size - error > rough ? size - error : rough;
    return row->size + column->size <= most_size && error <= (double)(k - 1) * u * least;
}

CG_INLINE void cg_rebuild_rows(cgdist_dtype type, const cg_rebuild_args *a, int64_t first, int64_t j) {
    const cg_matmul_args *p = &a->product;
    const cg_line_scale column = a->columns[j];
    int chained = 0;
    for (int64_t i = first; i < cg_min(first + CG_REBUILD_ROWS, p->m); i++) {
        const cg_line_scale row = a->rows[i];
        const int32_t *sum = a->of.sums + i * a->of.pitch + j;
        const int32_t steps = a->of.magnitudes ? sum[a->of.moduli * a->of.plane] : 0;
        const cg_u128 whole = cg_from_residues(a, sum, type == CGDIST_F64);
        const double x = type == CGDIST_F64 ? cg_wide_to_double(whole) : (double)(float)(int64_t)whole;
        const bool kept = cg_is_vouched_for(type, p->k, &row, &column, fabs(x), steps);
        const double value = kept ? x * row.quantum * column.quantum : 0;
        if (type == CGDIST_F32)
            ((float *)p->c)[i * p->ldc + j] = (float)value + 0.0F;
        else if (type == CGDIST_F64)
            ((double *)p->c)[i * p->ldc + j] = value + 0.0;
        else
            ((int64_t *)p->c)[i * p->ldc + j] = kept ? (int64_t)whole : 0;
        a->chained[i * p->n + j] = !kept;
        chained += !kept;
    }
    if (chained > 0 && cg_atomic_load_wide(&a->summary->chained) <= a->few)
        cg_atomic_add_wide(&a->summary->chained, chained);
}

CG_INLINE void cg_rebuild_item(const cg_rebuild_args *a, int64_t i) {
    CG_FOR_PRODUCT_TYPE(a->product.type, cg_rebuild_rows, a, i / a->product.n * CG_REBUILD_ROWS, i % a->product.n);
}

/* Carries one element on as the tiled kernel would. */
CG_INLINE void cg_chain_element(cgdist_dtype type, const cg_matmul_args *p, int64_t i, int64_t j) {
    const int64_t at = i * p->ldc + j;
    float single = type == CGDIST_F32 ? ((float *)p->c)[at] : 0;
    double real = type == CGDIST_F64 ? ((double *)p->c)[at] : 0;
    int64_t integer = type == CGDIST_I64 ? ((int64_t *)p->c)[at] : 0, term = 0;
    bool fits = true;
    CG_SLICED_UNROLL
    for (int64_t l = 0; l < p->k; l++) {
        const int64_t left = i * p->lda + l, right = l * p->ldb + j;
        if (type == CGDIST_F32) {
            single = fmaf(((const float *)p->a)[left], ((const float *)p->b)[right], single);
        } else if (type == CGDIST_F64) {
            real = fma(((const double *)p->a)[left], ((const double *)p->b)[right], real);
        } else {
            fits &= cg_apply_i64(CGDIST_MUL, ((const int64_t *)p->a)[left], ((const int64_t *)p->b)[right], &term);
            fits &= cg_apply_i64(CGDIST_ADD, integer, term, &integer);
        }
    }
    if (type == CGDIST_I64)
        ((int64_t *)p->c)[at] = integer;
    else
        cg_set_real(p->c, type, at, (type == CGDIST_F32 ? single : real) + 0.0);
    if (!fits)
        cg_atomic_raise_wide(p->overflow, 1);
}

CG_INLINE void cg_mend_product_item(const cg_mend_product_args *a, int64_t at) {
    const cg_matmul_args *p = &a->product;
    if (!a->chained[at])
        return;
    const int64_t i = at / p->n, j = at % p->n;
    if (!a->tiled)
        CG_FOR_PRODUCT_TYPE(p->type, cg_chain_element, p, i, j);
    else if (p->type == CGDIST_F32)
        ((uint32_t *)p->c)[i * p->ldc + j] = ((const uint32_t *)a->tiled)[i * a->tiled_pitch + j];
    else
        ((uint64_t *)p->c)[i * p->ldc + j] = ((const uint64_t *)a->tiled)[i * a->tiled_pitch + j];
}

#endif
