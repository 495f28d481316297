/* The exact accumulator, and the reductions that stand on it. */
#include "tests/testing.h"

#include <float.h>

static cg_stats stats_of(const double *values, int count) {
    cg_stats stats = {0};
    cg_stats_add(&stats, values, CGDIST_F64, count, 1, true);
    return stats;
}

static double reduced(cgdist_reduction op, const double *values, int count) {
    const cg_stats stats = stats_of(values, count);
    return cg_stats_real(&stats, op, CGDIST_F64, CGDIST_SKIP);
}

#define OF(op, ...) reduced(op, (const double[]){__VA_ARGS__}, CG_COUNT(((const double[]){__VA_ARGS__})))

static double any_finite(uint64_t *counter) {
    double x = NAN;
    while (!isfinite(x))
        x = cg_real_of((int64_t)next_bits(counter));
    return x;
}

TEST(nothing_is_lost_on_the_way) {
    assert_same_bits(OF(CGDIST_SUM, 1e308, 1, -1e308), 1.0);
    assert_same_bits(OF(CGDIST_SUM, DBL_MAX, DBL_MAX, -DBL_MAX, -DBL_MAX, 0x1p-1074), 0x1p-1074);
    assert_same_bits(OF(CGDIST_SUM, DBL_MAX, DBL_MAX), INFINITY);
    assert_same_bits(OF(CGDIST_MEAN, DBL_MAX, DBL_MAX), DBL_MAX);
    assert_same_bits(OF(CGDIST_NORM2, 0x3p700, 0x4p700), 0x5p700);
    assert_same_bits(OF(CGDIST_NORM2, 0x3p-1074, 0x4p-1074), 0x5p-1074);
    assert_same_bits(OF(CGDIST_STD, 0x1p52 + 1, 0x1p52 + 3), 1.0);
    assert_same_bits(OF(CGDIST_STD, 0.1, 0.1, 0.1), 0.0);
}

TEST(ties_go_to_even_unless_anything_follows) {
    assert_same_bits(OF(CGDIST_SUM, 1, 0x1p-53), 1.0);
    assert_same_bits(OF(CGDIST_SUM, 1, 0x1p-53, 0x1p-1074), 1 + 0x1p-52);
    assert_same_bits(OF(CGDIST_SUM, 1 + 0x1p-52, 0x1p-53), 1 + 0x1p-51);
    assert_same_bits(OF(CGDIST_SUM, -1 - 0x1p-52, -0x1p-53, 0x1p-1074), -1 - 0x1p-52);
}

TEST(special_values) {
    assert_true(isnan(OF(CGDIST_SUM, INFINITY, -INFINITY)));
    assert_same_bits(OF(CGDIST_SUM, -INFINITY, 1, NAN), -INFINITY);
    assert_same_bits(OF(CGDIST_MIN, 0.0, -0.0), -0.0);
    assert_same_bits(OF(CGDIST_MAX, -0.0, 0.0), 0.0);
    assert_same_bits(OF(CGDIST_SUM, NAN), 0.0);
    assert_same_bits(OF(CGDIST_COUNT, NAN, 2), 1.0);
    assert_true(isnan(OF(CGDIST_MAX, NAN)) && isnan(OF(CGDIST_MEAN, NAN)) && isnan(OF(CGDIST_NORM2, NAN)));
}

/* The processor's own addition is the exact sum of two, rounded once. */
TEST(pairs_round_as_the_hardware_does) {
    uint64_t counter = 0;
    for (int trial = 0; trial < 50000; trial++) {
        const double a = any_finite(&counter);
        const double b =
            ldexp((double)(int64_t)next_bits(&counter), (int)cg_min(ilogb(a) - pick(&counter, 60, 125), 950));
        assert_same_bits(OF(CGDIST_SUM, a, b), a + b + 0.0);
    }
}

TEST(any_order_and_any_split_give_one_answer) {
    uint64_t counter = 1;
    for (int trial = 0; trial < 300; trial++) {
        double values[201];
        const double survivor = values[200] = any_finite(&counter);
        for (int i = 0; i < 200; i++)
            values[i] = i % 2 ? -values[i - 1] : any_finite(&counter);
        const cg_stats in_order = stats_of(values, 201);
        for (int i = 200; i > 0; i--) {
            const int64_t j = pick(&counter, 0, i);
            const double moved = values[i];
            values[i] = values[j];
            values[j] = moved;
        }
        const int cut = (int)pick(&counter, 0, 201);
        cg_stats first = stats_of(values, cut), second = stats_of(values + cut, 201 - cut);
        cg_stats_merge(&second, &first);
        assert_true(cg_stats_equal(&second, &in_order));
        assert_false(cut < 201 && cg_stats_equal(&first, &in_order));
        assert_same_bits(cg_exact_round(&second.sum, 0), survivor);
    }
}

TEST(integer_sums_go_beyond_i64) {
    const int64_t values[] = {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MAX};
    int64_t sum = 0;
    cg_stats stats = {0};
    cg_stats_add(&stats, values, CGDIST_I64, 1, 1, false);
    assert_true(cg_exact_integer(&stats.sum, &sum) && sum == INT64_MIN);
    cg_stats_add(&stats, values + 1, CGDIST_I64, 3, 1, false);
    assert_false(cg_exact_integer(&stats.sum, &sum));
    assert_string_equal(cg_stats_value(&stats, CGDIST_SUM, CGDIST_I64, CGDIST_SKIP).integer, "-18446744073709551617");
    assert_string_equal(cg_stats_value(&stats, CGDIST_MAX, CGDIST_I64, CGDIST_SKIP).integer, "9223372036854775807");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_is_lost_on_the_way),
                                       cmocka_unit_test(ties_go_to_even_unless_anything_follows),
                                       cmocka_unit_test(special_values),
                                       cmocka_unit_test(pairs_round_as_the_hardware_does),
                                       cmocka_unit_test(any_order_and_any_split_give_one_answer),
                                       cmocka_unit_test(integer_sums_go_beyond_i64)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
