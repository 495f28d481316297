/* Arrays in a caller's memory and on the device, on the strict back end. */
#include "tests/ranks/cases.h"

#include "base/flags.h"
#include "runtime/context.h"
#include "tests/strict/strict.h"

#define EXPECT(condition) assert_everywhere(condition, #condition, cgdist_error(context))

enum { ROWS = 12, COLUMNS = 12 };

static cgdist_context *context;
static cgdist_options on_device;
static double values[ROWS][COLUMNS];
static int releases;

static void count_release(void *user) {
    ++*(int *)user;
}

static cgdist_memory lent(void) {
    releases = 0;
    return (cgdist_memory){sizeof(cgdist_memory),    values,           -1, CGDIST_FLOAT64, 2, {ROWS, COLUMNS},
                           .release = count_release, .user = &releases};
}

TEST(memory_is_released_once_whatever_happens) {
    cgdist_array *a = NULL, *view = NULL;
    cgdist_memory m = lent();
    EXPECT(cgdist_borrow(context, &m, 0, &a) == CGDIST_OK && cgdist_select(a, "2:, ::-3", &view) == CGDIST_OK);
    cgdist_free(a);
    EXPECT(releases == 0 && cgdist_export(view, 0, &m));
    EXPECT(m.data == &values[2][COLUMNS - 1] && m.gpu < 0 && m.strides[0] == COLUMNS && m.strides[1] == -3);
    cgdist_free(view);
    EXPECT(releases == 1);

    m = lent();
    m.has_strides = true;
    m.strides[0] = 1;
    m.strides[1] = COLUMNS;
    EXPECT(cgdist_borrow(context, &m, 0, &a) == CGDIST_OK && releases == 1 && cgdist_export(a, 0, &m));
    EXPECT(((const double *)m.data)[1] == values[1][0]);
    cgdist_free(a);
    EXPECT(releases == 1);

    for (int mistake = 0; mistake < 5; mistake++) {
        m = lent();
        if (cgdist_rank(context) == 1) {
            m.data = mistake == 0 ? NULL : (char *)m.data + (mistake == 1);
            m.gpu = mistake == 2 ? 5 : -1;
            m.element = mistake == 3 ? CGDIST_TEXT : m.element;
            m.shape[1] -= mistake == 4;
        }
        EXPECT(cgdist_borrow(context, &m, CGDIST_SLAB, &a) == CGDIST_ERROR && !a && releases == 1);
    }
}

static cgdist_status operate(int which, const cgdist_array *a, const cgdist_array *b, cgdist_array **result) {
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    solver.iters = 3;
    solver.coef = a;
    switch (which) {
    case 0: return cgdist_arithmetic(CGDIST_ADD, a, b, &on_device, result);
    case 1: return cgdist_matmul(a, b, CGDIST_TRANS_B, &on_device, result);
    default: return cgdist_solve(CGDIST_JACOBI, a, &solver, &on_device, result);
    }
}

/* Kept blocks are among the back end's live allocations, so trimming must leave only the array's. */
TEST(a_failure_at_any_device_call_leaves_nothing_behind) {
    cgdist_array *host = NULL, *a = NULL, *result = NULL;
    const cgdist_memory m = lent();
    EXPECT(cgdist_borrow(context, &m, 0, &host) == CGDIST_OK && cgdist_copy(host, &on_device, &a) == CGDIST_OK);
    for (int which = 0; which < 3; which++) {
        cgdist_trim(context);
        cg_strict_arm(0, 0);
        EXPECT(operate(which, a, a, &result) == CGDIST_OK);
        cgdist_free(result);
        EXPECT(cg_strict_live_allocations() > 1);
        int64_t calls = cg_strict_calls(), failures = 0;
        MPI_Bcast(&calls, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
        for (int64_t call = 1; call <= calls; call++) {
            cgdist_trim(context);
            EXPECT(cg_strict_live_allocations() == 1);
            cg_strict_arm(cgdist_rank(context) == 0 ? call : 0, 0);
            const cgdist_status status = operate(which, a, a, &result);
            EXPECT((status == CGDIST_OK) == (result != NULL)); /* an allocation is tried again if blocks are kept */
            failures += status != CGDIST_OK;
            cgdist_free(result);
        }
        EXPECT(failures > calls / 2);
    }
    cg_strict_arm(0, 0);
    cgdist_free(a);
    cgdist_free(host);
}

TEST(messages_name_members_and_leave_other_words_alone) {
    char text[200];
    cg_without_flags("--a.h5 exists; give -O (--overwrite), -o or --max-iter. See mpirun --bind-to, -1 and a--b", text,
                     sizeof text);
    EXPECT(strcmp(text, "--a.h5 exists; give `overwrite`, `output` or `max_iter`. See mpirun --bind-to, -1 and a--b") ==
           0);
    cg_without_flags("use --max-iter", text, 10);
    EXPECT(strlen(text) == 9);
}

int main(int argc, char **argv) {
    start_ranks(&argc, &argv);
    cgdist_config config;
    CGDIST_INIT(cgdist_config, &config);
    config.device = CGDIST_DEVICE_GPU;
    config.keep_memory = true;
    CGDIST_INIT(cgdist_options, &on_device);
    on_device.on_device = true;
    on_device.check = CGDIST_CHECK_OFF;
    for (int i = 0; i < ROWS * COLUMNS; i++)
        values[i / COLUMNS][i % COLUMNS] = i;
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_is_released_once_whatever_happens),
                                       cmocka_unit_test(a_failure_at_any_device_call_leaves_nothing_behind),
                                       cmocka_unit_test(messages_name_members_and_leave_other_words_alone)};
    const int failures =
        cgdist_create(MPI_COMM_WORLD, &config, &context) != CGDIST_OK || cmocka_run_group_tests(tests, NULL, NULL);
    cgdist_destroy(context);
    MPI_Finalize();
    return failures;
}
