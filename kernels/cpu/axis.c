/* Reductions along axes. A thread works on a band of records at once, in loops that the compiler turns into vector
 * code. The band's lanes are neighbouring results; or, where those are few and long, shares of one result, which are
 * folded together in the end. */
#include "kernels/shared/axis.h"
#include "kernels/cpu/cpu.h"

enum { LANES = 256, WIDE_INNER = 16, LONG_BIN = 64 };

typedef union {
    double real[LANES];
    uint64_t key[LANES];
} row;

typedef struct {
    cg_record_kind kind;
    int lanes;
    _Alignas(64) row word[CG_RECORD_MOST];
} band;

/* Where each lane finds its element: at + offset[lane], or with no offsets at + step * lane, for a step of 0 or 1. */
typedef struct {
    int64_t at, step;
    const int64_t *offset;
} places;

#define LOAD(type, to, from, where, n)                         \
    do {                                                       \
        const type *first = (const type *)(from) + (where).at; \
        if ((where).offset)                                    \
            for (int l = 0; l < (n); l++)                      \
                (to)[l] = first[(where).offset[l]];            \
        else if ((where).step)                                 \
            for (int l = 0; l < (n); l++)                      \
                (to)[l] = first[l];                            \
        else                                                   \
            for (int l = 0; l < (n); l++)                      \
                (to)[l] = first[0];                            \
    } while (0)

static void load_reals(double *restrict x, const void *data, cgdist_dtype type, places where, int n) {
    if (type == CGDIST_F32)
        LOAD(float, x, data, where, n);
    else if (type == CGDIST_I32)
        LOAD(int32_t, x, data, where, n);
    else
        LOAD(double, x, data, where, n);
}

static void load_integers(int64_t *restrict x, const void *data, cgdist_dtype type, places where, int n) {
    if (type == CGDIST_I32)
        LOAD(int32_t, x, data, where, n);
    else
        LOAD(int64_t, x, data, where, n);
}

/* Adds x to the expansions in words `first` and on, as deep as any lane needs. */
static void absorb(band *b, int first, int terms, const double *restrict x, int n) {
    double rest[LANES], *restrict high = b->word[first].real, *restrict low = b->word[first + 1].real;
    uint64_t left = 0;
    for (int l = 0; l < n; l++) {
        rest[l] = cg_two_sum(&low[l], cg_two_sum(&high[l], x[l]));
        left |= (uint64_t)cg_bits_of(rest[l]);
    }
    for (int t = 2; t < terms && left << 1; t++) {
        double *restrict term = b->word[first + t].real;
        left = 0;
        for (int l = 0; l < n; l++) {
            rest[l] = cg_two_sum(&term[l], rest[l]);
            left |= (uint64_t)cg_bits_of(rest[l]);
        }
    }
    for (int l = 0; left << 1 && l < n; l++)
        b->word[CG_RECORD_SUM].real[l] = rest[l] != 0 ? NAN : b->word[CG_RECORD_SUM].real[l];
}

/* The rounded products are left in product[0], and their errors in product[1]. */
static void absorb_products(band *b, int first, int terms, const double *x, const double *y, row *restrict product,
                            int n) {
    uint64_t inexact = 0;
    for (int l = 0; l < n; l++) {
        product[0].real[l] = x[l] * y[l];
        product[1].real[l] = fma(x[l], y[l], -(x[l] * y[l]));
        inexact |= (uint64_t)cg_bits_of(product[1].real[l]);
    }
    absorb(b, first, terms, product[0].real, n);
    if (inexact << 1)
        absorb(b, first + 1, terms - 1, product[1].real, n);
}

static void see_keys(band *b, const uint64_t *restrict key, int n) {
    uint64_t *restrict best = b->word[CG_RECORD_KEY].key;
    for (int l = 0; l < n; l++)
        best[l] = key[l] > best[l] ? key[l] : best[l];
}

