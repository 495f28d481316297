/* The sliced product on one device: its bits against the serial path, and its error against far better sums. */
#include "check/sliced.h"
#include "ops/matmul/slicer.h"
#include "tests/kernels/harness.h"

#include <float.h>

typedef enum {
    EVEN,
    SCALED_LINES, /* each line has a scale of its own */
    SKEWED,       /* the elements of a line span 40 powers of two */
    OPPOSED,      /* where A is large B is small, so that every term counts */
    CANCELLING,   /* the second half of k nearly undoes the first */
    SPARSE,
    CONSTANT, /* the sums are as great as the norms allow */
    WHOLE,    /* small integers */
    SUBNORMAL_FACTOR,
    SUBNORMAL_RESULT,
    NEAR_OVERFLOW,
    FEW_SPECIAL,
    ANYTHING,
    KINDS
} kind;

typedef struct {
    cgdist_dtype type;
    int64_t m, n, k, depth;
    void *a, *b;
    cg_slice_summary seen;
    int moduli;
    bool overflow;
} problem;

static double real_of(const problem *p, kind which, int side, int64_t line, int64_t l) {
    const int64_t half = (p->k + 1) / 2, place = which == CANCELLING ? l % half : l;
    const uint64_t bits = cg_random_bits((uint64_t)(2 * line + side), (uint64_t)place), other = cg_mix(bits);
    const double x = (double)(int64_t)bits * 0x1p-63;
    const int range = p->type == CGDIST_F32 ? 128 : 1024;
    switch (which) {
    case SCALED_LINES: return ldexp(x, (int)(cg_mix((uint64_t)line) % (uint64_t)(range - 24)) - range / 2 + 12);
    case SKEWED: return ldexp(x, __builtin_popcountll(other) * 2 - 64);
    case OPPOSED: return ldexp(x, (int)(l * 7 % (3 + line % 40)) * (side ? -1 : 1));
    case CANCELLING: return l < half ? x : side ? -x : x * (1 + (double)(line % 2) * 0x1p-20);
    case SPARSE: return other % 16 ? 0 : x;
    case CONSTANT: return (line % 2 ? -1 : 1) * (1 + (double)line / 37);
    case WHOLE: return (int8_t)bits;
    case SUBNORMAL_FACTOR: return ldexp(x, side ? range / 2 : -range - (int)(line % 20));
    case SUBNORMAL_RESULT: return ldexp(x, -range / 2 - (int)(line % 16));
    case NEAR_OVERFLOW: return ldexp(x, range / 2 + 1 - (int)(line % 8));
    case FEW_SPECIAL: return line != 2 || l != 1 + side ? x : side ? -INFINITY : NAN;
    default: return x;
    }
}

static void *factor_of(const problem *p, kind which, int side) {
    const int64_t lines = side ? p->n : p->m;
    uint64_t counter = (uint64_t)(side * p->k);
    void *values = random_values(&counter, p->type, lines * p->k, WIDE);
    for (int64_t line = 0; which != ANYTHING && line < lines; line++)
        for (int64_t l = 0; l < p->k; l++)
            cg_set_real(values, p->type, side ? l * lines + line : line * p->k + l, real_of(p, which, side, line, l));
    return values;
}

static void *multiply(problem *p) {
    const int64_t size = cg_size_of(p->type), lda = pitch_of(p->type, p->k), ldb = pitch_of(p->type, p->n);
    const char *a = upload_matrix(p->a, p->type, p->m, p->k), *b = upload_matrix(p->b, p->type, p->k, p->n);
    void *c = zeros_on_device(p->m * ldb * size);
    uint64_t *overflow = zeros_on_device(8);
    const cg_slicer_shape shape = {p->type, p->k, p->m + 3, p->n + 1, p->depth};
    const int64_t bytes = cg_slicer_bytes(&shape);
    cg_slicer s = cg_slicer_in(&device, &shape, upload(memset(on_host(bytes), 0x7f, (size_t)bytes), bytes), &p->seen);
    cg_slicer_begin(&s);
    do
        for (int64_t l = 0; l < p->k; l += p->depth)
            cg_slicer_take(&s, &(cg_matmul_args){p->type, p->m, p->n, cg_min(p->depth, p->k - l), lda, ldb, ldb,
                                                 a + l * size, b + l * ldb * size, c, l > 0, false, overflow});
    while (cg_slicer_end_pass(&s));
    p->moduli = s.of.moduli;
    p->overflow = *(uint64_t *)download(overflow, 8);
    char *result = download(c, p->m * ldb * size);
    for (int64_t row = 0; row < p->m; row++)
        memmove(result + row * p->n * size, result + row * ldb * size, (size_t)(p->n * size));
    return result;
}

