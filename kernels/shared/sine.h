/* Sine, cosine and tangent, to within an ulp. They use only operations that IEEE 754 defines to the bit, so they give
 * the same results on every device and with every C library. */
#ifndef CG_SHARED_SINE_H
#define CG_SHARED_SINE_H

#include "kernels/shared/exponential.h"

#define CG_HALF_PI_HEAD 0x1.921fb54442d18p+0
#define CG_HALF_PI_TAIL 0x1.1a62633145c07p-54
#define CG_HALF_PI_REST (-0x1.f1976b7ed8fbcp-110)

/* quadrants * pi/2 + head + tail, where |head| is at most about pi/4 and the tail is under its last place. */
typedef struct {
    int quadrants;
    double head, tail;
} cg_angle;

/* The two Taylor series end where the next term is under a fiftieth of an ulp. */
CG_INLINE cg_pair cg_small_sine(double x, double tail) {
    const double z = x * x;
    double p = 1 / 355687428096000.0;
    p = fma(p, z, -1 / 1307674368000.0);
    p = fma(p, z, 1 / 6227020800.0);
    p = fma(p, z, -1 / 39916800.0);
    p = fma(p, z, 1 / 362880.0);
    p = fma(p, z, -1 / 5040.0);
    p = fma(p, z, 1 / 120.0);
    p = fma(p, z, -1 / 6.0);
    const cg_pair terms = {x, fma(x * z, p, tail * (1 - 0.5 * z))};
    return terms;
}

CG_INLINE cg_pair cg_small_cosine(double x, double tail) {
    const double z = x * x;
    double p = 1 / 20922789888000.0;
    p = fma(p, z, -1 / 87178291200.0);
    p = fma(p, z, 1 / 479001600.0);
    p = fma(p, z, -1 / 3628800.0);
    p = fma(p, z, 1 / 40320.0);
    p = fma(p, z, -1 / 720.0);
    p = fma(p, z, 1 / 24.0);
    const double leading = 1 - 0.5 * z, lost = fma(-0.5 * x, x, 1 - leading);
    const cg_pair terms = {leading, fma(z * z, p, lost - x * tail)};
    return terms;
}

CG_INLINE double cg_sine_of(cg_angle a) {
    const cg_pair terms = a.quadrants & 1 ? cg_small_cosine(a.head, a.tail) : cg_small_sine(a.head, a.tail);
    const double value = terms.head + terms.tail;
    return a.quadrants & 2 ? 0 - value : value;
}

/* The angle of quadrants + head + tail right angles. */
CG_INLINE cg_angle cg_right_angles(int quadrants, double head, double tail) {
    cg_angle a = {quadrants, head * CG_HALF_PI_HEAD, 0};
    const double rest = fma(head, CG_HALF_PI_HEAD, -a.head) + fma(head, CG_HALF_PI_TAIL, tail * CG_HALF_PI_HEAD);
    a.tail = cg_two_sum(&a.head, rest);
    return a;
}

/* sin(pi m / n), for m >= 0 and 0 < n < 2^52. The reduction is in integers, so 0 and 1 are exact. */
CG_INLINE double cg_sin_pi_ratio(int64_t m, int64_t n) {
    m %= 2 * n;
    const int64_t quadrants = (4 * m + n) / (2 * n);
    const double left = (double)(2 * m - quadrants * n), head = left / (double)n;
    return cg_sine_of(cg_right_angles((int)quadrants, head, fma(-head, (double)n, left) / (double)n));
}

