/* Exponentials, logarithms and powers, to within an ulp. Like the sine, they use only operations that IEEE 754 defines
 * to the bit. They choose between values and never branch, so that loops over them become vector code. */
#ifndef CG_SHARED_EXPONENTIAL_H
#define CG_SHARED_EXPONENTIAL_H

#include "kernels/shared/expansion.h"

/* The head has so few bits that its product with any exponent is exact. */
#define CG_LN2_HEAD 0x1.62e42fefa38p-1
#define CG_LN2_TAIL 0x1.ef35793c7673p-45

/* A sum with these is rounded to a whole number, which then stands in its last bits. */
#define CG_ROUNDER 0x1.8p52
#define CG_ROUNDER_F32 0x1.8p23F

typedef struct {
    double head, tail;
} cg_pair;

CG_INLINE uint64_t cg_f64_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

CG_INLINE double cg_f64_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

CG_INLINE uint32_t cg_f32_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

CG_INLINE float cg_f32_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* e^(x + tail) = 2^k e^r. The power of two comes in two factors, so that it can overflow or become subnormal. */
CG_INLINE double cg_exp_of_pair(double x, double tail) {
    x = x < -750 ? -750 : x > 710 ? 710 : x;
    const double rounded = fma(x, 0x1.71547652b82fep+0, CG_ROUNDER), k = rounded - CG_ROUNDER;
    const double reduced = fma(k, -CG_LN2_HEAD, x), rest = fma(k, -CG_LN2_TAIL, tail), r = reduced + rest;
    double p = 1 / 6227020800.0;
    p = fma(p, r, 1 / 479001600.0);
    p = fma(p, r, 1 / 39916800.0);
    p = fma(p, r, 1 / 3628800.0);
    p = fma(p, r, 1 / 362880.0);
    p = fma(p, r, 1 / 40320.0);
    p = fma(p, r, 1 / 5040.0);
    p = fma(p, r, 1 / 720.0);
    p = fma(p, r, 1 / 120.0);
    p = fma(p, r, 1 / 24.0);
    p = fma(p, r, 1 / 6.0);
    p = fma(p, r, 0.5);
    const double leading = 1 + reduced, value = leading + fma(r * r, p, 1 - leading + reduced + rest);
    const uint64_t biased = cg_f64_bits(rounded) + 2046, half = biased >> 1;
    return value * cg_f64_of(half << 52) * cg_f64_of((biased - half) << 52);
}

CG_INLINE double cg_exp(double x) {
    return cg_exp_of_pair(x, 0);
}

CG_INLINE float cg_exp_f32(float x) {
    x = x < -105 ? -105 : x > 89 ? 89 : x;
    const float rounded = fmaf(x, 0x1.715476p+0F, CG_ROUNDER_F32), k = rounded - CG_ROUNDER_F32;
    const float r = fmaf(k, 0x1.05c61p-29F, fmaf(k, -0x1.62e43p-1F, x));
    float p = 1 / 5040.0F;
    p = fmaf(p, r, 1 / 720.0F);
    p = fmaf(p, r, 1 / 120.0F);
    p = fmaf(p, r, 1 / 24.0F);
    p = fmaf(p, r, 1 / 6.0F);
    p = fmaf(p, r, 0.5F);
    const float value = fmaf(fmaf(p, r, 1), r, 1);
    const uint32_t biased = cg_f32_bits(rounded) + 254, half = biased >> 1;
    return value * cg_f32_of(half << 23) * cg_f32_of((biased - half) << 23);
}

/* The logarithm of a finite x > 0 to 63 bits, which a power needs. With x = 2^k m and m within a factor of the root of
 * two from 1, it is k ln 2 + 2 atanh(s) for s = (m - 1) / (m + 1). The series' first two terms are kept in pairs. */
CG_INLINE cg_pair cg_log_pair(double x) {
    const uint64_t root_of_half = UINT64_C(0x3fe6a09e667f3bcd), one = UINT64_C(0x3ff0000000000000);
    const uint64_t bits = cg_f64_bits(x < 0x1p-1022 ? x * 0x1p54 : x) + (one - root_of_half);
    const double k = cg_f64_of(cg_f64_bits(0x1p52) | bits >> 52) - (x < 0x1p-1022 ? 0x1p52 + 1077 : 0x1p52 + 1023);
    const double m = cg_f64_of((bits << 12 >> 12) + root_of_half), sum = m + 1, inverse = 1 / sum;
    const double s = (m - 1) * inverse, s_tail = fma(-s, m - (sum - 1), fma(-s, sum, m - 1)) * inverse;
    const double z = s * s, cube = s * z, cube_tail = fma(s, fma(s, s, -z), fma(s, z, -cube));
    double p = 2 / 25.0;
    p = fma(p, z, 2 / 23.0);
    p = fma(p, z, 2 / 21.0);
    p = fma(p, z, 2 / 19.0);
    p = fma(p, z, 2 / 17.0);
    p = fma(p, z, 2 / 15.0);
    p = fma(p, z, 2 / 13.0);
    p = fma(p, z, 2 / 11.0);
    p = fma(p, z, 2 / 9.0);
    p = fma(p, z, 2 / 7.0);
    p = fma(p, z, 2 / 5.0);
    const double factor = fma(p, z, 2 / 3.0), factor_tail = fma(p, z, 2 / 3.0 - factor) + 0x1.5555555555555p-55;
    const double term = cube * factor;
    double tail = fma(cube_tail, factor, fma(cube, factor_tail, fma(cube, factor, -term)));
    tail = fma(k, CG_LN2_TAIL, fma(2 * s_tail, fma(z, z, z) + 1, tail));
    const double first = fma(k, CG_LN2_HEAD, 2 * s), second = first + term;
    tail += (fma(k, CG_LN2_HEAD, -first) + 2 * s) + (first - second + term);
    const cg_pair value = {second + tail, second - (second + tail) + tail};
    return value;
}

/* `value` for a finite x > 0, and else what any logarithm of x is. */
CG_INLINE double cg_log_or_limit(double x, double value) {
    const double limit = x == 0 ? -(double)INFINITY : x < 0 ? (double)NAN : x;
    return ((x > 0) & (x < (double)INFINITY)) ? value : limit;
}

CG_INLINE double cg_log(double x) {
    return cg_log_or_limit(x, cg_log_pair(x).head);
}

CG_INLINE double cg_log10(double x) {
    const double head = 0x1.bcb7b1526e50ep-2, tail = 0x1.95355baaafad3p-57; /* of 1 / ln 10 */
    const cg_pair natural = cg_log_pair(x);
    return cg_log_or_limit(x, fma(natural.head, head, fma(natural.tail, head, natural.head * tail)));
}

/* With the special cases of C's pow. */
CG_INLINE double cg_pow(double x, double y) {
    const double base = fabs(x);
    const cg_pair logarithm = cg_log_pair(base);
    const double product = y * cg_log_or_limit(base, logarithm.head);
    const double tail = fma(y, logarithm.tail, fma(y, logarithm.head, -product));
    double value = cg_exp_of_pair(product, fabs(product) < 750 ? tail : 0);
    value = ((base == 1) & (y == y)) ? 1 : value;
    value = ((rint(y) == y) & (rint(0.5 * y) != 0.5 * y)) ? copysign(value, x) : value;
    value = ((rint(y) != y) & (x < 0) & (base < (double)INFINITY)) ? (double)NAN : value;
    return ((x == 1) | (y == 0)) ? 1 : value;
}

#endif