static void take_keys(band *b, const cg_binned *in, places where, int n) {
    const uint64_t flip = b->kind == CG_OF_MIN ? UINT64_MAX : 0;
    double *restrict valid = b->word[CG_RECORD_VALID].real;
    uint64_t key[LANES];
    if (cg_is_float(in->type)) {
        double x[LANES];
        load_reals(x, in->data, in->type, where, n);
        for (int l = 0; l < n; l++) {
            valid[l] += isnan(x[l]) ? 0 : 1;
            key[l] = isnan(x[l]) ? 0 : cg_key_of_real(x[l]) ^ flip;
        }
    } else {
        int64_t x[LANES];
        load_integers(x, in->data, in->type, where, n);
        for (int l = 0; l < n; l++) {
            valid[l] += 1;
            key[l] = cg_key_of_integer(x[l]) ^ flip;
        }
    }
    see_keys(b, key, n);
}

/* A double cannot hold every i64, so the low half of a large one is added apart. Only plain sums can do that. */
static void load_wide_integers(band *b, double *restrict x, const void *data, places where, int n) {
    int64_t whole[LANES];
    double low[LANES];
    bool any = false;
    load_integers(whole, data, CGDIST_I64, where, n);
    for (int l = 0; l < n; l++) {
        const bool large = fabs((double)whole[l]) >= 0x1p53;
        const int64_t half = large ? whole[l] & 0xffffffff : 0;
        x[l] = (double)(whole[l] - half);
        low[l] = large && b->kind != CG_OF_SUM ? NAN : (double)half;
        any |= large;
    }
    if (any)
        absorb(b, CG_RECORD_SUM, cg_sum_terms(b->kind), low, n);
}

/* Negative if |x| is not below `most`, or is above 0 but not above `least`. Comparisons would not become vector code.
 */
CG_INLINE int64_t wildness(double x, double least, double most) {
    const int64_t size = cg_bits_of(x) & INT64_MAX;
    return (cg_bits_of(most) - 1 - size) | (least > 0 ? (size - 1 - cg_bits_of(least)) & -size : 0);
}

/* Counts the valid values, and makes the others 0. Gives whether none is wild. */
CG_INLINE bool clean(band *b, double *restrict x, double least, double most, int n) {
    double *restrict valid = b->word[CG_RECORD_VALID].real;
    int64_t wild = 0;
    for (int l = 0; l < n; l++) {
        const double value = isnan(x[l]) ? 0 : x[l];
        valid[l] += isnan(x[l]) ? 0 : 1;
        x[l] = value;
        wild |= wildness(value, least, most);
    }
    return wild >= 0;
}

/* The same for their weights, which go first. */
static bool clean_weights(double *restrict w, const double *restrict x, double least, double most, int n) {
    int64_t wild = 0;
    for (int l = 0; l < n; l++) {
        const double given = w[l], weight = isnan(x[l]) ? 0 : given;
        w[l] = weight;
        wild |= wildness(weight, least, most);
    }
    return wild >= 0;
}

/* Infinities are noted and taken out, so that they do not slow their neighbours. */
static void take_wild(band *b, double *x, const double *w, int n) {
    for (int l = 0; l < n; l++)
        if (isinf(x[l])) {
            b->word[CG_RECORD_INFINITE].real[l] += w ? x[l] * w[l] : x[l];
            x[l] = 0;
        } else if (b->kind != CG_OF_SUM &&
                   !(cg_factor_is_tame(b->kind, x[l]) && (!w || cg_factor_is_tame(b->kind, w[l])))) {
            b->word[CG_RECORD_SUM].real[l] = NAN;
        }
}

