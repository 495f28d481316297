/* On the strict back end: exchanges of boxes that no halo has, and a solver that solves more than once. */
#include "tests/ranks/cases.h" /* first, for the public header with MPI in it */

#include "array/generated.h"
#include "solver/solver.h"

#include <stdlib.h>

enum { MOST_RANKS = 8, ROWS = 5, WIDTH = 3, RIM = 2 };

static cgdist_context *context;

static void *copied(cg_job *job, void *to, const void *from, int64_t bytes) {
    cg_copy(job->device, CG_MAIN, to, from, bytes);
    cg_sync_stream(job->device, CG_MAIN);
    return to;
}

static int64_t index_of(const cg_box *whole, const int64_t *index) {
    int64_t offset = 0;
    for (int a = 0; a < whole->axes; a++)
        offset = offset * whole->count[a] + (index[a] + whole->count[a]) % whole->count[a];
    return offset;
}

/* The frame is all that the rank wants. Its held cells start with their indices, and the rest must get theirs. */
static void check_exchange(cg_job *job, const cg_distribution *d, const cg_transport *transport) {
    const cg_exchange exchange = cg_exchange_new(job, d);
    const cg_staging staging = cg_staging_new(job, transport, exchange.staged * 8, exchange.packs);
    const cg_box held = d->held(d->user, d->rank);
    const int64_t count = cg_box_size(&d->frame);
    const cg_mirror buffer = cg_job_mirror(job, count * 8);
    assert_true(cg_agree(job->team));
    for (cgdist_dtype type = CGDIST_I32; type <= CGDIST_I64; type++) {
        int64_t index[CGDIST_MAX_AXES];
        memset(buffer.host, 0xff, (size_t)count * 8);
        for (int64_t i = 0; i < cg_box_size(&held); i++) {
            cg_box_index(&held, i, index);
            cg_set_integer(buffer.host, type, cg_box_offset(&d->frame, index), index_of(&d->whole, index));
        }
        void *data = transport->from_host ? buffer.host : copied(job, buffer.device, buffer.host, count * 8);
        cg_exchange_run(&exchange, &staging, data, cg_size_of(type));
        copied(job, buffer.host, data, count * 8);
        for (int64_t i = 0; i < count; i++) {
            cg_box_index(&d->frame, i, index);
            assert_int_equal(cg_get_integer(buffer.host, type, i), index_of(&d->whole, index));
        }
    }
}

static cg_box own_columns(const void *user, int rank) {
    (void)user;
    return cg_box_2d(0, ROWS, (int64_t)rank * WIDTH, WIDTH);
}

static cg_box columns_with_rim(const void *user, int rank, int which) {
    (void)user, (void)which;
    return cg_box_2d(-RIM, ROWS + 2 * RIM, (int64_t)rank * WIDTH - RIM, WIDTH + 2 * RIM);
}

TEST(exchanges_fill_what_is_wanted) {
    cg_job job;
    assert_true(cg_job_begin(&job, "exchange", context, NULL));
    const int ranks = job.team->size, rank = job.team->rank;
    assert_true(ranks <= MOST_RANKS);
    cg_range held[MOST_RANKS], wanted[MOST_RANKS];
    int64_t length = 0;
    for (int r = 0; r < ranks; r++) {
        held[r].begin = length;
        held[r].end = length += r == 1 ? 0 : 7 + r;
        wanted[r] = (cg_range){held[r].begin - 6, held[r].end + r + 1};
    }
    for (int host = 0; host < 2; host++) {
        const cg_transport *transport = host ? &cg_host_transport : context->transport;
        const cg_ranges ragged = {length, true, ranks, 1, held, wanted}, all = {length, false, ranks, 1, held, NULL};
        cg_distribution d = cg_range_distribution(&ragged, rank, wanted[rank].begin);
        d.frame.count[0] = wanted[rank].end - wanted[rank].begin;
        check_exchange(&job, &d, transport);
        d = cg_range_distribution(&all, rank, 0);
        check_exchange(&job, &d, transport);
        d = (cg_distribution){
            cg_box_2d(0, ROWS, 0, (int64_t)ranks * WIDTH), 3, ranks, rank, 1, own_columns, columns_with_rim,
            .frame = columns_with_rim(NULL, rank, 0)};
        check_exchange(&job, &d, transport);
    }
    assert_int_equal(cg_job_end(&job), CGDIST_OK);
}

TEST(a_second_solve_from_the_same_guess_has_the_same_bits) {
    const cg_box whole = cg_box_2d(0, 41, 0, 23);
    const cg_generated guess = cg_generated_array(context, &whole, CGDIST_F64, CGDIST_RANDOM, 1);
    cgdist_solver_options options;
    CGDIST_INIT(cgdist_solver_options, &options);
    options.iters = 3;
    for (cgdist_method method = CGDIST_JACOBI; method <= CGDIST_MULTIGRID_CG; method++) {
        cg_job job;
        cg_description description;
        cg_solver solver;
        assert_true(cg_job_begin_on(&job, "solve", &guess.array, NULL));
        assert_true(cg_describe(&description, &job, method, &guess.array, &options));
        assert_true(cg_solver_create(&solver, &description));
        cg_system *sys = &solver.system;
        const int64_t bytes = sys->domain.op.grid.rows * sys->domain.op.grid.plane * 8;
        void *start = copied(&job, cg_job_pinned(&job, bytes), sys->u, bytes), *results[2];
        for (int round = 0; round < 2; round++) {
            copied(&job, sys->u, start, bytes);
            cg_fill_halos(&sys->domain, sys->u, 8, sys->domain.depth);
            assert_true(cg_solver_solve(&solver) && cg_solver_conclude(&solver));
            assert_true(solver.stop.iteration == options.iters && solver.stop.ending == CG_BY_ITERS);
            results[round] = copied(&job, cg_job_pinned(&job, bytes), sys->u, bytes);
        }
        assert_memory_not_equal(results[0], start, (size_t)bytes);
        assert_memory_equal(results[0], results[1], (size_t)bytes);
        cg_solver_destroy(&solver);
        assert_int_equal(cg_job_end(&job), CGDIST_OK);
    }
}

int main(int argc, char **argv) {
    start_ranks(&argc, &argv);
    context =
        connect_or_abort(MPI_COMM_WORLD, CGDIST_DEVICE_GPU,
                         getenv("CGDIST_STRICT_AWARE") ? CGDIST_TRANSPORT_CUDA_AWARE : CGDIST_TRANSPORT_STAGED, 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(exchanges_fill_what_is_wanted),
                                       cmocka_unit_test(a_second_solve_from_the_same_guess_has_the_same_bits)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cgdist_destroy(context);
    MPI_Finalize();
    return failures;
}
