/* The kernels that work on arrays, each against its serial twin. */
#include "check/serial.h"
#include "tests/kernels/harness.h"

static const cgdist_dtype types[] = {CGDIST_F32, CGDIST_F64, CGDIST_I32, CGDIST_I64};

/* Shorter than a vector, about a block, and long enough for several threads. */
static int64_t odd_count(uint64_t *counter) {
    const int64_t longest[] = {5, 70, 1100, 70000};
    return pick(counter, 1, longest[pick(counter, 0, 3)]);
}

TEST(copy_and_zero_touch_only_their_bytes) {
    uint64_t counter = 0;
    for (int trial = 0; trial < 40; trial++, end_trial()) {
        const int64_t bytes = trial < 3 ? CG_MIB + 77 : odd_count(&counter),
                      lines = trial % 3 ? pick(&counter, 2, 5) : 1;
        const int64_t to_stride = bytes + trial % 2 * pick(&counter, 0, 9),
                      from_stride = bytes + (trial % 4 < 2 ? 0 : 13);
        const int64_t words = lines * (bytes + 13) / 8 + 3, offset = pick(&counter, 0, 7);
        char *from = random_values(&counter, CGDIST_I64, words, WIDE),
             *to = random_values(&counter, CGDIST_I64, words, WIDE);
        char *on_device = upload(to, 8 * words);
        cg_run_copy(&device, CG_MAIN,
                    &(cg_copy_args){on_device + offset, upload(from, 8 * words), bytes, lines, to_stride, from_stride});
        for (int64_t line = 0; line < lines; line++)
            memcpy(to + offset + line * to_stride, from + line * from_stride, (size_t)bytes);
        assert_same_values(download(on_device, 8 * words), to, CGDIST_I64, words, trial);
        cg_run_zero(&device, CG_MAIN, &(cg_zero_args){on_device + 3, bytes});
        memset(to + 3, 0, (size_t)bytes);
        assert_same_values(download(on_device, 8 * words), to, CGDIST_I64, words, trial);
    }
}

TEST(compare_gives_distances_and_adds_to_the_count) {
    uint64_t counter = 2;
    for (int trial = 0; trial < 72; trial++, end_trial()) {
        const cgdist_dtype type = types[trial % 4];
        const hardness kind = (hardness)(trial / 4 % 3);
        const int64_t count = odd_count(&counter), size = cg_size_of(type), before = 5;
        char *a = random_values(&counter, type, count, kind), *b = random_values(&counter, type, count, kind);
        memcpy(a, b, (size_t)(count / 2 * size));
        const double atol = trial / 12 % 2 * 1.5, rtol = trial < 24 ? 0 : 0.25;
        const cg_compare_args args = {type, count, upload(a, count * size),    upload(b, count * size),
                                      atol, rtol,  zeros_on_device(count * 8), upload(&before, 8)};
        cg_run_compare(&device, CG_MAIN, &args);
        double *expected = on_host(count * 8);
        assert_int_equal(*(int64_t *)download(args.differing, 8),
                         before + cg_serial_distances(type, count, a, b, atol, rtol, expected));
        assert_same_values(download(args.distance, count * 8), expected, CGDIST_F64, count, trial);
    }
}

TEST(reduce_is_exact_and_adds_to_what_it_had) {
    uint64_t counter = 3;
    for (int trial = 0; trial < 72; trial++, end_trial()) {
        const cgdist_dtype type = types[trial % 4];
        cg_stats expected = {0}, *stats = zeros_on_device(sizeof expected);
        for (int call = 0; call < 2; call++) {
            const int64_t count = odd_count(&counter);
            const void *data = random_values(&counter, type, count, (hardness)(trial / 4 % 3));
            const cg_reduce_args args = {type, count, upload(data, count * cg_size_of(type)), trial / 12 % 2, stats};
            cg_run_reduce(&device, CG_MAIN, &args);
            cg_stats_add(&expected, data, type, count, 1, args.squares);
        }
        if (!cg_stats_equal(download(stats, sizeof expected), &expected))
            fail_msg("trial %d", trial);
    }
}

/* Values of one sign, with nearly all their bits set and at every exponent, fill a GPU's bins and digits fastest. One
 * extreme is a zero. */
TEST(reduce_is_exact_at_every_exponent) {
    uint64_t counter = 6;
    for (int trial = 0; trial < 128; trial++, end_trial()) {
        const cgdist_dtype type = trial % 2 ? CGDIST_F32 : CGDIST_F64;
        const int64_t count = 20000, top = type == CGDIST_F32 ? 127 : 1023, band = type == CGDIST_F32 ? 9 : 66;
        const double sign = trial / 2 % 2 ? 1 : -1;
        void *data = on_host(count * cg_size_of(type));
        for (int64_t i = 0; i < count; i++) {
            const int64_t exponent = top - trial / 4 * band - pick(&counter, 0, band - 1);
            const double x = ldexp(2 - 0x1p-23 - (double)next_bits(&counter) * 0x1p-68, (int)exponent);
            cg_set_real(data, type, i, sign * (i == 257 ? -0.0 : pick(&counter, 0, 20) ? x : 0));
        }
        cg_stats expected = {0}, *stats = zeros_on_device(sizeof expected);
        cg_run_reduce(&device, CG_MAIN,
                      &(cg_reduce_args){type, count, upload(data, count * cg_size_of(type)), false, stats});
        cg_stats_add(&expected, data, type, count, 1, false);
        if (!cg_stats_equal(download(stats, sizeof expected), &expected))
            fail_msg("trial %d", trial);
    }
}

