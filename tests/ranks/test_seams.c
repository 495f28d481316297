/* Buffers, array sources and outputs, through their internal interfaces, on the strict back end. It runs in a folder of
 * its own. */
#include "tests/ranks/cases.h"

#include "array/memory.h"
#include "array/source.h"
#include "io/hdf/objects.h"
#include "io/read/companions.h"
#include "io/read/formats.h"
#include "io/read/hdf5/reader.h"
#include "stream/result.h"
#include "tests/strict/strict.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPECT(condition) assert_everywhere(condition, #condition, cgdist_error(context))

enum { ROWS = 6, COLUMNS = 5, CELLS_IN_ALL = ROWS * COLUMNS };
static const int64_t shape[] = {ROWS, COLUMNS};

static cgdist_context *context;
static cg_box whole, slab;
static cg_partition partition;

static int files_here(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    int count = -2;
    DIR *folder = opendir(".");
    while (folder && readdir(folder))
        count++;
    return folder && closedir(folder) == 0 ? count : -1;
}

static void remove_file(const char *path) {
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(context->team.rank != 0 || unlink(path) == 0);
}

/* Each cell of this rank's slab gets its number in the whole array, times `factor`. */
static void count_cells(void *values, cgdist_dtype type, int factor) {
    for (int64_t i = 0; i < cg_box_size(&slab); i++)
        cg_set_real(values, type, i, (double)(factor * (slab.start[0] * COLUMNS + i)));
}

static bool counts_cells(const cgdist_array *a, int factor) {
    double values[CELLS_IN_ALL] = {0};
    cg_array_read(a, &whole, CGDIST_F64, values);
    bool same = cg_ok(&context->error);
    for (int i = 0; i < CELLS_IN_ALL; i++)
        same &= values[i] == factor * i;
    return same;
}

TEST(an_owner_releases_in_any_order_and_the_pool_keeps_count) {
    cg_enter(context);
    cg_pool *pool = context->pool;
    cg_owner owner = {pool};
    cg_pool_reset_peaks(pool);
    const void *first = cg_own_device(&owner, 100), *second = cg_own_device(&owner, 20);
    const cg_mark mark = cg_owner_mark(&owner);
    EXPECT(first && second && cg_own_device(&owner, 3) && cg_own_pinned(&owner, 40) && cg_own_host(&owner, 50));
    EXPECT(pool->in_use[CG_PINNED_MEMORY] == 40 && pool->in_use[CG_HOST_MEMORY] == 50);
    cg_owner_release(&owner, second); /* the one at the mark */
    EXPECT(pool->in_use[CG_DEVICE_MEMORY] == 103);
    cg_owner_release_to(&owner, mark);
    EXPECT(pool->in_use[CG_DEVICE_MEMORY] == 100 && pool->in_use[CG_PINNED_MEMORY] + pool->in_use[CG_HOST_MEMORY] == 0);
    cg_fail(&context->error, "a failure");
    EXPECT(!cg_own_device(&owner, 1) && !cg_own_pinned(&owner, 1) && !cg_own_host(&owner, 1));
    cg_owner_release_all(&owner);
    EXPECT(pool->in_use[CG_DEVICE_MEMORY] == 0 && pool->peak[CG_DEVICE_MEMORY] == 123);
    EXPECT(cg_strict_live_allocations() == 0);
}

TEST(an_array_on_the_device_outlives_its_job_and_feeds_the_next) {
    cg_job job;
    const int64_t bytes = cg_box_size(&slab) * 8;
    EXPECT(cg_job_begin(&job, "test", context, NULL));
    const cg_mirror values = cg_job_mirror(&job, bytes);
    count_cells(values.host, CGDIST_F64, 1);
    cg_copy(job.device, CG_MAIN, values.device, values.host, bytes);
    cg_buffer *buffer = cg_owner_share(&job.scratch, values.device);
    const cg_memory_array view = cg_memory_view(context, &whole, CGDIST_F64, &partition, values.device, true);
    cgdist_array *a = cg_array_in_buffer(&view, buffer), *sum = NULL, *total = NULL;
    cg_buffer_release(buffer);
    EXPECT(cg_job_end(&job) == CGDIST_OK && cg_strict_live_allocations() == 1);
    /* Each rank's own rows need no host memory; those of others do. */
    cg_owner owner = {context->pool};
    const cg_mirror copy = cg_own_mirror(&owner, bytes);
    cg_array_read_to_device(a, &slab, CGDIST_F64, (cg_mirror){NULL, copy.device}, CG_MAIN);
    const cg_memory_array copied = cg_memory_view(context, &whole, CGDIST_F64, &partition, copy.device, true);
    EXPECT(counts_cells(&copied.array, 1));
    cg_owner_release_all(&owner);
    EXPECT(cgdist_arithmetic(CGDIST_ADD, a, a, NULL, &sum) == CGDIST_OK);
    EXPECT(counts_cells(sum, 2));
    const cg_memory_array on_root =
        cg_memory_view(context, &whole, CGDIST_F64, &(cg_partition){ROWS, ROWS, partition.ranks}, NULL, true);
    cgdist_array *lopsided = cg_array_in_new_buffer(&on_root);
    if (!lopsided)
        abort();
    cg_zero(&context->device, CG_MAIN, ((cg_memory_array *)lopsided)->data, cg_box_size(&on_root.frame) * 8);
    EXPECT(cgdist_arithmetic(CGDIST_ADD, lopsided, a, NULL, &total) == CGDIST_OK);
    EXPECT(counts_cells(total, 1));
    cgdist_array *arrays[] = {a, sum, lopsided, total};
    for (int i = 0; i < CG_COUNT(arrays); i++)
        cgdist_free(arrays[i]);
    EXPECT(cg_strict_live_allocations() == 0);
}

