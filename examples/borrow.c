/* Smooths a field that the program holds in its own memory, and keeps each result on the GPU for the next call.
 *
 *     mpirun -n 2 ./borrow
 *
 * To lend GPU memory instead, set memory.gpu and call cgdist_wait_for_stream with the stream that fills it. */
#include <cgdist.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 32, COLUMNS = 64 }; /* on each rank */

static void check(cgdist_context *context, cgdist_status status) {
    if (status == CGDIST_OK)
        return;
    (void)fprintf(stderr, "%s\n", cgdist_error(context));
    exit((int)status); /* every rank has the same status */
}

/* cgdist frees the rows when the last array that needs them has gone. */
static cgdist_array *lend_rows(cgdist_context *context) {
    double *rows = calloc((size_t)ROWS * COLUMNS, sizeof *rows);
    for (int column = 0; rows && cgdist_rank(context) == 0 && column < COLUMNS; column++)
        rows[column] = 1;
    cgdist_memory memory;
    CGDIST_INIT(cgdist_memory, &memory);
    memory.data = memory.user = rows;
    memory.release = free;
    memory.element = CGDIST_FLOAT64;
    memory.axes = 2;
    memory.shape[0] = ROWS;
    memory.shape[1] = COLUMNS;
    cgdist_array *array;
    check(context, cgdist_borrow(context, &memory, CGDIST_SLAB, &array));
    return array;
}

int main(void) {
    cgdist_config config;
    CGDIST_INIT(cgdist_config, &config);
    config.keep_memory = true;
    cgdist_context *context;
    if (cgdist_start() < 0)
        return 2;
    const cgdist_status created = cgdist_create_world(&config, &context);
    check(context, created);

    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.on_device = true;
    cgdist_solver_options solver;
    CGDIST_INIT(cgdist_solver_options, &solver);
    solver.iters = 5;
    cgdist_array *u = lend_rows(context);
    for (int round = 1; round <= 3; round++) {
        cgdist_array *next;
        check(context, cgdist_solve(CGDIST_JACOBI, u, &solver, &options, &next));
        cgdist_free(u);
        u = next;
        check(context, cgdist_reduce(u, 1U << CGDIST_SUM, CGDIST_SKIP, NULL));
        if (cgdist_rank(context) == 0)
            printf("sum after %d sweeps: %.6f\n", 5 * round,
                   cgdist_last_report(context)->reduce.value[CGDIST_SUM].value);
    }

    /* The program's own kernels could now read memory.data. */
    cgdist_memory memory;
    CGDIST_INIT(cgdist_memory, &memory);
    if (cgdist_export(u, CGDIST_SLAB, &memory) && cgdist_rank(context) == 0)
        printf("rank 0 has %lld rows %s, %lld elements apart\n", (long long)memory.shape[0],
               memory.gpu < 0 ? "on the host" : "on its GPU", (long long)memory.strides[0]);
    cgdist_free(u);
    cgdist_destroy(context);
    return (int)cgdist_stop();
}
