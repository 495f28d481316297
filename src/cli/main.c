/* The cgdist program. Every rank parses the same words and gets the same status; only rank 0 prints. */
#include "cli/process.h"
#include "cli/session.h"

#include <errno.h>
#include <stdlib.h>

/* JSON is held back until the end, so that a failure prints none of it. Gives an errno value if it was lost. */
static int run(session *s) {
    char *held = NULL;
    size_t size = 0;
    s->out = s->j.out = s->json ? open_memstream(&held, &size) : stdout;
    if (!s->out) {
        cg_fail(&s->args.error, "out of host memory");
        return 0;
    }
    run_command(s);
    if (!s->json)
        return 0;
    const bool failed = ferror(s->out), whole = fclose(s->out) == 0 && !failed;
    if (whole && s->root && s->args.error.status != CGDIST_ERROR)
        puts(held);
    free(held);
    return whole ? 0 : ENOMEM;
}

/* Exit 2 says that nothing was written. So a report that is lost fails only a run that has nothing else to show. */
static int finish(session *s, int problem) {
    const cg_error *error = &s->args.error;
    clear_progress(s);
    problem = fflush(stdout) != 0 ? errno : ferror(stdout) ? EIO : problem;
    const bool wrote = s->options.output && !s->options.dry_run;
    const bool fails = problem && error->status <= CGDIST_DIFFERENT && !wrote;
    if (problem && !fails)
        print_line(stderr, "warning: cannot print the report: %s", strerror(problem));
    if (fails)
        print_line(stderr, "cgdist: cannot print the report: %s", strerror(problem));
    else if (s->root && !cg_ok(error) && error->status != CGDIST_DIFFERENT)
        print_line(stderr, "cgdist: %s", error->text);
    return fails ? CGDIST_ERROR : (int)error->status;
}

int main(int argc, char **argv) {
    static session s;
    int problem = 0;
    if (!fill_standard_streams())
        return CGDIST_ERROR;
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
        s.config.poll = poll_signals;
        problem = run(&s);
    }
    int status = finish(&s, problem);
    session_close(&s);
    free(command_line);
    if (cgdist_stop() != CGDIST_OK && s.root)
        print_line(stderr, "warning: MPI did not stop cleanly");
    return status;
}