/* Adds one value to each of the first n lanes. */
static void take(band *b, const cg_binned *in, places where, places weights, int n) {
    const cg_record_kind kind = b->kind;
    assert(n > 0);
    if (cg_keeps_key(kind)) {
        take_keys(b, in, where, n);
        return;
    }
    const int squares = cg_squares_at(kind), terms = cg_square_terms(kind);
    const double most = cg_tame_limit(kind);
    _Alignas(64) double x[LANES], w[LANES];
    _Alignas(64) row product[2], further[2];
    if (in->type == CGDIST_I64)
        load_wide_integers(b, x, in->data, where, n);
    else
        load_reals(x, in->data, in->type, where, n);
    if (!cg_keeps_weights(kind)) {
        if (!(terms ? clean(b, x, 1 / most, most, n) : clean(b, x, 0, INFINITY, n)))
            take_wild(b, x, NULL, n);
        absorb(b, CG_RECORD_SUM, cg_sum_terms(kind), x, n);
        if (terms)
            absorb_products(b, squares, terms, x, x, product, n);
        return;
    }
    load_reals(w, in->weights, CGDIST_F64, weights, n);
    const bool tame_weights = clean_weights(w, x, 1 / most, most, n);
    if (!clean(b, x, 1 / most, most, n) || !tame_weights)
        take_wild(b, x, w, n);
    absorb(b, cg_weights_at(kind), CG_WEIGHT_TERMS, w, n);
    absorb_products(b, CG_RECORD_SUM, cg_sum_terms(kind), x, w, product, n);
    for (int p = 0; terms && p < 2; p++)
        absorb_products(b, squares + p, terms - p, x, product[p].real, further, n);
}

/* Merges the upper half of the lanes into the lower. */
static void fold(band *b) {
    const cg_record_kind kind = b->kind;
    const int n = b->lanes /= 2;
    const int starts[] = {CG_RECORD_SUM, cg_squares_at(kind), cg_weights_at(kind), cg_record_words(kind)};
    for (int w = 0; w < (cg_keeps_key(kind) ? CG_RECORD_KEY : CG_RECORD_SUM); w++)
        for (int l = 0; l < n; l++)
            b->word[w].real[l] += b->word[w].real[n + l];
    if (cg_keeps_key(kind))
        see_keys(b, b->word[CG_RECORD_KEY].key + n, n);
    for (int e = 0; e < 3; e++)
        for (int w = starts[e]; w < starts[e + 1]; w++)
            absorb(b, starts[e], starts[e + 1] - starts[e], b->word[w].real + n, n);
}

/* The places of a bin that fall to a part. */
static void range_of(const cg_axis_args *a, int64_t bin, int64_t part, int64_t range[2]) {
    const int64_t first = a->in.order ? a->in.starts[bin] : 0;
    const int64_t count = a->in.order ? a->in.starts[bin + 1] - first : a->in.length;
    for (int end = 0; end < 2; end++)
        range[end] = first + cg_part_start(count, part + end, a->parts);
}

/* Lanes that lie `stride` apart, from place j on; `room` is for their offsets. */
static places places_along(const int32_t *order, int64_t j, int64_t at, int64_t stride, int64_t *room, int n) {
    if (stride == 0 || (stride == 1 && (!order || order[j + n - 1] - order[j] == n - 1)))
        return (places){at + (order ? order[j] : j) * stride, stride, NULL};
    for (int l = 0; l < n; l++)
        room[l] = (order ? order[j + l] : j + l) * stride;
    return (places){at, 0, room};
}

/* One result, which is number `result` of outer * inner. */
static void add_along(const cg_axis_args *a, int64_t result, const int64_t range[2], double *records) {
    const cg_binned *in = &a->in;
    const int64_t outer = result / in->inner, inner = result % in->inner, *stride = in->weight_stride;
    const int words = cg_record_words(a->kind);
    int64_t room[2][LANES];
    band b;
    b.kind = a->kind;
    for (b.lanes = LANES; b.lanes > 8 && 8 * (int64_t)b.lanes > range[1] - range[0];)
        b.lanes /= 2;
    records += outer * in->bins * in->inner + inner;
    for (int w = 0; w < words; w++) {
        memset(&b.word[w], 0, (size_t)b.lanes * sizeof(double));
        b.word[w].real[0] = records[w * cg_record_count(a)];
    }
    for (int64_t j = range[0]; j < range[1]; j += b.lanes) {
        const int n = (int)cg_min(b.lanes, range[1] - j);
        take(&b, in, places_along(in->order, j, outer * in->length * in->inner + inner, in->inner, room[0], n),
             places_along(in->order, j, outer * stride[0] + inner * stride[2], stride[1], room[1], n), n);
    }
    while (b.lanes > 1)
        fold(&b);
    for (int w = 0; w < words; w++)
        records[w * cg_record_count(a)] = b.word[w].real[0];
}

