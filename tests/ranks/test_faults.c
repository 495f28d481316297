/* On the strict back end: a failure at each device call on each rank ends all ranks alike, and leaves nothing behind;
 * and a corrupted value is caught by the serial check. It runs in a folder of its own. */
#include "tests/ranks/cases.h"
#include "tests/strict/strict.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

static const test_case cases[] = {
    {ARITHMETIC, CGDIST_ADD, CGDIST_F64, {30, 70}, 0, 0},
    {CALC, 2, CGDIST_F32, {30, 70}, 0, 0},
    {MATMUL, 0, CGDIST_F32, {12, 300, 9}, 0, 0},
    {MATMUL, CGDIST_SLICED, CGDIST_F32, {4, 40, 3}, 0, 0},
    {REDUCE, 31, CGDIST_F64, {30, 170}, 0, 0},
    {DIFF, 0, CGDIST_I32, {30, 7}, 0, 0},
    {AXIS, CGDIST_SUM, CGDIST_F64, {40, 17}, 0, 0},
    {AXES, CGDIST_MEAN, CGDIST_F32, {12, 3, 5}, COEF | NUMBER, 5},
    {SOLVE, CGDIST_JACOBI, CGDIST_F64, {40, 9}, SOURCE, 7},
    {SOLVE, CGDIST_GAUSS_SEIDEL, CGDIST_F64, {9, 7}, COEF | PERIODIC | RELAXED, 1},
    {SOLVE, CGDIST_MULTIGRID_CG, CGDIST_F64, {8, 4}, NUMBER, 1},
    {SOLVE, CGDIST_TRANSFORM, CGDIST_F64, {5, 4}, NUMBER, 1},
    {CONDUCTIVITY, 0, CGDIST_F64, {6, 4}, COEF | VOIDS | NUMBER | RELAXED, 1},
    {SOLVE, CGDIST_TRANSFORM, CGDIST_F64, {5, 4}, STEPS | PERIODIC | RELAXED, 1},
};

static cgdist_context *context;
static int rank, ranks;
static int64_t fail_at, corrupt_at;

static void arm(void) {
    cg_strict_arm(fail_at, corrupt_at);
}

static int files_here(void) {
    int count = -2;
    DIR *folder = opendir(".");
    while (folder && readdir(folder))
        count++;
    return folder && closedir(folder) == 0 ? count : -1;
}

static cgdist_status attempt(const test_case *c, cgdist_check check, int victim, int64_t fail, int64_t corrupt) {
    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.output = "out.h5";
    options.check = check;
    fail_at = rank == victim ? fail : 0;
    corrupt_at = rank == victim ? corrupt : 0;
    const cgdist_status status = run_case(context, c, &options, arm).status;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && status == CGDIST_OK && c->kind != REDUCE)
        assert_int_equal(unlink("out.h5"), 0);
    assert_everywhere(cg_strict_live_allocations() == 0 && (rank != 0 || files_here() == 0), case_name(c),
                      "something was left behind");
    return status;
}

/* What the victim counts in a run without faults. */
static int64_t count_on(const test_case *c, cgdist_check check, int victim, int64_t (*counter)(void)) {
    assert_everywhere(attempt(c, check, victim, 0, 0) <= CGDIST_DIFFERENT, case_name(c), cgdist_error(context));
    int64_t count = counter();
    MPI_Bcast(&count, 1, MPI_INT64_T, victim, MPI_COMM_WORLD);
    assert_true(count > 0);
    return count;
}

TEST(every_failed_call_ends_all_ranks_with_one_message) {
    for (const test_case *c = cases; c < cases + CG_COUNT(cases); c++)
        for (int victim = 0; victim < ranks; victim++)
            for (int64_t call = count_on(c, CGDIST_CHECK_SAMPLE, victim, cg_strict_calls); call > 0; call--) {
                const cgdist_status status = attempt(c, CGDIST_CHECK_SAMPLE, victim, call, 0);
                const char *text = cgdist_error(context);
                const bool names_rank =
                    ranks == 1 || (strncmp(text, "rank ", 5) == 0 && strtol(text + 5, NULL, 10) == victim);
                assert_everywhere(status == CGDIST_ERROR && strstr(text, "injected failure") && names_rank,
                                  case_name(c), text);
            }
}

/* To the methods of the last four a spoilt step is only a poor one, which the true residual shows, so they are left
 * out. */
TEST(the_full_check_catches_any_corrupted_kernel) {
    for (const test_case *c = cases; c < cases + CG_COUNT(cases) - 4; c++)
        for (int victim = 0; victim < ranks; victim++)
            for (int64_t kernel = count_on(c, CGDIST_CHECK_FULL, victim, cg_strict_kernels); kernel > 0; kernel--)
                assert_everywhere(attempt(c, CGDIST_CHECK_FULL, victim, 0, kernel) == CGDIST_CHECK_FAILED, case_name(c),
                                  "it passed");
}

TEST(the_sample_catches_a_fault_at_a_seam) {
    const test_case small[] = {{ARITHMETIC, CGDIST_ADD, CGDIST_F64, {30, 7}, 0, 0},
                               {MATMUL, 0, CGDIST_F32, {12, 5, 9}, 0, 0},
                               {REDUCE, 31, CGDIST_F64, {30, 7}, 0, 0},
                               {AXIS, CGDIST_SUM, CGDIST_F64, {4, 17}, 0, 0},
                               {AXIS, CGDIST_MEAN, CGDIST_F32, {70001, 3}, 0, 0},
                               {SOLVE, CGDIST_JACOBI, CGDIST_F64, {40, 9}, 0, 3},
                               {SOLVE, CGDIST_JACOBI, CGDIST_F64, {40, 9}, PERIODIC, 1}};
    for (const test_case *c = small; c < small + CG_COUNT(small); c++)
        for (int victim = 0; victim < ranks; victim++)
            assert_everywhere(attempt(c, CGDIST_CHECK_SAMPLE, victim, 0, 1) == CGDIST_CHECK_FAILED, case_name(c),
                              "it passed");
}

int main(int argc, char **argv) {
    rank = start_ranks(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char folder[] = "faults-XXXXXX";
    if (rank == 0 && !mkdtemp(folder))
        abort();
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (chdir(folder) != 0)
        abort();
    context = connect_or_abort(MPI_COMM_WORLD, CGDIST_DEVICE_GPU,
                               getenv("CGDIST_STRICT_AWARE") ? CGDIST_TRANSPORT_CUDA_AWARE : CGDIST_TRANSPORT_STAGED,
                               32 * CG_KIB);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_call_ends_all_ranks_with_one_message),
                                       cmocka_unit_test(the_full_check_catches_any_corrupted_kernel),
                                       cmocka_unit_test(the_sample_catches_a_fault_at_a_seam)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgdist_destroy(context);
    MPI_Finalize();
    return failures + (rank == 0 && (chdir("..") != 0 || rmdir(folder) != 0));
}
