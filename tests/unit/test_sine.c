/* Our sine and cosine against the C library's in long double, which has at least 11 bits more. */
#include "kernels/shared/sine.h"
#include "tests/testing.h"

#include <float.h>

#define PI 3.141592653589793238462643383279502884L
_Static_assert(LDBL_MANT_DIG >= 64, "the reference needs more bits than a double has");

static void assert_within_an_ulp(double actual, long double expected, double argument) {
    const double rounded = fabs((double)expected);
    if (!(fabsl(actual - expected) < nextafter(rounded, INFINITY) - rounded))
        fail_msg("at %a: %a, not %La", argument, actual, expected);
}

static void check(double x) {
    assert_within_an_ulp(cg_sin(x), sinl(x), x);
    assert_within_an_ulp(cg_cos(x), cosl(x), x);
}

TEST(arguments_of_every_size) {
    for (uint64_t i = 0; i < 400000; i++) {
        const double unit = (double)(int64_t)cg_random_bits(1, i) * 0x1p-63;
        check(ldexp(unit, (int)(i % 2098) - 1074));
        check(ldexp(unit, (int)(i % 36)));
    }
    check(DBL_MAX);
    check(0x1p30);
    check(nextafter(0x1p30, 0));
}

TEST(arguments_beside_a_zero) {
    for (uint64_t i = 1; i < 100000; i++) {
        check((double)(i * PI / 2));
        check((double)((cg_random_bits(2, i) >> (16 + i % 32)) * PI / 2));
    }
    check(0x1.6ac5b262ca1ffp+849); /* the nearest of all to a multiple of pi/2 */
}

TEST(special_values) {
    assert_true(cg_sin(0) == 0 && !signbit(cg_sin(0)) && cg_sin(-0.0) == 0 && signbit(cg_sin(-0.0)));
    assert_true(cg_cos(0) == 1 && cg_sin(-DBL_TRUE_MIN) == -DBL_TRUE_MIN);
    assert_true(isnan(cg_sin(INFINITY)) && isnan(cg_cos(-INFINITY)) && isnan(cg_sin(NAN)) && isnan(cg_cos(NAN)));
}

TEST(rational_parts_of_a_turn) {
    for (int64_t n = 1; n < INT64_C(1) << 40; n += n < 300 ? 1 : n / 3)
        for (int64_t m = 0; m <= n / 2; m += 1 + n / 600) {
            const double sine = cg_sin_pi_ratio(m, n);
            assert_within_an_ulp(sine, sinl(PI * m / n), (double)m / (double)n);
            assert_true(cg_sin_pi_ratio(m + n, n) == -sine && cg_sin_pi_ratio(m + 2000 * n, n) == sine);
            assert_within_an_ulp(cg_sin_pi_ratio(n - m, n), sinl(PI * m / n), (double)(n - m) / (double)n);
        }
    assert_true(cg_sin_pi_ratio(7, 7) == 0 && cg_sin_pi_ratio(7, 14) == 1 && cg_sin_pi_ratio(5, 6) == 0.5);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(arguments_of_every_size),
                                       cmocka_unit_test(arguments_beside_a_zero), cmocka_unit_test(special_values),
                                       cmocka_unit_test(rational_parts_of_a_turn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