/* The error of one element, over k (u sum |a| |b| + the least subnormal). The sum is compensated, and long
 * doubles round each product by only 1/2048 of u, over a wider range. */
static long double share_of_bound(const problem *p, int64_t i, int64_t j, double actual) {
    long double high = -(long double)actual, low = 0, magnitude = 0;
    for (int64_t l = 0; l < p->k; l++) {
        const long double a = cg_get_real(p->a, p->type, i * p->k + l), b = cg_get_real(p->b, p->type, l * p->n + j);
        const long double term = a * b, sum = high + term, taken = sum - high;
        low += (high - (sum - taken)) + (term - taken);
        high = sum;
        magnitude += fabsl(term);
    }
    const bool single = p->type == CGDIST_F32;
    return fabsl(high + low) / (long double)p->k /
           (magnitude * (single ? FLT_EPSILON : DBL_EPSILON) / 2 + (single ? FLT_TRUE_MIN : DBL_TRUE_MIN));
}

static problem try_floats(cgdist_dtype type, kind which, const int64_t *shape, int trial) {
    problem p = {type, shape[0], shape[1], shape[2], shape[3]};
    p.a = factor_of(&p, which, 0);
    p.b = factor_of(&p, which, 1);
    const int64_t count = p.m * p.n;
    const void *actual = multiply(&p);
    void *expected = on_host(count * 8), *tiled = on_host(count * 8);
    void *memory = on_host((count + 1) * CG_SERIAL_SLICED_BYTES);
    for (int pass = 0; pass < CG_SERIAL_SLICED_PASSES; pass++)
        cg_serial_multiply_sliced(&(cg_serial_product){type, p.m, p.n, p.k, p.a, p.b, .c = expected},
                                  &(cg_serial_slicing){p.k, 0, pass, memory});
    assert_same_values(actual, expected, type, count, trial);
    cg_serial_multiply(&(cg_serial_product){type, p.m, p.n, p.k, p.a, p.b, .c = tiled}, true);
    for (int64_t at = 0; at < count; at += 1 + count / 2000) {
        const double x = cg_get_real(actual, type, at), chain = cg_get_real(tiled, type, at);
        if (isfinite(x) && isfinite(chain) ? share_of_bound(&p, at / p.n, at % p.n, x) > 1.01L
                                           : x != chain && !(isnan(x) && isnan(chain)))
            fail_msg("trial %d, element %lld: %a, where the tiled kernel has %a", trial, (long long)at, x, chain);
    }
    return p;
}

TEST(hard_data_keep_the_bound_and_the_serial_bits) {
    const int64_t shapes[][4] = {{1, 1, 1, 1},      {5, 3, 2, 2},       {9, 17, 7, 4},      {1, 67, 35, 35},
                                 {33, 1, 290, 100}, {41, 43, 130, 130}, {11, 9, 2500, 2200}};
    for (int trial = 0; trial < 2 * KINDS * CG_COUNT(shapes); trial++, end_trial())
        try_floats(trial % 2 ? CGDIST_F32 : CGDIST_F64, (kind)(trial / 2 % KINDS), shapes[trial / 2 / KINDS], trial);
}

/* Falling back everywhere would keep the bound too. */
TEST(ordinary_data_are_not_chained) {
    const kind kinds[] = {EVEN, SCALED_LINES, CANCELLING, CONSTANT, WHOLE};
    for (int trial = 0; trial < 2 * CG_COUNT(kinds); trial++, end_trial()) {
        const kind which = kinds[trial / 2];
        const problem p = try_floats(trial % 2 ? CGDIST_F32 : CGDIST_F64, which, (int64_t[]){20, 30, 600, 256}, trial);
        assert_int_equal(p.seen.chained, 0);
        assert_int_equal(p.moduli, which == WHOLE ? 3 : trial % 2 ? 7 : 14);
    }
}

