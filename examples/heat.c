/* cgdist inside an MPI program, with no files. The ranks split into two groups, and each solves a plate of its own: one
 * side is hot and the others are cold, so the centre comes to a quarter of the hot side's temperature. */
#include <cgdist.h>

#include <stdio.h>
#include <stdlib.h>

enum { N = 65 };

static void check(const cgdist_context *context, cgdist_status status) {
    if (status != CGDIST_OK) {
        fprintf(stderr, "heat: %s\n", cgdist_error(context));
        MPI_Abort(MPI_COMM_WORLD, (int)status);
    }
}

int main(int argc, char **argv) {
    int threads = 0, rank = 0;
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &group);
    const double hot = rank % 2 ? 200 : 100;

    cgdist_context *context = NULL;
    const cgdist_status created = cgdist_create(group, NULL, &context);
    check(context, created);

    /* Each rank fills its own rows. */
    cgdist_array *plate = NULL, *solution = NULL;
    int64_t first = 0, rows = 0;
    check(context, cgdist_allocate(context, CGDIST_F64, 2, (const int64_t[]){N, N}, &plate));
    double *values = cgdist_slab(plate, &first, &rows);
    for (int column = 0; first == 0 && rows > 0 && column < N; column++)
        values[column] = hot;

    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    solver.rtol = 1e-10;
    check(context, cgdist_solve(CGDIST_AUTO_METHOD, plate, &solver, NULL, &solution));
    const long long iterations = cgdist_last_report(context)->solver.iterations;

    static double whole[N][N];
    check(context, cgdist_gather(solution, 0, whole));
    if (cgdist_rank(context) == 0)
        printf("hot side %g: centre %.6f after %lld iterations on %d ranks\n", hot, whole[N / 2][N / 2], iterations,
               cgdist_ranks(context));

    cgdist_free(solution);
    cgdist_free(plate);
    cgdist_destroy(context);
    MPI_Comm_free(&group);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
