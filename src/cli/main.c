/* The cgdist program. Every rank parses the same words and gets the same status; only rank 0 prints. */
#include "cli/session.h"

#include <errno.h>
#include <stdlib.h>

static void (*const runners[CMD_COUNT])(session *) = {
    [CMD_JACOBI] = run_solver,  [CMD_GAUSS_SEIDEL] = run_solver, [CMD_SOLVE] = run_solver,   [CMD_ADD] = run_arithmetic,
    [CMD_SUB] = run_arithmetic, [CMD_MUL] = run_arithmetic,      [CMD_DIV] = run_arithmetic, [CMD_MATMUL] = run_matmul,
    [CMD_REDUCE] = run_reduce,  [CMD_DIFF] = run_diff,           [CMD_PLOT] = run_plot,      [CMD_GEN] = run_gen,
    [CMD_INFO] = run_info,      [CMD_DEVICES] = run_devices,     [CMD_BENCH] = run_bench};

/* JSON is held back until the end, so that a failure prints none of it. */
static void run(session *s) {
    char *held = NULL;
    size_t size = 0;
    s->out = s->j.out = s->json ? open_memstream(&held, &size) : stdout;
    if (!s->out) {
        cg_fail(&s->args.error, "out of host memory");
        return;
    }
    runners[s->args.command](s);
    if (!s->json)
        return;
    const bool failed = ferror(s->out);
    if (fclose(s->out) != 0 || failed)
        cg_fail(&s->args.error, "out of host memory for the report");
    else if (s->root && s->args.error.status != CGDIST_ERROR)
        puts(held);
    free(held);
}

static int finish(session *s) {
    const cg_error *error = &s->args.error;
    clear_progress(s);
    const int problem = fflush(stdout) != 0 ? errno : ferror(stdout) ? EIO : 0;
    if (s->root && !cg_ok(error) && error->status != CGDIST_DIFFERENT)
        print_line(stderr, "cgdist: %s", error->text);
    else if (problem)
        print_line(stderr, "cgdist: cannot print the report: %s", strerror(problem));
    return problem && error->status <= CGDIST_DIFFERENT ? CGDIST_ERROR : (int)error->status;
}

/* Starting the GPU is most of what a streamed command takes, and is quicker with two work queues than with the usual
 * eight. Commands that pass device memory between ranks keep them all, since MPI has streams of its own. This must come
 * before MPI starts, and is only a hint. */
static void ask_for_few_queues(command_id command) {
    if ((command >= CMD_ADD && command <= CMD_DIV) || command == CMD_REDUCE || command == CMD_DIFF)
        (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
}

int main(int argc, char **argv) {
    static session s;
    const bool parsed = parse_arguments(argc, argv, &s.args);
    if (parsed)
        ask_for_few_queues(s.args.command);
    /* Twice, since libraries that MPI loads may take signals over: LLVM does, behind hwloc's search for OpenCL. */
    const int rank = install_signal_handlers() ? cgdist_start() : -1;
    if (rank < 0 || !install_signal_handlers()) {
        print_line(stderr, "cgdist: cannot start MPI");
        return CGDIST_ERROR;
    }
    s.root = rank == 0;
    char *command_line = shell_words(argc - 1, argv + 1);
    if (parsed && s.args.value[OPT_HELP]) {
        if (s.root)
            print_help(stdout, s.args.command);
    } else if (cg_ok(&s.args.error) && s.args.value[OPT_VERSION]) {
        if (s.root)
            printf("cgdist %s\n", cgdist_version());
    } else if (cg_ok(&s.args.error)) {
        session_configure(&s, command_line);
        run(&s);
    }
    int status = finish(&s);
    session_close(&s);
    free(command_line);
    if (cgdist_stop() != CGDIST_OK && s.root)
        print_line(stderr, "warning: MPI did not stop cleanly");
    return status;
}