/* 64 bits of 2/pi, of which the last stands for 2^-place. */
CG_INLINE uint64_t cg_bits_of_two_over_pi(int place) {
    static const uint64_t words[] = {0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
                                     0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
                                     0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
                                     0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
                                     0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    const int word = place / 64, shift = place % 64;
    return words[word] << shift | words[word + 1] >> 1 >> (63 - shift);
}

/* Payne and Hanek's reduction, for a finite x >= 2^-10. The bits of 2/pi before the window add whole turns to the
 * product. No double lies within 2^-62 of a multiple of pi/2, so 128 bits of the product leave 64 that count. */
CG_INLINE cg_angle cg_reduce_large(double x) {
    __extension__ typedef unsigned __int128 wide;
    const uint64_t bits = cg_f64_bits(x), one = UINT64_C(1) << 52, mantissa = bits % one + one;
    const int place = (int)(bits >> 52) - 1075 + 62;
    const wide window = (wide)cg_bits_of_two_over_pi(place) << 64 | cg_bits_of_two_over_pi(place + 64);
    const wide product = mantissa * window + ((wide)mantissa * cg_bits_of_two_over_pi(place + 128) >> 64);
    /* Half a right angle more makes the top two bits the nearest quadrant. The others go in three exact pieces. */
    const wide nearest = product + ((wide)1 << 125);
    const uint64_t piece = (UINT64_C(1) << 42) - 1;
    double head = (double)((uint64_t)(nearest >> 84) & piece) * 0x1p-42 - 0.5;
    double tail = cg_two_sum(&head, (double)((uint64_t)(nearest >> 42) & piece) * 0x1p-84);
    tail += cg_two_sum(&head, (double)((uint64_t)nearest & piece) * 0x1p-126);
    return cg_right_angles((int)(nearest >> 126), head, tail);
}

/* Below this, pi/2 in three parts is enough, and the first subtraction is exact. */
#define CG_LARGE_ANGLE 0x1p30

CG_INLINE cg_angle cg_reduce_moderate(double x) {
    const int quadrants = (int)(x * (1 / CG_HALF_PI_HEAD) + 0.5);
    const double k = quadrants, second = k * CG_HALF_PI_TAIL;
    cg_angle a = {quadrants, fma(-k, CG_HALF_PI_HEAD, x), 0};
    const double lost = cg_two_sum(&a.head, -second) - fma(k, CG_HALF_PI_TAIL, -second);
    a.tail = cg_two_sum(&a.head, fma(-k, CG_HALF_PI_REST, lost));
    return a;
}

/* Of |x|, or of 0 where that is not finite. A loop that knows of no large angle has no branch, and becomes vector code.
 */
CG_INLINE cg_angle cg_reduce_angle(double x, bool may_be_large) {
    x = cg_f64_of(cg_f64_bits(fabs(x)) & (0 - (uint64_t)(fabs(x) < (double)INFINITY)));
    return may_be_large && x >= CG_LARGE_ANGLE ? cg_reduce_large(x) : cg_reduce_moderate(x);
}

/* These three take x with its reduced angle. */
CG_INLINE double cg_sin_by(double x, cg_angle a) {
    const double value = cg_sine_of(a);
    return fabs(x) < (double)INFINITY ? (x > 0 ? value : x < 0 ? -value : x) : (double)NAN;
}

CG_INLINE double cg_cos_by(double x, cg_angle a) {
    a.quadrants++;
    const double value = cg_sine_of(a);
    return fabs(x) < (double)INFINITY ? value : (double)NAN;
}

CG_INLINE double cg_tan_by(double x, cg_angle a) {
    const cg_pair sine = cg_small_sine(a.head, a.tail), cosine = cg_small_cosine(a.head, a.tail);
    cg_pair over = a.quadrants & 1 ? cosine : sine, under = a.quadrants & 1 ? sine : cosine;
    over.tail = cg_two_sum(&over.head, over.tail);
    under.tail = cg_two_sum(&under.head, under.tail);
    const double ratio = over.head / under.head;
    const double size = ratio + fma(-ratio, under.tail, fma(-ratio, under.head, over.head) + over.tail) / under.head;
    const double value = a.quadrants & 1 ? -size : size;
    return fabs(x) < (double)INFINITY ? (x > 0 ? value : x < 0 ? -value : x) : (double)NAN;
}

CG_INLINE double cg_sin(double x) {
    return cg_sin_by(x, cg_reduce_angle(x, true));
}

CG_INLINE double cg_cos(double x) {
    return cg_cos_by(x, cg_reduce_angle(x, true));
}

CG_INLINE double cg_tan(double x) {
    return cg_tan_by(x, cg_reduce_angle(x, true));
}

#endif
