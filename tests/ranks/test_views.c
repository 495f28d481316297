/* The API's views, of arrays whose rows lie on several ranks. */
#include "base/text.h"
#include "tests/ranks/cases.h"

static cgdist_context *context;

/* Each cell holds `first`, ten times its row, and its column. */
static cgdist_array *counting(cgdist_dtype type, int first, int64_t rows, int64_t columns) {
    cgdist_array *a = NULL;
    int64_t start = 0, count = 0;
    assert_int_equal(cgdist_allocate(context, type, 2, (const int64_t[]){rows, columns}, &a), CGDIST_OK);
    void *slab = cgdist_slab(a, &start, &count);
    for (int64_t i = 0; i < count * columns; i++) {
        const int64_t value = first + 10 * (start + i / columns) + i % columns;
        if (type == CGDIST_I32)
            ((int32_t *)slab)[i] = (int32_t)value;
        else
            ((double *)slab)[i] = (double)value;
    }
    return a;
}

/* Frees the view, which is f64. */
static void assert_holds(cgdist_array *view, const char *expected) {
    double values[32] = {0};
    char text[256] = "";
    int64_t count = 1;
    assert_non_null(view);
    for (int a = 0; a < cgdist_array_axes(view); a++) {
        count *= cgdist_array_shape(view)[a];
        cg_append(text, sizeof text, "%s%lld", a ? "x" : "", (long long)cgdist_array_shape(view)[a]);
    }
    assert_true(count <= CG_COUNT(values) && cgdist_array_dtype(view) == CGDIST_F64);
    assert_int_equal(cgdist_gather(view, 0, values), CGDIST_OK);
    for (int64_t i = 0; i < count; i++)
        cg_append(text, sizeof text, "%s %g", i ? "" : ":", values[i]);
    assert_everywhere(cgdist_rank(context) > 0 || strcmp(text, expected) == 0, expected, text);
    cgdist_free(view);
}

TEST(a_view_outlives_its_array_and_shows_its_changes) {
    cgdist_array *a = counting(CGDIST_F64, 0, 5, 3), *part = NULL, *turned = NULL;
    int64_t start = 0, rows = 0;
    assert_int_equal(cgdist_select(a, "::-2, 1:", &part), CGDIST_OK);
    assert_int_equal(cgdist_transpose(part, NULL, &turned), CGDIST_OK);
    double *slab = cgdist_slab(a, &start, &rows);
    if (start == 0 && rows > 0)
        slab[1] = -1;
    assert_null(cgdist_slab(part, NULL, NULL));
    cgdist_free(a);
    assert_holds(part, "3x2: 41 42 21 22 -1 2");
    assert_holds(turned, "2x3: 41 21 -1 42 22 2");
}

TEST(arrays_are_joined_and_stacked_in_their_common_type) {
    cgdist_array *a = counting(CGDIST_I32, 0, 3, 2), *b = counting(CGDIST_F64, 100, 3, 2), *made[4] = {NULL};
    const cgdist_array *const both[] = {a, b};
    int axis = -1;
    assert_int_equal(cgdist_join(both, 2, NULL, CGDIST_ALIGN_AUTO, &made[0]), CGDIST_OK);
    assert_int_equal(cgdist_join(both, 2, "-1", CGDIST_ALIGN_AUTO, &made[1]), CGDIST_OK);
    assert_int_equal(cgdist_stack(both, 2, "run", CGDIST_ALIGN_AUTO, &made[2]), CGDIST_OK);
    cgdist_free(a);
    cgdist_free(b);
    assert_int_equal(cgdist_transpose(made[2], (const int[]){1, -1, 0}, &made[3]), CGDIST_OK);
    assert_true(cgdist_find_axis(made[3], "run", &axis) == CGDIST_OK && axis == 2);
    assert_string_equal(cgdist_axis_name(made[2], 0), "run");
    assert_null(cgdist_axis_name(made[2], 1));
    assert_holds(made[0], "6x2: 0 1 10 11 20 21 100 101 110 111 120 121");
    assert_holds(made[1], "3x4: 0 1 100 101 10 11 110 111 20 21 120 121");
    assert_holds(made[2], "2x3x2: 0 1 10 11 20 21 100 101 110 111 120 121");
    assert_holds(made[3], "3x2x2: 0 100 1 101 10 110 11 111 20 120 21 121");
}

TEST(misuse_gives_an_error_and_no_view) {
    cgdist_array *a = counting(CGDIST_F64, 0, 3, 2), *b = counting(CGDIST_F64, 0, 3, 4), *number = NULL, *view = a;
    int axis;
    assert_int_equal(cgdist_number(context, "1", &number), CGDIST_OK);
    assert_true(cgdist_select(a, "3", &view) == CGDIST_ERROR && !view);
    assert_int_equal(cgdist_select(a, NULL, &view), CGDIST_ERROR);
    assert_int_equal(cgdist_select(number, ":", &view), CGDIST_ERROR);
    assert_int_equal(cgdist_transpose(a, (const int[]){0, 0}, &view), CGDIST_ERROR);
    assert_int_equal(cgdist_find_axis(a, "-3", &axis), CGDIST_ERROR);
    assert_int_equal(cgdist_join(NULL, 0, NULL, CGDIST_ALIGN_AUTO, &view), CGDIST_ERROR);
    const cgdist_array *const others[] = {number, NULL, b};
    for (int i = 0; i < CG_COUNT(others); i++) {
        const cgdist_array *const pair[] = {a, others[i]};
        assert_true(cgdist_join(pair, 2, "0", CGDIST_ALIGN_AUTO, &view) == CGDIST_ERROR && !view);
        assert_true(cgdist_stack(pair, 2, NULL, CGDIST_ALIGN_AUTO, &view) == CGDIST_ERROR && !view);
    }
    assert_non_null(strstr(cgdist_error(context), "3x4"));
    cgdist_free(a);
    cgdist_free(b);
    cgdist_free(number);
}

int main(int argc, char **argv) {
    start_ranks(&argc, &argv);
    context = connect_or_abort(MPI_COMM_WORLD, CGDIST_DEVICE_AUTO, CGDIST_TRANSPORT_AUTO, 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_view_outlives_its_array_and_shows_its_changes),
                                       cmocka_unit_test(arrays_are_joined_and_stacked_in_their_common_type),
                                       cmocka_unit_test(misuse_gives_an_error_and_no_view)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgdist_destroy(context);
    MPI_Finalize();
    return failures;
}
