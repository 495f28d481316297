#include "base/exact.h"

__extension__ typedef unsigned __int128 uint128;

enum { TOP = CG_EXACT_WORDS - 1, UNIT_WORD = CG_EXACT_POINT / 32 };

void cg_exact_carry(cg_exact *sum) {
    int64_t carry = 0;
    for (int w = 0; w < TOP; w++) {
        int64_t value = sum->word[w] + carry;
        sum->word[w] = value & 0xffffffff;
        carry = value >> 32;
    }
    sum->word[TOP] += carry;
}

void cg_exact_merge(cg_exact *sum, const cg_exact *other) {
    for (int w = 0; w < CG_EXACT_WORDS; w++)
        sum->word[w] += other->word[w];
    cg_exact_carry(sum);
}

/* The absolute value with every word in 0..2^32-1, and the range of words that are not zero. */
typedef struct {
    cg_exact digits;
    int low, high; /* high is -1 for zero */
    bool negative;
} magnitude;

static magnitude magnitude_of(const cg_exact *sum) {
    magnitude m = {.digits = *sum, .high = TOP};
    cg_exact_carry(&m.digits);
    m.negative = m.digits.word[TOP] < 0;
    if (m.negative) {
        for (int w = 0; w < CG_EXACT_WORDS; w++)
            m.digits.word[w] = -m.digits.word[w];
        cg_exact_carry(&m.digits);
    }
    while (m.high >= 0 && m.digits.word[m.high] == 0)
        m.high--;
    while (m.low < m.high && m.digits.word[m.low] == 0)
        m.low++;
    return m;
}

static uint128 four_words(const magnitude *m, int first) {
    uint128 value = 0;
    for (int w = first + 3; w >= first; w--)
        value = value << 32 | (uint64_t)(w >= 0 ? m->digits.word[w] : 0);
    return value;
}

/* The exponent of the leading bit. */
static int leading_exponent(const magnitude *m) {
    return 32 * m->high + 63 - __builtin_clzll((uint64_t)m->digits.word[m->high]) - CG_EXACT_POINT;
}

static double round_magnitude(const magnitude *m, int scale) {
    int first = m->high - 3;
    uint128 head = four_words(m, first) | (m->low < first); /* the lowest bit stands for all that follows */
    int head_exponent = 32 * first - CG_EXACT_POINT + scale;
    int last_place = (int)cg_max(leading_exponent(m) + scale - 52, -1074);
    int dropped = last_place - head_exponent;
    if (dropped >= 128)
        return dropped == 128 && head > (uint128)1 << 127 ? 0x1p-1074 : 0;
    uint128 kept = head >> dropped, rest = head - (kept << dropped), half = (uint128)1 << (dropped - 1);
    kept += rest > half || (rest == half && (kept & 1));
    return ldexp((double)(uint64_t)kept, last_place);
}

double cg_exact_round(const cg_exact *sum, int scale) {
    magnitude m = magnitude_of(sum);
    if (m.high < 0)
        return 0;
    double value = round_magnitude(&m, scale);
    return m.negative ? -value : value;
}

void cg_exact_digits(const cg_exact *sum, char text[48]) {
    magnitude m = magnitude_of(sum);
    uint128 value = four_words(&m, UNIT_WORD);
    char reversed[40];
    int count = 0;
    do {
        reversed[count++] = (char)('0' + (int)(value % 10));
        value /= 10;
    } while (value);
    if (m.negative)
        *text++ = '-';
    while (count)
        *text++ = reversed[--count];
    *text = '\0';
}

bool cg_exact_integer(const cg_exact *sum, int64_t *value) {
    magnitude m = magnitude_of(sum);
    uint128 size = four_words(&m, UNIT_WORD);
    *value = (int64_t)(m.negative ? 0 - (uint64_t)size : (uint64_t)size);
    return size <= (uint128)INT64_MAX + m.negative;
}

double cg_exact_root(const cg_exact *sum, double divisor) {
    magnitude m = magnitude_of(sum);
    if (m.high < 0)
        return 0;
    int half = leading_exponent(&m) / 2;
    return ldexp(sqrt(round_magnitude(&m, -2 * half)) / divisor, half);
}

cg_exact cg_exact_spread(const cg_exact *sum, const cg_exact *squares, int64_t count) {
    magnitude s = magnitude_of(sum), q = magnitude_of(squares);
    cg_exact spread = {{0}};
    for (int w = q.low; w <= q.high; w++)
        for (int half = 0; half < 2; half++) {
            uint64_t factor = (uint64_t)count >> (32 * half) & 0xffffffff;
            int exponent = 32 * (w + half) - CG_EXACT_POINT;
            cg_exact_add_term(&spread, (cg_term){(uint64_t)q.digits.word[w] * factor, exponent, false});
        }
    /* A sum of doubles has no bit below 2^-1074, in word 34, so the products start at word 0. */
    for (int i = s.low; i <= s.high; i++)
        for (int j = s.low; j <= s.high; j++) {
            uint64_t product = (uint64_t)s.digits.word[i] * (uint64_t)s.digits.word[j];
            cg_exact_add_term(&spread, (cg_term){product, 32 * (i + j) - 2 * CG_EXACT_POINT, true});
        }
    return spread;
}
