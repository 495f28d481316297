/* The exact accumulator: a fixed-point integer wide enough for any sum of doubles or of their squares.
 *
 * Word w counts units of 2^(32 w - CG_EXACT_POINT). A word holds 64 bits but receives 32 at a time, so 2^30 additions
 * need no carry, and accumulators add word by word, in any order, across threads and ranks. */
#ifndef CG_EXACT_H
#define CG_EXACT_H

#include "base/base.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { CG_EXACT_WORDS = 140, CG_EXACT_POINT = 2176 };

typedef struct {
    int64_t word[CG_EXACT_WORDS];
} cg_exact;

/* +-magnitude * 2^exponent */
typedef struct {
    uint64_t magnitude;
    int exponent;
    bool negative;
} cg_term;

CG_INLINE int64_t cg_bits_of(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

CG_INLINE double cg_real_of(int64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* x must be finite. */
CG_INLINE cg_term cg_term_of_real(double x) {
    uint64_t bits = (uint64_t)cg_bits_of(x), implicit = UINT64_C(1) << 52;
    int biased = (int)(bits >> 52 & 0x7ff);
    cg_term term = {(bits & (implicit - 1)) | (biased ? implicit : 0), (biased ? biased : 1) - 1075, bits >> 63 != 0};
    return term;
}

CG_INLINE cg_term cg_term_of_integer(int64_t x) {
    cg_term term = {x < 0 ? 0 - (uint64_t)x : (uint64_t)x, 0, x < 0};
    return term;
}

/* A product has up to 128 bits, so it is two terms. */
CG_INLINE void cg_term_product(cg_term x, cg_term y, cg_term product[2]) {
    __extension__ unsigned __int128 bits = (unsigned __int128)x.magnitude * y.magnitude;
    cg_term low = {(uint64_t)bits, x.exponent + y.exponent, x.negative != y.negative};
    cg_term high = {(uint64_t)(bits >> 64), low.exponent + 64, low.negative};
    product[0] = low;
    product[1] = high;
}

CG_INLINE void cg_term_square(cg_term x, cg_term square[2]) {
    cg_term_product(x, x, square);
}

/* Cuts a term into what it adds to three neighbouring words, and gives the first of them. */
CG_INLINE int cg_term_pieces(cg_term x, int64_t piece[3]) {
    int position = x.exponent + CG_EXACT_POINT, shift = position & 31;
    uint64_t upper = x.magnitude >> (32 - shift);
    int64_t sign = x.negative ? -1 : 1;
    piece[0] = sign * (int64_t)(x.magnitude << shift & 0xffffffff);
    piece[1] = sign * (int64_t)(upper & 0xffffffff);
    piece[2] = sign * (int64_t)(upper >> 32);
    return position >> 5;
}

CG_INLINE void cg_exact_add_term(cg_exact *sum, cg_term x) {
    int64_t piece[3];
    int64_t *word = sum->word + cg_term_pieces(x, piece);
    word[0] += piece[0];
    word[1] += piece[1];
    word[2] += piece[2];
}

CG_INLINE void cg_exact_add(cg_exact *sum, double finite) {
    cg_exact_add_term(sum, cg_term_of_real(finite));
}

/* Propagates carries, which makes room for 2^30 more additions and gives each value one representation. */
void cg_exact_carry(cg_exact *sum);
void cg_exact_merge(cg_exact *sum, const cg_exact *other);

/* The value times 2^scale, rounded once, to nearest with ties to even. */
double cg_exact_round(const cg_exact *sum, int scale);

/* For sums of integers: the decimal digits, and the value if it fits. */
void cg_exact_digits(const cg_exact *sum, char text[48]);
bool cg_exact_integer(const cg_exact *sum, int64_t *value);

/* The same kind of accumulator with room for products of three doubles. */
enum { CG_WIDE_WORDS = 204, CG_WIDE_POINT = 3232 };
typedef struct {
    int64_t word[CG_WIDE_WORDS];
} cg_wide;

void cg_wide_add_term(cg_wide *sum, cg_term x);
void cg_wide_carry(cg_wide *sum);

/* fraction * 2^exponent: a value that is rounded once to 53 bits, and can neither overflow nor underflow. The exponent
 * is even, so that it halves in a square root. */
typedef struct {
    double fraction;
    int exponent;
} cg_scaled;

cg_scaled cg_exact_scaled(const cg_exact *sum);

/* weight * squares - sum^2, worked out exactly: weight^2 times the variance. */
cg_scaled cg_exact_spread(const cg_exact *sum, const cg_exact *squares, int64_t weight);
cg_scaled cg_weighted_spread(const cg_exact *sum, const cg_wide *squares, const cg_exact *weight);

#ifdef __cplusplus
}
#endif
#endif
