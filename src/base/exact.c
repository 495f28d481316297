#include "base/exact.h"

__extension__ typedef unsigned __int128 uint128;

enum { MOST_DIGITS = 288 }; /* enough for a spread, which may reach from 2^-4352 to 2^4256 */

static void carry_words(int64_t *word, int count) {
    int64_t carry = 0;
    for (int w = 0; w < count - 1; w++) {
        int64_t value = word[w] + carry;
        word[w] = value & 0xffffffff;
        carry = value >> 32;
    }
    word[count - 1] += carry;
}

void cg_exact_carry(cg_exact *sum) {
    carry_words(sum->word, CG_EXACT_WORDS);
}

void cg_wide_carry(cg_wide *sum) {
    carry_words(sum->word, CG_WIDE_WORDS);
}

void cg_exact_merge(cg_exact *sum, const cg_exact *other) {
    for (int w = 0; w < CG_EXACT_WORDS; w++)
        sum->word[w] += other->word[w];
    cg_exact_carry(sum);
}

void cg_wide_add_term(cg_wide *sum, cg_term x) {
    int64_t piece[3];
    x.exponent += CG_WIDE_POINT - CG_EXACT_POINT;
    int64_t *word = sum->word + cg_term_pieces(x, piece);
    for (int i = 0; i < 3; i++)
        word[i] += piece[i];
}

/* An absolute value in digits of 32 bits, of which the last is not zero. Zero has none. */
typedef struct {
    int length, place; /* the first digit counts units of 2^(32 place) */
    bool negative;
    int64_t digit[MOST_DIGITS];
} magnitude;

static bool four_zeros(const int64_t *word) {
    return (word[0] | word[1] | word[2] | word[3]) == 0;
}

/* Few words are in use as a rule, so only those are worked on. */
static void take_words(magnitude *m, const int64_t *word, int count, int place) {
    int first = 0;
    while (first + 4 <= count && four_zeros(word + first))
        first += 4;
    while (first + 4 <= count && four_zeros(word + count - 4))
        count -= 4;
    m->place = place + first;
    m->length = count - first + 1;
    memcpy(m->digit, word + first, (size_t)(count - first) * sizeof *word);
    m->digit[m->length - 1] = 0;
    carry_words(m->digit, m->length);
    m->negative = m->digit[m->length - 1] < 0;
    if (m->negative) {
        for (int d = 0; d < m->length; d++)
            m->digit[d] = -m->digit[d];
        carry_words(m->digit, m->length);
    }
    while (m->length > 0 && m->digit[m->length - 1] == 0)
        m->length--;
}

static void take(magnitude *m, const cg_exact *sum) {
    take_words(m, sum->word, CG_EXACT_WORDS, -CG_EXACT_POINT / 32);
}

static uint128 four_digits(const magnitude *m, int first) {
    uint128 value = 0;
    for (int d = first + 3; d >= first; d--)
        value = value << 32 | (uint64_t)(d >= 0 && d < m->length ? m->digit[d] : 0);
    return value;
}

/* The exponent of the leading bit. */
static int leading_exponent(const magnitude *m) {
    return 32 * (m->place + m->length - 1) + 63 - __builtin_clzll((uint64_t)m->digit[m->length - 1]);
}

static double round_magnitude(const magnitude *m, int scale) {
    int first = m->length - 4;
    uint128 head = four_digits(m, first);
    for (int d = 0; d < first; d++)
        head |= m->digit[d] != 0; /* the lowest bit stands for all that follows */
    int head_exponent = 32 * (m->place + first) + scale;
    int last_place = (int)cg_max(leading_exponent(m) + scale - 52, -1074);
    int dropped = last_place - head_exponent;
    double size = dropped == 128 && head > (uint128)1 << 127 ? 0x1p-1074 : 0;
    if (dropped < 128) {
        uint128 kept = head >> dropped, rest = head - (kept << dropped), half = (uint128)1 << (dropped - 1);
        kept += rest > half || (rest == half && (kept & 1));
        size = ldexp((double)(uint64_t)kept, last_place);
    }
    return m->negative ? -size : size;
}

double cg_exact_round(const cg_exact *sum, int scale) {
    magnitude m;
    take(&m, sum);
    return m.length ? round_magnitude(&m, scale) : 0;
}

void cg_exact_digits(const cg_exact *sum, char text[48]) {
    magnitude m;
    take(&m, sum);
    uint128 value = four_digits(&m, -m.place);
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
    magnitude m;
    take(&m, sum);
    uint128 size = four_digits(&m, -m.place);
    *value = (int64_t)(m.negative ? 0 - (uint64_t)size : (uint64_t)size);
    return size <= (uint128)INT64_MAX + m.negative;
}

static cg_scaled scaled(const magnitude *m) {
    const int exponent = m->length ? leading_exponent(m) / 2 * 2 : 0;
    return (cg_scaled){m->length ? round_magnitude(m, -exponent) : 0, exponent};
}

cg_scaled cg_exact_scaled(const cg_exact *sum) {
    magnitude m;
    take(&m, sum);
    return scaled(&m);
}

/* Adds sign |a| |b| to words that start at `place`. */
static void add_product(int64_t *word, int place, const magnitude *a, const magnitude *b, int64_t sign) {
    for (int i = 0; i < a->length; i++)
        for (int j = 0; a->digit[i] && j < b->length; j++) {
            const uint64_t product = (uint64_t)a->digit[i] * (uint64_t)b->digit[j];
            int64_t *at = word + (a->place + b->place - place + i + j);
            at[0] += sign * (int64_t)(product & 0xffffffff);
            at[1] += sign * (int64_t)(product >> 32);
        }
}

static cg_scaled spread_of(const cg_exact *sum, const magnitude *squares, const magnitude *weight) {
    magnitude s;
    take(&s, sum);
    if (!squares->length || !weight->length)
        return (cg_scaled){0, 0};
    int place = squares->place + weight->place, end = place + squares->length + weight->length;
    if (s.length) {
        place = (int)cg_min(place, 2 * (int64_t)s.place);
        end = (int)cg_max(end, 2 * (int64_t)(s.place + s.length));
    }
    int64_t word[MOST_DIGITS - 1];
    assert(end - place <= CG_COUNT(word));
    memset(word, 0, (size_t)(end - place) * sizeof *word);
    add_product(word, place, weight, squares, 1);
    add_product(word, place, &s, &s, -1);
    take_words(&s, word, end - place, place);
    return scaled(&s);
}

cg_scaled cg_exact_spread(const cg_exact *sum, const cg_exact *squares, int64_t weight) {
    magnitude q, w;
    take(&q, squares);
    take_words(&w, &weight, 1, 0);
    return spread_of(sum, &q, &w);
}

cg_scaled cg_weighted_spread(const cg_exact *sum, const cg_wide *squares, const cg_exact *weight) {
    magnitude q, w;
    take_words(&q, squares->word, CG_WIDE_WORDS, -CG_WIDE_POINT / 32);
    take(&w, weight);
    return spread_of(sum, &q, &w);
}