/* Lanes that are the results from `first` on, in an array with these strides along outer and inner. */
static places places_across(const cg_binned *in, int64_t first, int64_t outer_stride, int64_t inner_stride,
                            int64_t *room, int n) {
    int64_t outer = first / in->inner, inner = first % in->inner;
    if (inner_stride <= 1 && (inner + n <= in->inner || outer_stride == in->inner * inner_stride))
        return (places){outer * outer_stride + inner * inner_stride, inner_stride, NULL};
    for (int l = 0; l < n; l++) {
        room[l] = outer * outer_stride + inner * inner_stride;
        inner = inner + 1 < in->inner ? inner + 1 : 0;
        outer += inner == 0;
    }
    return (places){0, 0, room};
}

static void add_across(const cg_axis_args *a, int64_t first, const int64_t range[2], double *records) {
    const cg_binned *in = &a->in;
    const int n = (int)cg_min(LANES, in->outer * in->inner - first), words = cg_record_words(a->kind);
    const int64_t *stride = in->weight_stride, size = cg_size_of(in->type);
    int64_t room[3][LANES];
    const places values = places_across(in, first, in->length * in->inner, 1, room[0], n),
                 weights = places_across(in, first, stride[0], stride[2], room[1], n),
                 homes = places_across(in, first, in->bins * in->inner, 1, room[2], n);
    band b;
    b.kind = a->kind;
    for (int w = 0; w < words; w++)
        load_reals(b.word[w].real, records + w * cg_record_count(a), CGDIST_F64, homes, n);
    for (int64_t j = range[0]; j < range[1]; j++) {
        const int64_t place = in->order ? in->order[j] : j;
        const int64_t next = j + 1 == range[1] ? place : in->order ? in->order[j + 1] : j + 1;
        for (int64_t byte = 0; !values.offset && byte < n * size;
             byte += 64) /* rows lie too far apart to be foreseen */
            __builtin_prefetch((const char *)in->data + (values.at + next * in->inner) * size + byte);
        take(&b, in, (places){values.at + place * in->inner, values.step, values.offset},
             (places){weights.at + place * stride[1], weights.step, weights.offset}, n);
    }
    for (int w = 0; w < words; w++) {
        double *home = records + w * cg_record_count(a) + homes.at;
        if (!homes.offset)
            memcpy(home, &b.word[w], (size_t)n * sizeof *home);
        for (int l = 0; homes.offset && l < n; l++)
            home[homes.offset[l]] = b.word[w].real[l];
    }
}

void CG_FOR_ISA(cg_cpu_axis)(cg_device *device, cg_stream stream, const cg_axis_args *a) {
    (void)stream;
    const cg_binned *in = &a->in;
    const int64_t results = in->outer * in->inner;
    const bool along = in->inner < WIDE_INNER && in->length / in->bins / a->parts >= cg_min(LONG_BIN, 4 * results);
    const int64_t bands = along ? results : cg_ceil_div(results, LANES), tasks = a->parts * in->bins * bands;
    const int threads = cg_threads_for(device, results * in->length);
    cg_note_launch(device, "axis reduction", "%d threads, lanes %s", threads, along ? "along bins" : "across results");
#pragma omp parallel for num_threads(threads) schedule(dynamic, cg_ceil_div(tasks, 8 * in->bins * threads))
    for (int64_t task = 0; task < tasks; task++) {
        const int64_t bin = task / bands % in->bins, part = task / bands / in->bins;
        double *records = a->records + (part * in->outer * in->bins + bin) * in->inner;
        int64_t range[2];
        range_of(a, bin, part, range);
        if (range[0] < range[1])
            (along ? add_along : add_across)(a, task % bands * (along ? 1 : LANES), range, records);
    }
}