static void count_deletion(const cg_buffer *buffer) {
    ++*(int *)buffer->user;
}

TEST(borrowed_memory_is_given_back_once_by_its_last_user) {
    cg_enter(context);
    double values[CELLS_IN_ALL];
    int deletions = 0;
    cg_buffer *buffer =
        cg_buffer_borrow(context->pool, CG_HOST_MEMORY, values, sizeof values, count_deletion, &deletions);
    const cg_memory_array view = cg_memory_view(context, &whole, CGDIST_F64, &partition, values, false);
    cgdist_array *a = cg_array_in_buffer(&view, buffer);
    cg_buffer_release(buffer);
    count_cells(values, CGDIST_F64, 3);
    cgdist_free(cg_array_retain(a));
    EXPECT(counts_cells(a, 3) && deletions == 0 && context->pool->in_use[CG_HOST_MEMORY] == 0);
    cgdist_free(a);
    EXPECT(deletions == 1);
}

/* A file whose dataset /a has the coordinate /x on its second axis. */
static cgdist_array *open_input(void) {
    bool written = true;
    if (context->team.rank == 0) {
        cg_hdf_scope s = {0};
        double values[CELLS_IN_ALL];
        for (int i = 0; i < CELLS_IN_ALL; i++)
            values[i] = i;
        hid_t file = cg_hdf_hold(&s, H5Fcreate("in.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
        cg_hdf_check(&s, H5LTmake_dataset_double(file, "a", 2, (hsize_t[]){ROWS, COLUMNS}, values));
        cg_hdf_check(&s, H5LTmake_dataset_double(file, "x", 1, (hsize_t[]){COLUMNS}, values));
        cg_hdf_check(&s, H5DSattach_scale(cg_hdf_hold(&s, H5Dopen2(file, "a", H5P_DEFAULT)),
                                          cg_hdf_hold(&s, H5Dopen2(file, "x", H5P_DEFAULT)), 1));
        written = cg_hdf_release(&s);
    }
    EXPECT(written);
    cgdist_array *input = NULL;
    EXPECT(cgdist_open(context, "in.h5:a", 0, &input) == CGDIST_OK);
    return input;
}

/* A source that is built on another array: its negative. */
typedef struct {
    cgdist_array array;
    cgdist_array *of;
} negative;

static void read_negative(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_array_read(((const negative *)a)->of, box, type, out);
    for (int64_t i = 0; i < cg_box_size(box); i++)
        cg_set_real(out, type, i, -cg_get_real(out, type, i));
}

static void visit_files_of_negative(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    cg_array_visit_files(((const negative *)a)->of, visit, user);
}

static void destroy_negative(cgdist_array *a) {
    cgdist_free(((negative *)a)->of);
}

TEST(a_new_source_serves_operations_and_protects_its_files) {
    static const cg_source source = {read_negative, visit_files_of_negative, .destroy = destroy_negative};
    cgdist_array *input = open_input(), *saved = NULL;
    negative prototype = {*input, cg_array_retain(input)};
    prototype.array.source = &source;
    cgdist_array *view = cg_array_new(&prototype.array, sizeof prototype);
    cgdist_free(input);
    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.overwrite = true;
    options.output = "in.h5:/a";
    EXPECT(cgdist_copy(view, &options, NULL) == CGDIST_ERROR && strstr(cgdist_error(context), "holds the input"));
    options.output = "out.h5";
    EXPECT(cgdist_copy(view, &options, &saved) == CGDIST_OK);
    EXPECT(counts_cells(saved, -1));
    cgdist_free(saved);
    cgdist_free(view);
    remove_file("in.h5");
    remove_file("out.h5");
}

/* Writes /u and /v, of which the second may be compressed, and gives whether they were committed. */
static bool write_two(const cgdist_array *like, int compress, bool last_rank_fails) {
    cg_enter(context);
    int64_t late = 0;
    const cg_output_dataset u = {.name = "/u",
                                 .whole = whole,
                                 .type = CGDIST_F64,
                                 .chunk = {1, COLUMNS},
                                 .tile_size = CELLS_IN_ALL,
                                 .late_attributes = &(cg_attribute){"late", .integers = &late},
                                 .late_count = 1,
                                 .metadata = cg_array_metadata(like)};
    cg_output_dataset datasets[] = {u, u};
    datasets[1].name = "/v";
    datasets[1].type = CGDIST_F32;
    datasets[1].compress = compress;
    cg_output *output = cg_output_begin(&context->team, "two.h5", false, datasets, 2, 1);
    EXPECT(output != NULL);
    double values[2][CELLS_IN_ALL];
    for (int i = 1; i >= 0; i--) {
        count_cells(values[i], datasets[i].type, i + 1);
        cg_output_put(output, i, &slab, values[i]);
    }
    late = 42;
    EXPECT(cg_output_finish(output) && access("two.h5", F_OK) != 0);
    if (last_rank_fails && context->team.rank == context->team.size - 1)
        cg_fail(&context->error, "a failure");
    const bool committed = cg_output_commit(output);
    cg_output_close(output);
    return committed;
}

static bool has_its_attribute_and_the_scale_x(const char *name) {
    cg_dataset *d = cg_dataset_open(name, false, &context->error);
    const cg_metadata *m = d ? cg_read_metadata(d, &context->error) : &cg_no_metadata;
    long double late = 0;
    const bool found = d && cg_dataset_numbers(d, "late", &late, 1) && cg_axis_named(m, "x") == 1;
    cg_metadata_release(m);
    cg_dataset_close(d, &context->error);
    return found && late == 42;
}

TEST(two_datasets_appear_together_or_not_at_all) {
    static const char *const names[] = {"two.h5:u", "two.h5:v"}, *const datasets[] = {"/u", "/v"};
    cgdist_array *input = open_input();
    for (int compress = 0; compress < 2; compress++) {
        EXPECT(!write_two(input, compress, true));
        EXPECT(files_here() == 1);
        EXPECT(write_two(input, compress, false));
        EXPECT(files_here() == 2);
        for (int i = 0; i < 2; i++) {
            cgdist_array *a = NULL;
            EXPECT(cgdist_open(context, names[i], 0, &a) == CGDIST_OK);
            EXPECT(counts_cells(a, i + 1) && has_its_attribute_and_the_scale_x(names[i]));
            cgdist_free(a);
        }
        /* It may be replaced only by a command that writes both again. */
        EXPECT(cg_may_write(&(cg_target){"two.h5", datasets, 2, true}, NULL, &(cg_error){0}));
        EXPECT(!cg_may_write(&(cg_target){"two.h5", datasets, 1, true}, NULL, &(cg_error){0}));
        remove_file("two.h5");
    }
    cgdist_free(input);
    remove_file("in.h5");
}

int main(int argc, char **argv) {
    const int rank = start_ranks(&argc, &argv);
    char folder[] = "seams-XXXXXX";
    if (rank == 0 && !mkdtemp(folder))
        abort();
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (chdir(folder) != 0)
        abort();
    context = connect_or_abort(MPI_COMM_WORLD, CGDIST_DEVICE_GPU, CGDIST_TRANSPORT_STAGED, 0);
    whole = cg_box_of(2, shape);
    partition = (cg_partition){ROWS, 1, context->team.size};
    slab = cg_slab_of(&whole, &partition, rank);
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_owner_releases_in_any_order_and_the_pool_keeps_count),
                                       cmocka_unit_test(an_array_on_the_device_outlives_its_job_and_feeds_the_next),
                                       cmocka_unit_test(borrowed_memory_is_given_back_once_by_its_last_user),
                                       cmocka_unit_test(a_new_source_serves_operations_and_protects_its_files),
                                       cmocka_unit_test(two_datasets_appear_together_or_not_at_all)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgdist_destroy(context);
    MPI_Finalize();
    return failures + (rank == 0 && (chdir("..") != 0 || rmdir(folder) != 0));
}
