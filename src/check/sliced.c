#include "check/sliced.h"

__extension__ typedef __int128 wide;

/* A row of A or a column of B. */
typedef struct {
    double top; /* infinite also for a NaN */
    uint64_t sum, squares;
    int lowest, size, quantum, step; /* exponents */
    double scale, per_step;          /* what the pass multiplies by; 0 leaves the line out */
    double total;                    /* bounds the sum of the magnitudes, in quanta */
    int64_t whole, steps;            /* the element at hand */
} line;

typedef struct {
    wide sum;
    int64_t steps;
} element;

_Static_assert(sizeof(line) + sizeof(element) <= CG_SERIAL_SLICED_BYTES, "rows + columns <= elements + 1");

static double value_of(const cg_serial_product *p, int64_t index, int64_t l) {
    const int64_t j = index - p->rows;
    return j < 0 ? cg_get_real(p->a, p->type, p->a_transposed ? l * p->rows + index : index * p->depth + l)
                 : cg_get_real(p->b, p->type, p->b_transposed ? j * p->depth + l : l * p->columns + j);
}

static int length_of(uint64_t x) {
    int length = 0;
    for (; x; x >>= 1)
        length++;
    return length;
}

static void note_ends(line *s, double x) {
    if (!isfinite(x)) {
        s->top = INFINITY;
    } else if (x != 0) {
        int exponent = 0;
        const uint64_t digits = (uint64_t)(frexp(fabs(x), &exponent) * 0x1p53);
        const int lowest = exponent - 53 + __builtin_ctzll(digits);
        s->lowest = s->top == 0 || lowest < s->lowest ? lowest : s->lowest;
        s->top = fmax(s->top, fabs(x));
    }
}

static void note_sums(line *s, double x) {
    const uint64_t above = s->scale != 0 && x != 0 ? (uint64_t)(fabs(x) * s->scale) + 1 : 0;
    s->sum += above;
    s->squares += above * above;
}

static void prepare_sums(line *s, int64_t k) {
    if (s->top >= 0x1p-901 && s->top < 0x1p900)
        s->scale = ldexp(1, (62 - length_of((uint64_t)k)) / 2 - ilogb(s->top) - 1);
}

/* Chooses the quantum, and gives the sum in quanta. */
static double settle(line *s, cgdist_dtype type, int64_t k) {
    const double sum = (double)s->sum, spread = (double)k * (double)s->squares / (sum * sum);
    const int skew = ilogb(spread) / 2, unit = -ilogb(s->scale);
    const int bits = (int)(type == CGDIST_F32 ? cg_clamp(25 + skew, 27, 31) : cg_min(54 + skew, 62));
    s->size = unit + (length_of(s->squares) + 1) / 2;
    s->quantum = (int)cg_max(s->size - bits, s->lowest);
    s->scale = ldexp(1, -s->quantum);
    return ldexp(sum, unit - s->quantum);
}

static void prepare_terms(line *s, cgdist_dtype type, int64_t k) {
    if (s->scale == 0)
        return;
    const double sum = settle(s, type, k);
    s->step = ilogb(sum / (double)k) - 2;
    s->per_step = ldexp(1, -s->step);
    s->total = sum + (s->quantum > s->lowest ? 0.5 * (double)k : 0);
}

static void add_terms(const cg_serial_product *p, line *lines, element *elements, int64_t l) {
    for (int64_t index = 0; index < p->rows + p->columns; index++) {
        line *s = &lines[index];
        const double quanta = s->scale != 0 ? value_of(p, index, l) * s->scale : 0, steps = fabs(quanta) * s->per_step;
        s->whole = llrint(quanta);
        s->steps = steps < 127 ? (int64_t)steps : 127;
    }
    for (const line *row = lines; row < lines + p->rows; row++)
        for (const line *column = lines + p->rows; column < lines + p->rows + p->columns; column++, elements++) {
            elements->sum += (wide)row->whole * column->whole;
            elements->steps += row->steps * column->steps;
        }
}

/* Replaces the chain's value, where the rule allows it. A line that was left out has only zeros, or is always chained.
 */
static void conclude(const cg_serial_product *p, int64_t k, const line *a, const line *b, const element *e,
                     int64_t at) {
    const bool single = p->type == CGDIST_F32;
    if (a->scale == 0 || b->scale == 0 || a->size + b->size > (single ? 126 : 1022))
        return;
    const double x = single ? (double)(float)e->sum : (double)e->sum;
    const double error = (a->quantum > a->lowest ? b->total / 2 : 0) + (b->quantum > b->lowest ? a->total / 2 : 0);
    const double least = fmax(fabs(x) - error, ldexp((double)cg_min(e->steps, 1 << 30), a->step + b->step));
    if (error > (double)(k - 1) * (single ? 0x1p-24 : 0x1p-53) * least)
        return;
    cg_set_real(p->c, p->type, at, ldexp(x, a->quantum + b->quantum));
    cg_set_real(p->c, p->type, at, cg_get_real(p->c, p->type, at) + 0.0);
}

void cg_serial_multiply_sliced(const cg_serial_product *p, const cg_serial_slicing *at) {
    const int64_t size = p->rows * p->columns, count = p->rows + p->columns;
    element *elements = at->memory;
    line *lines = (line *)(elements + size);
    if (at->pass == 0 && at->first == 0)
        memset(elements, 0, (size_t)size * sizeof *elements + (size_t)count * sizeof *lines);
    for (int64_t index = 0; at->first == 0 && index < count; index++)
        if (at->pass == 1)
            prepare_sums(&lines[index], at->k);
        else if (at->pass == 2)
            prepare_terms(&lines[index], p->type, at->k);
    if (at->pass < 2) {
        for (int64_t l = 0; l < p->depth; l++)
            for (int64_t index = 0; index < count; index++)
                (at->pass == 0 ? note_ends : note_sums)(&lines[index], value_of(p, index, l));
        return;
    }
    for (int64_t l = 0; l < p->depth; l++)
        add_terms(p, lines, elements, l);
    cg_serial_multiply(p, at->first == 0);
    for (int64_t i = 0; at->first + p->depth == at->k && i < size; i++)
        conclude(p, at->k, &lines[i / p->columns], &lines[p->rows + i % p->columns], &elements[i], i);
}
