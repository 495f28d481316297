/* The promises of cgdist.h that the command line does not lean on. */
#include "tests/ranks/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static cgdist_context *context;

static cgdist_array *ones(cgdist_context *c, int64_t rows, int64_t columns) {
    cgdist_array *a = NULL;
    assert_int_equal(cgdist_generate(c, CGDIST_ONES, 0, CGDIST_F64, 2, (const int64_t[]){rows, columns}, &a),
                     CGDIST_OK);
    return a;
}

TEST(results_in_memory_feed_later_operations) {
    cgdist_array *a = ones(context, 5, 3), *loaded = NULL, *twice = NULL, *gram = NULL;
    int64_t rows = 0;
    double values[9] = {0};
    assert_null(cgdist_slab(a, NULL, NULL));
    assert_int_equal(cgdist_copy(a, NULL, &loaded), CGDIST_OK);
    assert_non_null(cgdist_slab(loaded, NULL, &rows));
    MPI_Allreduce(MPI_IN_PLACE, &rows, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_int_equal(rows, 5);
    assert_int_equal(cgdist_arithmetic(CGDIST_ADD, loaded, a, NULL, &twice), CGDIST_OK);
    assert_int_equal(cgdist_matmul(twice, twice, CGDIST_TRANS_A | CGDIST_BLAS, NULL, &gram), CGDIST_OK);
    const int root = cgdist_ranks(context) - 1;
    assert_int_equal(cgdist_gather(gram, root, cgdist_rank(context) == root ? values : NULL), CGDIST_OK);
    assert_everywhere(cgdist_rank(context) != root || (values[0] == 20 && values[8] == 20), "gather", "wrong values");
    cgdist_array *const all[] = {a, loaded, twice, gram};
    for (int i = 0; i < CG_COUNT(all); i++)
        cgdist_free(all[i]);
}

TEST(calc_hands_back_each_result_or_none) {
    const char *const text = "twice = 2 * a; less = k - twice";
    cgdist_array *a = ones(context, 5, 3), *k = NULL, *results[2];
    double values[2][15] = {{0}};
    assert_int_equal(cgdist_number(context, "0.5", &k), CGDIST_OK);
    const cgdist_input inputs[] = {{"k", k}, {"a", a}};
    assert_int_equal(cgdist_calc(text, inputs, 2, 0, NULL, results, 2), CGDIST_OK);
    for (int r = 0; r < 2; r++) {
        assert_int_equal(cgdist_gather(results[r], 0, values[r]), CGDIST_OK);
        cgdist_free(results[r]);
    }
    assert_everywhere(cgdist_rank(context) > 0 || (values[0][14] == 2 && values[1][14] == -1.5), "calc",
                      "wrong values");
    assert_int_equal(cgdist_calc(text, inputs, 2, CGDIST_LAST_ONLY, NULL, results, 2), CGDIST_ERROR);
    assert_true(!results[0] && !results[1] && strstr(cgdist_error(context), "places for 2"));
    assert_int_equal(cgdist_calc(text, inputs, 2, 0, NULL, NULL, 0), CGDIST_ERROR);
    assert_int_equal(cgdist_calc(NULL, inputs, 2, 0, NULL, results, 2), CGDIST_ERROR);
    assert_int_equal(cgdist_calc("k", inputs, 1, 0, NULL, results, 1), CGDIST_ERROR);
    cgdist_free(k);
    cgdist_free(a);
}

TEST(a_lazy_expression_outlives_its_input) {
    cgdist_array *a = ones(context, 5, 3), *results[2];
    const cgdist_input input = {"a", a};
    assert_int_equal(cgdist_calc("b = a; c = a", &input, 1, CGDIST_LAZY, NULL, results, 2), CGDIST_ERROR);
    assert_non_null(strstr(cgdist_error(context), "one result"));
    assert_int_equal(cgdist_calc("3 * a - 1", &input, 1, CGDIST_LAZY, NULL, results, 1), CGDIST_OK);
    cgdist_free(a);
    assert_int_equal(cgdist_reduce(results[0], 1U << CGDIST_SUM, CGDIST_SKIP, NULL), CGDIST_OK);
    assert_true(cgdist_last_report(context)->reduce.value[CGDIST_SUM].value == 30);
    cgdist_free(results[0]);
}

TEST(misuse_is_an_error_and_the_context_goes_on) {
    cgdist_array *a = ones(context, 4, 4), *result = a;
    cgdist_options unfilled = {0};
    assert_int_equal(cgdist_copy(a, &unfilled, &result), CGDIST_ERROR);
    assert_non_null(strstr(cgdist_error(context), "CGDIST_INIT"));
    assert_null(result);
    assert_int_equal(cgdist_copy(a, NULL, NULL), CGDIST_ERROR);
    assert_int_equal(cgdist_matmul(a, NULL, 0, NULL, &result), CGDIST_ERROR);
    assert_int_equal(cgdist_allocate(context, CGDIST_F64, 1, (const int64_t[]){-1}, &result), CGDIST_ERROR);
    assert_int_equal(cgdist_gather(a, -1, NULL), CGDIST_ERROR);
    assert_int_equal(cgdist_reduce(a, 1U << CGDIST_SUM, CGDIST_SKIP, NULL), CGDIST_OK);
    assert_same_bits(cgdist_last_report(context)->reduce.value[CGDIST_SUM].value, 16.0);
    cgdist_free(a);
}

TEST(options_of_an_older_or_newer_size_are_understood) {
    cgdist_array *a = ones(context, 4, 4);
    struct {
        cgdist_options known;
        int64_t later;
    } newer;
    cgdist_options_init(&newer.known, sizeof newer);
    assert_int_equal(cgdist_reduce(a, 1, CGDIST_SKIP, &newer.known), CGDIST_OK);
    newer.later = 1;
    assert_int_equal(cgdist_reduce(a, 1, CGDIST_SKIP, &newer.known), CGDIST_ERROR);
    newer.known.check = CGDIST_CHECK_OFF;
    cgdist_options_init(&newer.known, offsetof(cgdist_options, check));
    assert_int_equal(cgdist_reduce(a, 1, CGDIST_SKIP, &newer.known), CGDIST_OK);
    assert_int_equal(cgdist_last_report(context)->check, CGDIST_CHECK_FULL);
    cgdist_free(a);
}

TEST(a_result_in_a_file_is_handed_back_only_if_all_ranks_see_it) {
    char own[] = "/tmp/cgdist-api-XXXXXX", shared[sizeof own], path[64];
    assert_true(mkdtemp(own) && chdir(own) == 0);
    memcpy(shared, own, sizeof own);
    MPI_Bcast(shared, sizeof shared, MPI_CHAR, 0, MPI_COMM_WORLD);
    assert_true(snprintf(path, sizeof path, "%s/out.h5", shared) > 0);
    cgdist_array *a = ones(context, 4, 4), *written = NULL;
    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.output = "out.h5"; /* in each rank's own folder */
    if (cgdist_ranks(context) > 1) {
        assert_int_equal(cgdist_copy(a, &options, &written), CGDIST_ERROR);
        assert_everywhere(strstr(cgdist_error(context), "not all ranks") && access(path, F_OK) != 0, "copy", "a file");
    }
    options.output = path;
    assert_int_equal(cgdist_copy(a, &options, &written), CGDIST_OK);
    assert_string_equal(cgdist_array_file(written), path);
    double values[16] = {0};
    assert_int_equal(cgdist_gather(written, 0, values), CGDIST_OK);
    assert_everywhere(cgdist_rank(context) > 0 || values[15] == 1, "gather", "wrong values");
    assert_everywhere(utimes(path, (const struct timeval[]){{1, 0}, {1, 0}}) == 0, "utimes", "failed");
    assert_int_equal(cgdist_gather(written, 0, values), CGDIST_ERROR);
    assert_non_null(strstr(cgdist_error(context), "has changed"));
    cgdist_free(written);
    cgdist_free(a);
    assert_true((cgdist_rank(context) > 0 || unlink(path) == 0) && chdir("/") == 0 && rmdir(own) == 0);
}

static cgdist_request cancel_soon(void *user) {
    return --*(int *)user == 0 ? CGDIST_CANCEL : CGDIST_CONTINUE;
}

TEST(one_rank_can_cancel) {
    int polls = cgdist_rank(context) == cgdist_ranks(context) - 1 ? 3 : -1;
    cgdist_config config;
    cgdist_context *own = NULL;
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_config, &config);
    CGDIST_INIT(cgdist_solver_options, &solver);
    config.device = CGDIST_DEVICE_CPU;
    config.user = &polls;
    config.poll = cancel_soon;
    solver.iters = INT64_C(1) << 40;
    assert_int_equal(cgdist_create(MPI_COMM_WORLD, &config, &own), CGDIST_OK);
    cgdist_array *a = ones(own, 200, 200);
    assert_int_equal(cgdist_solve(CGDIST_JACOBI, a, &solver, NULL, NULL), CGDIST_ERROR);
    assert_string_equal(cgdist_error(own), "jacobi was cancelled");
    cgdist_free(a);
    cgdist_destroy(own);
}

int main(int argc, char **argv) {
    start_ranks(&argc, &argv);
    context = connect_or_abort(MPI_COMM_WORLD, CGDIST_DEVICE_AUTO, CGDIST_TRANSPORT_AUTO, 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_in_memory_feed_later_operations),
                                       cmocka_unit_test(calc_hands_back_each_result_or_none),
                                       cmocka_unit_test(a_lazy_expression_outlives_its_input),
                                       cmocka_unit_test(misuse_is_an_error_and_the_context_goes_on),
                                       cmocka_unit_test(options_of_an_older_or_newer_size_are_understood),
                                       cmocka_unit_test(a_result_in_a_file_is_handed_back_only_if_all_ranks_see_it),
                                       cmocka_unit_test(one_rank_can_cancel)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgdist_destroy(context);
    MPI_Finalize();
    return failures;
}
