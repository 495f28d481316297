/* The sliced product, from the factors to planes of bytes. args/sliced.h has the method. */
#ifndef CG_SHARED_SLICED_LINES_H
#define CG_SHARED_SLICED_LINES_H

#include "kernels/args/sliced.h"
#include "kernels/shared/atomic.h"

#ifdef __CUDA_ARCH__
#define CG_SLICED_UNROLL _Pragma("unroll 8")
#define CG_SLICED_UNROLL_ALL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CG_SLICED_UNROLL
#define CG_SLICED_UNROLL_ALL
#else
#define CG_SLICED_UNROLL
#define CG_SLICED_UNROLL_ALL _Pragma("GCC unroll 16")
#endif

/* Calls a function with the type as a constant, so that its loops do not ask for it. */
#define CG_FOR_PRODUCT_TYPE(type, function, ...)                \
    ((type) == CGDIST_F32   ? function(CGDIST_F32, __VA_ARGS__) \
     : (type) == CGDIST_F64 ? function(CGDIST_F64, __VA_ARGS__) \
                            : function(CGDIST_I64, __VA_ARGS__))

CG_INLINE int cg_bit_length(uint64_t x) {
#ifdef __CUDA_ARCH__
    return 64 - __clzll((long long)x);
#else
    return x ? 64 - __builtin_clzll(x) : 0;
#endif
}

CG_INLINE uint64_t cg_magnitude_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits & (UINT64_MAX >> 1);
}

/* A normal magnitude is below 2 to this power, and at least half that. */
CG_INLINE int cg_exponent_above(uint64_t bits) {
    return (int)(bits >> 52) - 1022;
}