TEST(skewed_lines_get_more_moduli) {
    assert_in_range(try_floats(CGDIST_F32, SKEWED, (int64_t[]){20, 30, 600, 600}, 0).moduli, 8, 8);
    assert_in_range(try_floats(CGDIST_F64, SKEWED, (int64_t[]){20, 30, 600, 600}, 1).moduli, 15, 16);
    end_trial();
}

TEST(a_few_elements_are_chained_by_themselves) {
    for (int trial = 0; trial < 2; trial++, end_trial()) {
        const problem p =
            try_floats(trial ? CGDIST_F32 : CGDIST_F64, FEW_SPECIAL, (int64_t[]){530, 531, 40, 24}, trial);
        assert_int_equal(p.seen.chained, 530 + 531 - 1);
    }
}

/* cuBLAS gets these in parts. */
TEST(long_sides_are_multiplied_whole) {
    for (int trial = 0; trial < 2; trial++, end_trial())
        try_floats(CGDIST_F32, WHOLE, (int64_t[]){trial ? 9001 : 3, trial ? 3 : 9001, 20, 20}, trial);
}

/* Residues of one sign would overflow 32 bits. */
TEST(long_sums_are_folded) {
    for (int trial = 0; trial < 4; trial++, end_trial()) {
        const int64_t shape[] = {2, 3, 300001, trial < 2 ? 300001 : 50000};
        assert_int_equal(try_floats(trial % 2 ? CGDIST_F32 : CGDIST_F64, CONSTANT, shape, trial).seen.chained, 0);
    }
}

static void *integers(uint64_t *counter, int64_t count, int bits) {
    int64_t *values = on_host(count * 8);
    for (int64_t i = 0; i < count; i++)
        values[i] = (int64_t)cg_random_bits(7, ++*counter) >> (64 - bits);
    return values;
}

TEST(integers_are_exact_and_overflow_as_in_the_tiled_kernel) {
    const int bits[][2] = {{1, 1}, {8, 8}, {20, 30}, {29, 29}, {30, 30}, {32, 32}, {54, 2}, {56, 1}, {60, 30}, {64, 1}};
    uint64_t counter = 0;
    for (int trial = 0; trial < 2 * CG_COUNT(bits); trial++, end_trial()) {
        problem p = {CGDIST_I64, trial % 2 ? 300 : 19, 21, 70, 32};
        p.a = integers(&counter, p.m * p.k, trial % 2 ? 4 : bits[trial / 2][0]);
        memcpy(p.a, integers(&counter, p.k, bits[trial / 2][0]), (size_t)p.k * 8);
        p.b = integers(&counter, p.k * p.n, bits[trial / 2][1]);
        const void *actual = multiply(&p);
        void *expected = on_host(p.m * p.n * 8);
        const bool fits =
            cg_serial_multiply(&(cg_serial_product){p.type, p.m, p.n, p.k, p.a, p.b, .c = expected}, true);
        assert_int_equal(p.overflow, !fits);
        if (fits)
            assert_same_values(actual, expected, p.type, p.m * p.n, trial);
        if (trial < 6)
            assert_int_equal(p.seen.chained, 0);
    }
}

int main(int argc, char **argv) {
    open_device(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(hard_data_keep_the_bound_and_the_serial_bits),
                                       cmocka_unit_test(ordinary_data_are_not_chained),
                                       cmocka_unit_test(skewed_lines_get_more_moduli),
                                       cmocka_unit_test(a_few_elements_are_chained_by_themselves),
                                       cmocka_unit_test(long_sides_are_multiplied_whole),
                                       cmocka_unit_test(long_sums_are_folded),
                                       cmocka_unit_test(integers_are_exact_and_overflow_as_in_the_tiled_kernel)};
    return close_device(cmocka_run_group_tests(tests, NULL, NULL));
}
