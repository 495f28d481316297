/* A user's program, compiled against the header of commit a63397f and run on today's library. It calls every function
 * and reads or sets every field of that header. It may grow, but what it asserts stays.
 *
 *   released_program own|world     whether it starts MPI itself, or leaves that to the library */
#include "tests/data/released/cgdist.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(holds) expect(holds, #holds, __LINE__)
#define OK(call) EXPECT((call) == CGDIST_OK)
#define SHAPE(...) ((const int64_t[]){__VA_ARGS__})

/* Declares a struct with its defaults, and bytes behind it that a library with a longer struct must leave alone. */
#define FILLED(type, name)                               \
    struct {                                             \
        type value;                                      \
        unsigned char behind[512];                       \
    } name##_fenced;                                     \
    __typeof__(type) *const name = &name##_fenced.value; \
    memset(&name##_fenced, 0xA5, sizeof name##_fenced);  \
    CGDIST_INIT(type, name);                             \
    EXPECT(name##_fenced.value.size == sizeof(type) && untouched(name##_fenced.behind))

enum { ROWS = 5, COLUMNS = 7, CELLS = ROWS * COLUMNS };

static cgdist_context *context;
static bool is_root;
static struct {
    int details, progress_calls, visits;
    cgdist_request request;
} heard;

static void expect(bool holds, const char *what, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s is false (%s)\n", line, what, context ? cgdist_error(context) : "no context");
        abort();
    }
}

static const cgdist_report *report(void) {
    return cgdist_last_report(context);
}

static bool untouched(const unsigned char behind[512]) {
    return behind[0] == 0xA5 && memcmp(behind, behind + 1, 511) == 0;
}

static bool same(const char *a, const char *b) {
    return a && strcmp(a, b) == 0;
}

static bool near(double a, double b) {
    return fabs(a - b) < 1e-7;
}

static void on_message(void *user, cgdist_level level, const char *text) {
    EXPECT(user == &heard && is_root && text[0]);
    heard.details += level == CGDIST_DETAIL;
}

static void on_progress(void *user, const char *what, double fraction) {
    EXPECT(user == &heard && what[0] && fraction <= 1);
    heard.progress_calls++;
}

static cgdist_request on_poll(void *user) {
    EXPECT(user == &heard);
    return heard.request;
}

/* A ROWS by COLUMNS array that holds first + per_row * row + per_column * column. */
static cgdist_array *ramp(double first, double per_row, double per_column) {
    cgdist_array *a = NULL;
    int64_t first_row = -1, rows = -1;
    OK(cgdist_allocate(context, CGDIST_F64, 2, SHAPE(ROWS, COLUMNS), &a));
    double *slab = cgdist_slab(a, &first_row, &rows);
    for (int64_t row = first_row; row < first_row + rows; row++)
        for (int column = 0; column < COLUMNS; column++)
            *slab++ = first + per_row * (double)row + per_column * column;
    return a;
}

/* Checks one f64 element, and frees the array. */
static bool has(cgdist_array *a, int index, double expected) {
    double values[COLUMNS * COLUMNS] = {0};
    EXPECT(cgdist_array_dtype(a) == CGDIST_F64);
    OK(cgdist_gather(a, 0, is_root ? values : NULL));
    cgdist_free(a);
    return !is_root || near(values[index], expected);
}

static void binding(void) {
    const cgdist_rank_info *info = cgdist_rank_binding(context, cgdist_rank(context));
    char host[256] = "";
    EXPECT(gethostname(host, sizeof host - 1) == 0 && same(info->host, host));
    EXPECT(info->node_rank == cgdist_rank(context) && info->gpu == -1 && info->visible_gpus == 0 && !info->sharing);
    EXPECT(info->threads >= 1 && info->name[0] && !info->bus_id[0] && same(info->transport, "staged"));
    EXPECT(info->memory_limit == 1 << 28 && info->total_memory > info->memory_limit);
    EXPECT(!info->multiprocessors && !info->max_block_threads && !info->max_shared_memory);
    EXPECT(!cgdist_rank_binding(context, cgdist_ranks(context)));
    EXPECT(!is_root || heard.details > 0);
}

static void arithmetic(const cgdist_array *a) {
    cgdist_array *two = NULL, *result = NULL;
    const double expected[] = {[CGDIST_ADD] = 11, [CGDIST_SUB] = 7, [CGDIST_MUL] = 18, [CGDIST_DIV] = 4.5};
    OK(cgdist_number(context, "2", &two));
    for (int op = CGDIST_ADD; op <= CGDIST_DIV; op++) {
        OK(cgdist_arithmetic((cgdist_operator)op, a, two, NULL, &result));
        EXPECT(has(result, 9, expected[op]));
    }
    cgdist_free(two);

    OK(cgdist_matmul(a, a, CGDIST_TRANS_A | CGDIST_BLAS, NULL, &result));
    EXPECT(has(result, 0, 49 * 30));
    OK(cgdist_matmul(a, a, CGDIST_TRANS_B, NULL, &result));
    EXPECT(same(report()->device, "cpu") && same(report()->transport, "staged") && report()->dtype == CGDIST_F64);
    EXPECT(report()->axes == 2 && report()->shape[0] == ROWS && report()->shape[1] == ROWS);
    EXPECT(report()->check == CGDIST_CHECK_FULL && report()->check_passed);
    const double phases[] = {report()->seconds.read, report()->seconds.compute, report()->seconds.exchange,
                             report()->seconds.write, report()->seconds.check};
    for (int i = 0; i < 5; i++)
        EXPECT(phases[i] >= 0 && phases[i] <= report()->seconds.total && report()->seconds.total > 0);
    EXPECT(report()->plan.memory > 0 && report()->plan.limit == 1 << 28 && report()->plan.steps >= 1);
    EXPECT(has(result, 0, 91));
    EXPECT(cgdist_matmul(a, a, 0, NULL, &result) == CGDIST_ERROR && !result && strstr(cgdist_error(context), "5x7"));
}

static void reductions(const cgdist_array *a) {
    const double expected[] = {
        [CGDIST_SUM] = 595,     [CGDIST_MIN] = 0,         [CGDIST_MAX] = 34,           [CGDIST_MEAN] = 17,
        [CGDIST_COUNT] = CELLS, [CGDIST_STD] = sqrt(102), [CGDIST_NORM2] = sqrt(13685)};
    cgdist_array *result = NULL, *b = ramp(0, COLUMNS, 1.5);
    OK(cgdist_reduce(a, 127, CGDIST_SKIP, NULL));
    for (int op = CGDIST_SUM; op <= CGDIST_NORM2; op++)
        EXPECT(near(report()->reduce.value[op].value, expected[op]));
    EXPECT(same(report()->reduce.value[CGDIST_COUNT].integer, "35") && report()->reduce.missing == 0);

    OK(cgdist_arithmetic(CGDIST_DIV, a, a, NULL, &result)); /* 0 / 0 is missing */
    OK(cgdist_reduce(result, 1U << CGDIST_SUM, CGDIST_SKIP, NULL));
    EXPECT(report()->reduce.value[CGDIST_SUM].value == CELLS - 1 && report()->reduce.missing == 1);
    OK(cgdist_reduce(result, 1U << CGDIST_SUM, CGDIST_PROPAGATE, NULL));
    EXPECT(isnan(report()->reduce.value[CGDIST_SUM].value));
    cgdist_free(result);
    OK(cgdist_reduce_axis(a, CGDIST_MEAN, 1, CGDIST_SKIP, NULL, &result));
    EXPECT(cgdist_array_axes(result) == 1 && cgdist_array_shape(result)[0] == ROWS && has(result, 2, 17));

    EXPECT(cgdist_diff(a, b, 2.25, 0, NULL) == CGDIST_DIFFERENT);
    EXPECT(report()->diff.same_shape && report()->diff.differing == 10 && report()->diff.max_abs == 3);
    EXPECT(near(report()->diff.norm2, sqrt(5 * 91 / 4.0)) && report()->diff.max_at[0] == 0 &&
           report()->diff.max_at[1] == 6);
    OK(cgdist_diff(a, b, 0, 0.34, NULL));
    cgdist_free(b);
}

static void patterns(void) {
    const double sums[] = {
        [CGDIST_ZEROS] = 0, [CGDIST_ONES] = CELLS, [CGDIST_RANDOM] = 22.347109155968766, [CGDIST_PLATE] = COLUMNS};
    const char *const names[] = {"f32", "f64", "i32", "i64"};
    const cgdist_dtype types[] = {CGDIST_I32, CGDIST_I64, CGDIST_F64, CGDIST_F32};
    for (int i = 0; i < 4; i++) {
        cgdist_array *a = NULL;
        EXPECT(same(cgdist_dtype_name((cgdist_dtype)(CGDIST_F32 + i)), names[i]));
        OK(cgdist_generate(context, (cgdist_pattern)i, 5, types[i], 2, SHAPE(ROWS, COLUMNS), &a));
        EXPECT(cgdist_array_dtype(a) == types[i] && !cgdist_array_file(a) && !cgdist_slab(a, NULL, NULL));
        OK(cgdist_reduce(a, 1U << CGDIST_SUM, CGDIST_SKIP, NULL));
        EXPECT(report()->reduce.value[CGDIST_SUM].value == sums[i]);
        cgdist_free(a);
    }
}

static void on_dataset(void *user, const cgdist_dataset_info *info) {
    EXPECT(user == &heard && same(info->name, "/x") && strstr(info->type, "32") && strstr(info->layout, "chunk"));
    EXPECT(strstr(info->filters, "gzip") && !info->problem && info->dtype == CGDIST_F32);
    EXPECT(info->axes == 2 && info->shape[1] == COLUMNS && !info->coordinate && !info->column_major);
    heard.visits++;
}

static void files(const cgdist_array *a) {
    cgdist_array *opened = NULL;
    FILLED(cgdist_options, options);
    options->output = "a.h5:/x";
    options->compress = 1;
    options->dtype = CGDIST_F32;
    options->check = CGDIST_CHECK_SAMPLE;
    options->order = CGDIST_ORDER_ROW;
    options->command = "a user's program";
    options->dry_run = true;
    OK(cgdist_copy(a, options, NULL));
    EXPECT(cgdist_open(context, "a.h5", 0, &opened) == CGDIST_ERROR);
    options->dry_run = false;
    OK(cgdist_copy(a, options, NULL));
    EXPECT(report()->check == CGDIST_CHECK_SAMPLE);
    EXPECT(cgdist_copy(a, options, NULL) == CGDIST_ERROR);
    options->overwrite = true;
    OK(cgdist_copy(a, options, NULL));
    cgdist_remove_temporaries();

    heard.visits = 0;
    OK(cgdist_list(context, "a.h5", 0, on_dataset, &heard));
    EXPECT(heard.visits == is_root);
    OK(cgdist_open(context, "a.h5:x", CGDIST_RAW, &opened));
    EXPECT(same(cgdist_array_file(opened), "a.h5"));
    OK(cgdist_diff(opened, a, 0, 0, NULL));
    cgdist_free(opened);
}

static void plot(void) {
    cgdist_array *volume = NULL;
    FILLED(cgdist_plot_options, picture);
    FILLED(cgdist_options, options);
    EXPECT(picture->slice_axis == -1 && !picture->has_range);
    OK(cgdist_generate(context, CGDIST_PLATE, 0, CGDIST_F64, 3, SHAPE(4, 5, 6), &volume));
    options->output = "a.png";
    picture->slice_axis = 1;
    picture->slice_index = 5;
    EXPECT(cgdist_plot(volume, picture, options) == CGDIST_ERROR);
    picture->slice_index = 4;
    picture->has_range = true;
    picture->low = -2;
    picture->high = 3;
    OK(cgdist_plot(volume, picture, options));
    EXPECT(report()->plot.low == -2 && report()->plot.high == 3 && report()->plot.width > 6 &&
           report()->plot.height > 4);
    cgdist_free(volume);
}

/* A slab 2.5 thick and 14 wide with k = 4, held at 13 on one face and cooled on the other: 4 flows through a unit. */
static void steady_flow(void) {
    cgdist_array *u = ramp(0, 0, 0), *k = ramp(4, 0, 0), *result = NULL;
    const cgdist_bc faces[] = {{CGDIST_ALL_AXES, CGDIST_LOW | CGDIST_HIGH, CGDIST_BC_PERIODIC, 0, 0},
                               {0, CGDIST_LOW, CGDIST_BC_DIRICHLET_VALUE, 13, 0},
                               {0, CGDIST_HIGH, CGDIST_BC_ROBIN, 8.5, 2}};
    FILLED(cgdist_solver_options, solver);
    solver->coef = k;
    solver->spacings = 2;
    solver->spacing[0] = 0.5;
    solver->spacing[1] = 2;
    solver->grid = CGDIST_GRID_CELL;
    solver->bcs = faces;
    solver->bc_count = 3;
    solver->rtol = 1e-11;
    OK(cgdist_solve(CGDIST_MULTIGRID_CG, u, solver, NULL, &result));
    EXPECT(report()->solver.converged && same(report()->solver.stop_reason, "rtol") &&
           report()->solver.residual <= 1e-11);
    EXPECT(report()->solver.dims == 2 && report()->solver.axis[0] == 0 && report()->solver.axis[1] == 1);
    EXPECT(near(report()->solver.flux[0][0], -56) && near(report()->solver.flux[0][1], 56));
    EXPECT(report()->solver.iterations > 0 && report()->solver.unanchored_regions == 0 && has(result, 0, 12.75));
    cgdist_free(u);
    cgdist_free(k);
}

/* Row 0 is fixed at 0 in an insulated box, and takes what is made in the free cells, of area 3.5 by 6. */
static void source_and_sink(void) {
    cgdist_array *u = ramp(0, 0, 0), *plate = NULL, *one = NULL;
    const cgdist_bc insulated = {CGDIST_ALL_AXES, CGDIST_LOW | CGDIST_HIGH, CGDIST_BC_NEUMANN, 0, 0};
    OK(cgdist_generate(context, CGDIST_PLATE, 0, CGDIST_F64, 2, SHAPE(ROWS, COLUMNS), &plate));
    OK(cgdist_number(context, "1", &one));
    FILLED(cgdist_solver_options, solver);
    solver->rhs = one;
    solver->fixed = plate;
    solver->bcs = &insulated;
    solver->bc_count = 1;
    solver->omega = 1.5;
    solver->rtol = 1e-12;
    OK(cgdist_solve(CGDIST_GAUSS_SEIDEL, u, solver, NULL, NULL));
    EXPECT(near(report()->solver.flux_fixed, 21) && report()->solver.omega == 1.5);
    cgdist_free(u);
    cgdist_free(plate);
    cgdist_free(one);
}

static void stopping(void) {
    cgdist_array *u = NULL, *result = NULL;
    const cgdist_bc kept = {CGDIST_ALL_AXES, CGDIST_LOW | CGDIST_HIGH, CGDIST_BC_DIRICHLET, 0, 0};
    OK(cgdist_generate(context, CGDIST_PLATE, 0, CGDIST_F64, 2, SHAPE(ROWS, COLUMNS), &u));
    FILLED(cgdist_solver_options, solver);
    solver->bcs = &kept;
    solver->bc_count = 1;
    solver->iters = 1;
    OK(cgdist_solve(CGDIST_JACOBI, u, solver, NULL, &result));
    EXPECT(same(report()->solver.stop_reason, "iters") && has(result, COLUMNS + 1, 0.25));
    solver->omega = CGDIST_OMEGA_AUTO;
    OK(cgdist_solve(CGDIST_GAUSS_SEIDEL, u, solver, NULL, NULL));
    EXPECT(report()->solver.omega > 1 && report()->solver.omega < 2);

    solver->omega = 1;
    solver->iters = -1;
    solver->max_iter = 3;
    solver->checkpoint = "state.h5";
    solver->checkpoint_every = 3600;
    EXPECT(cgdist_solve(CGDIST_JACOBI, u, solver, NULL, NULL) == CGDIST_NOT_CONVERGED);
    EXPECT(same(report()->solver.stop_reason, "max-iter") && !report()->solver.converged);
    solver->max_iter = -1;
    solver->iters = INT64_C(1) << 40;
    heard.request = CGDIST_CHECKPOINT;
    EXPECT(cgdist_solve(CGDIST_JACOBI, u, solver, NULL, NULL) == CGDIST_CHECKPOINTED);
    EXPECT(same(report()->solver.stop_reason, "signal") && report()->solver.resumed_from == 3);
    heard.request = CGDIST_CANCEL;
    solver->checkpoint = NULL;
    EXPECT(cgdist_solve(CGDIST_JACOBI, u, solver, NULL, NULL) == CGDIST_ERROR);
    heard.request = CGDIST_CONTINUE;
    EXPECT(!is_root || heard.progress_calls > 0);
    cgdist_free(u);
}

static void on_figure(void *user, const cgdist_bench_row *row) {
    EXPECT(user == &heard && same(row->name, "add") && row->work[0] && same(row->unit, "GB/s") && row->rate > 0);
    EXPECT((!row->baseline_name || row->baseline > 0) && (!row->ceiling_name || row->ceiling > 0));
    heard.visits++;
}

static void bench(void) {
    EXPECT(same(cgdist_bench_name(0), "add") && !cgdist_bench_name(1000));
    heard.visits = 0;
    OK(cgdist_bench(context, "add", 0.01, on_figure, &heard));
    EXPECT(!is_root || heard.visits > 0);
}

int main(int argc, char **argv) {
    const bool own_mpi = argc > 1 && same(argv[1], "own");
    int rank = 0, level = 0;
    if (own_mpi) {
        MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    } else {
        rank = cgdist_start();
    }
    is_root = rank == 0;
    EXPECT(cgdist_version()[0] == CGDIST_VERSION[0]);

    char folder[] = "released-XXXXXX";
    EXPECT(!is_root || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    EXPECT(chdir(folder) == 0);

    FILLED(cgdist_config, config);
    *config = (cgdist_config){
        sizeof *config, CGDIST_DEVICE_CPU, CGDIST_TRANSPORT_STAGED, 1 << 28, true, &heard, on_message, on_progress,
        on_poll};
    OK(own_mpi ? cgdist_create(MPI_COMM_WORLD, config, &context) : cgdist_create_world(config, &context));
    EXPECT(cgdist_rank(context) == rank);

    cgdist_array *a = ramp(0, COLUMNS, 1);
    binding();
    arithmetic(a);
    reductions(a);
    patterns();
    files(a);
    plot();
    steady_flow();
    source_and_sink();
    stopping();
    bench();
    cgdist_free(a);
    cgdist_destroy(context);
    context = NULL;

    EXPECT(!is_root || !(remove("a.h5") || remove("a.png") || remove("state.h5") || chdir("..") || rmdir(folder)));
    return own_mpi ? MPI_Finalize() : (int)cgdist_stop();
}