TEST(matmul_is_a_chain_of_fused_operations) {
    const int64_t shapes[][3] = {{1, 1, 1},      {5, 3, 7},       {1, 67, 35},   {33, 1, 290},
                                 {131, 135, 37}, {17, 261, 519},  {7, 4203, 41}, {301, 13, 70},
                                 {6, 27, 2100},  {130, 141, 270}, {4, 9, 3},     {2, 17, 5}};
    const cgdist_dtype factor_types[] = {CGDIST_F32, CGDIST_F64, CGDIST_I64};
    uint64_t counter = 5;
    for (int trial = 0; trial < 18 * CG_COUNT(shapes); trial++, end_trial()) {
        const cgdist_dtype type = factor_types[trial % 3];
        const hardness kind = (hardness)(trial / 3 % 3);
        const int64_t m = shapes[trial / 18][0], n = shapes[trial / 18][1], k = shapes[trial / 18][2];
        const int64_t size = cg_size_of(type), pitch = pitch_of(type, n);
        const void *a = random_values(&counter, type, m * k, kind), *b = random_values(&counter, type, k * n, kind);
        char *c = random_values(&counter, type, m * n, TAME);
        const cg_matmul_args args = {type,
                                     m,
                                     n,
                                     k,
                                     pitch_of(type, k),
                                     pitch,
                                     pitch,
                                     upload_matrix(a, type, m, k),
                                     upload_matrix(b, type, k, n),
                                     upload_matrix(c, type, m, n),
                                     .accumulate = trial / 9 % 2,
                                     .overflow = zeros_on_device(8)};
        cg_run_matmul(&device, CG_MAIN, &args);
        const bool fits = cg_serial_multiply(&(cg_serial_product){type, m, n, k, a, b, .c = c}, !args.accumulate);
        const char *actual = download(args.c, m * pitch * size);
        assert_int_equal(*(uint64_t *)download(args.overflow, 8), !fits);
        for (int64_t row = 0; fits && row < m; row++)
            assert_same_values(actual + row * pitch * size, c + row * n * size, type, n, trial);
    }
}

/* Shapes for which a GPU takes its larger tiles, and shares the last ones out among its blocks. They are too large
 * to check whole, so a row in 29 is, and a CPU takes only the thin ones. */
TEST(large_products_are_chains_too) {
    const int64_t shapes[][3] = {{2409, 2251, 1301}, {2049, 2051, 1100}, {1403, 1499, 601},
                                 {1021, 1031, 259},  {2311, 2053, 13},   {70001, 15, 19},
                                 {9001, 3, 301},     {13, 9001, 301},    {8101, 15, 301}};
    uint64_t counter = 6;
    for (int trial = device.backend->host_memory ? 20 : 0; trial < 4 * CG_COUNT(shapes); trial++, end_trial()) {
        const cgdist_dtype type = trial % 2 ? CGDIST_F32 : CGDIST_F64;
        const int64_t m = shapes[trial / 4][0], n = shapes[trial / 4][1], k = shapes[trial / 4][2];
        const int64_t size = cg_size_of(type), pitch = pitch_of(type, n);
        const char *a = random_values(&counter, type, m * k, TAME), *b = random_values(&counter, type, k * n, TAME);
        char *c = random_values(&counter, type, m * n, TAME);
        const cg_matmul_args args = {type,
                                     m,
                                     n,
                                     k,
                                     pitch_of(type, k),
                                     pitch,
                                     pitch,
                                     upload_matrix(a, type, m, k),
                                     upload_matrix(b, type, k, n),
                                     upload_matrix(c, type, m, n),
                                     .accumulate = trial / 2 % 2};
        cg_run_matmul(&device, CG_MAIN, &args);
        const char *actual = download(args.c, m * pitch * size);
        for (int64_t row = m - 1; row >= 0; row -= 29) {
            cg_serial_multiply(&(cg_serial_product){type, 1, n, k, a + row * k * size, b, .c = c + row * n * size},
                               !args.accumulate);
            assert_same_values(actual + row * pitch * size, c + row * n * size, type, n, trial);
        }
    }
}

int main(int argc, char **argv) {
    open_device(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(copy_and_zero_touch_only_their_bytes),
                                       cmocka_unit_test(compare_gives_distances_and_adds_to_the_count),
                                       cmocka_unit_test(reduce_is_exact_and_adds_to_what_it_had),
                                       cmocka_unit_test(reduce_is_exact_at_every_exponent),
                                       cmocka_unit_test(matmul_is_a_chain_of_fused_operations),
                                       cmocka_unit_test(large_products_are_chains_too)};
    return close_device(cmocka_run_group_tests(tests, NULL, NULL));
}