CG_INLINE double cg_two_to(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* As many as leave room for k squares in 62 bits. */
CG_INLINE int cg_survey_bits(int64_t k) {
    return (62 - cg_bit_length((uint64_t)k)) / 2;
}

/* Every power of two that slicing needs must be a normal double, and integers must be exact as doubles. That also
 * rules out infinities and NaNs. */
CG_INLINE bool cg_can_slice(cgdist_dtype type, uint64_t top) {
    return cg_exponent_above(top) >= -900 && cg_exponent_above(top) <= (type == CGDIST_I64 ? 53 : 900);
}

typedef struct {
    int64_t at, stride;
    int count;
} cg_survey_run;

CG_INLINE void cg_survey_ends(cgdist_dtype type, const void *values, cg_survey_run run, cg_line_survey *survey) {
    uint64_t top = 0;
    int fineness = 0;
    CG_SLICED_UNROLL
    for (int e = 0; e < run.count; e++) {
        const uint64_t bits = cg_magnitude_bits(cg_get_real(values, type, run.at + e * run.stride));
        const uint64_t digits = bits | UINT64_C(1) << 52;
        const int lowest = cg_exponent_above(bits) - 54 + cg_bit_length(digits & (0 - digits));
        top = bits > top ? bits : top;
        fineness = bits != 0 && CG_FINEST - lowest > fineness ? CG_FINEST - lowest : fineness;
    }
    cg_atomic_raise_wide(&survey->top, top);
    cg_atomic_raise_wide(&survey->fineness, (uint64_t)fineness);
}

CG_INLINE void cg_survey_sums(cgdist_dtype type, const void *values, cg_survey_run run, int bits,
                              cg_line_survey *survey) {
    if (!cg_can_slice(type, survey->top))
        return;
    const double scale = cg_two_to(bits - cg_exponent_above(survey->top));
    int64_t sum = 0, squares = 0;
    CG_SLICED_UNROLL
    for (int e = 0; e < run.count; e++) {
        const double x = fabs(cg_get_real(values, type, run.at + e * run.stride));
        const int32_t above = (int32_t)(x * scale) + (x != 0);
        sum += above;
        squares += (int64_t)above * above;
    }
    cg_atomic_add_wide(&survey->sum, sum);
    cg_atomic_add_wide(&survey->squares, squares);
}

/* Neighbouring items read neighbouring addresses. */
CG_INLINE void cg_survey_lines_item(const cg_survey_lines_args *a, int64_t i) {
    const cg_lines *in = &a->in;
    const int64_t line = in->depth_stride == 1 ? i / a->parts : i % in->lines;
    const int64_t part = in->depth_stride == 1 ? i % a->parts : i / in->lines;
    const int64_t first = part / a->lanes * a->lanes * CG_SURVEY_RUN + part % a->lanes;
    const cg_survey_run run = {line * in->line_stride + first * in->depth_stride, a->lanes * in->depth_stride,
                               (int)cg_clamp(cg_ceil_div(in->depth - first, a->lanes), 0, CG_SURVEY_RUN)};
    if (a->sums)
        CG_FOR_PRODUCT_TYPE(in->type, cg_survey_sums, in->values, run, cg_survey_bits(a->k), &a->surveys[line]);
    else
        CG_FOR_PRODUCT_TYPE(in->type, cg_survey_ends, in->values, run, &a->surveys[line]);
}

/* How many bits a line's 2-norm gets. The least are what 7 and 14 moduli hold. A line whose weight lies in few elements
 * gets a bit more for each doubling of its root mean square over its mean magnitude. */
CG_INLINE int cg_bits_of_line(cgdist_dtype type, int64_t k, const cg_line_survey *survey) {
    const double spread = (double)k * (double)survey->squares / ((double)survey->sum * (double)survey->sum);
    const int skew = (cg_exponent_above(cg_magnitude_bits(spread)) - 1) / 2;
    return (int)(type == CGDIST_F32 ? cg_clamp(25 + skew, 27, 31) : type == CGDIST_F64 ? cg_min(54 + skew, 62) : 62);
}

CG_INLINE void cg_scale_lines_item(const cg_scale_lines_args *a, int64_t i) {
    const cg_line_survey *survey = &a->surveys[i];
    if (!cg_can_slice(a->type, survey->top)) {
        /* Zeros overflow with nothing, and the rest count as overflowing even with zeros. */
        const cg_line_scale none = {0, 0, 0, 0, 0, 0, survey->top == 0 ? -2000 : 4000};
        a->scales[i] = none;
        return;
    }
    const int unit = cg_exponent_above(survey->top) - cg_survey_bits(a->k);
    const int size = unit + (cg_bit_length((uint64_t)survey->squares) + 1) / 2;
    const int lowest = a->type == CGDIST_I64 ? 0 : CG_FINEST - (int)survey->fineness;
    const int quantum = (int)cg_max(size - cg_bits_of_line(a->type, a->k, survey), lowest);
    const double sum = (double)survey->sum * cg_two_to(unit - quantum), slip = quantum > lowest ? 0.5 : 0;
    /* The mean magnitude is 4 to 8 steps. */
    const int step = cg_exponent_above(cg_magnitude_bits(sum / (double)a->k)) - 3;
    const cg_line_scale scale = {cg_two_to(quantum),
                                 cg_two_to(-quantum),
                                 cg_two_to(step),
                                 cg_two_to(-step),
                                 sum + slip * (double)a->k,
                                 (float)slip,
                                 size};
    a->scales[i] = scale;
    cg_atomic_raise_wide(&a->summary->bits[i >= a->rows], (uint64_t)(size - quantum));
    cg_atomic_raise_wide(&a->summary->inexact, quantum > lowest);
}

/* An integer of up to 63 bits, in parts whose residues add up within 32. */
typedef struct {
    int32_t low, middle, high;
} cg_limbs;

CG_INLINE void cg_store_bytes(int8_t *to, const uint32_t words[2]) {
#ifdef __CUDA_ARCH__
    *(uint2 *)to = make_uint2(words[0], words[1]);
#else
    for (int e = 0; e < CG_SLICE_RUN; e++)
        to[e] = (int8_t)(words[e / 4] >> e % 4 * 8);
#endif
}

/* Each is taken with 128 added, which flipping the top bit takes off again. */
CG_INLINE void cg_store_residues(int8_t *to, const cg_limbs *x, int32_t modulus) {
    const int32_t middle = (1 << 21) % modulus, high = middle * middle % modulus;
    uint32_t words[2] = {0x80808080U, 0x80808080U};
    CG_SLICED_UNROLL_ALL
    for (int e = 0; e < CG_SLICE_RUN; e++) {
        const int32_t positive = x[e].low + x[e].middle * middle + x[e].high * high + (modulus << 21) + 128;
        words[e / 4] ^= (uint32_t)positive % (uint32_t)modulus << e % 4 * 8;
    }
    cg_store_bytes(to, words);
}

CG_INLINE void cg_load_run(cgdist_dtype type, const cg_lines *in, int64_t line, int64_t first, double *x) {
    const int64_t at = line * in->line_stride + first * in->depth_stride;
    CG_SLICED_UNROLL_ALL
    for (int e = 0; e < CG_SLICE_RUN; e++)
        x[e] = cg_get_real(in->values, type, at + cg_min(e, in->depth - 1 - first) * in->depth_stride);
    CG_SLICED_UNROLL_ALL
    for (int e = 0; e < CG_SLICE_RUN; e++)
        x[e] = first + e < in->depth ? x[e] : 0;
}

/* 32 items take 8 lines to a depth of 32, so that whichever way the lines lie, they read and write runs of 32 bytes or
 * more. The tiles follow each other as the values do. */
CG_INLINE void cg_slice_lines_item(const cg_slice_lines_args *a, int64_t i) {
    const cg_lines *in = &a->in;
    const bool along = in->depth_stride == 1;
    const int64_t tile = i / CG_SLICE_TILE, within = i % CG_SLICE_TILE;
    const int64_t across = along ? cg_ceil_div(a->depth, CG_SLICE_TILE) : a->lines / CG_SLICE_LINES;
    const int64_t slow = tile / across, fast = tile - slow * across;
    const int64_t line = (along ? slow : fast) * CG_SLICE_LINES + within / 4 % CG_SLICE_LINES;
    const int64_t first = (along ? fast : slow) * CG_SLICE_TILE + (within / 32 * 4 + within % 4) * CG_SLICE_RUN;
    if (first >= a->depth)
        return;
    const double per_quantum = line < in->lines ? a->scales[line].per_quantum : 0;
    const double per_step = line < in->lines ? a->scales[line].per_step : 0;
    double x[CG_SLICE_RUN] = {0};
    if (per_quantum != 0 && first < in->depth)
        CG_FOR_PRODUCT_TYPE(in->type, cg_load_run, in, line, first, x);
    cg_limbs limbs[CG_SLICE_RUN];
    uint32_t magnitudes[2] = {0, 0};
    CG_SLICED_UNROLL_ALL
    for (int e = 0; e < CG_SLICE_RUN; e++) {
        const double quanta = x[e] * per_quantum, steps = fabs(quanta) * per_step;
        const int64_t whole = llrint(quanta);
        limbs[e].low = (int32_t)(whole & 0x1fffff);
        limbs[e].middle = (int32_t)(whole >> 21 & 0x1fffff);
        limbs[e].high = (int32_t)(whole >> 42);
        magnitudes[e / 4] |= (uint32_t)(steps < INT8_MAX ? steps : INT8_MAX) << e % 4 * 8;
    }
    int8_t *to = a->planes + line * a->depth + first;
    const int64_t plane = a->lines * a->depth;
#define CG_SLICE(p, modulus) \
    if ((p) < a->moduli)     \
        cg_store_residues(to + (p)*plane, limbs, modulus);
    CG_MODULI(CG_SLICE)
#undef CG_SLICE
    if (a->magnitudes)
        cg_store_bytes(to + a->moduli * plane, magnitudes);
}

#endif
