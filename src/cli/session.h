/* One run of the program: what every command does before and after its call into the library. */
#ifndef CG_SESSION_H
#define CG_SESSION_H

#include "cli/arguments.h"
#include "cli/output.h"

#include <limits.h>

/* What the Python package adds, which runs the same commands on arrays that it holds. */
typedef struct {
    const cgdist_input *arrays; /* a word that is one's name stands for it */
    int array_count;
    cgdist_array **results; /* NULL, or room for all that a command can make */
    int result_count;       /* how many an expression is to give; above 1, a solver adds its fluxes */
    unsigned calc_flags;
} lending;

typedef struct {
    arguments args; /* its error is the run's */
    bool root, json, quiet;
    FILE *out;
    json j;
    cgdist_config config;
    cgdist_options options;
    cgdist_context *context;
    bool embedded; /* so a result needs no file */
    lending lent;
    cgdist_array *arrays[MOST_OPERANDS + MOST_USES];
    int array_count;
    char output[PATH_MAX];
    const char *check_remark; /* for the summary, after a check that passed; or NULL */
    struct {
        char what[32];
        double started, shown, first;
        bool bar;
    } progress;
} session;

/* Reads the common options, which may record an error. */
void session_configure(session *s, const char *command_line);

/* Each gives false or NULL once there is an error, of usage or from the library. */
bool session_connect(session *s);
bool session_accept(session *s, cgdist_status status);
cgdist_array *session_keep(session *s, cgdist_status status, cgdist_array *const *array);
cgdist_array *session_open(session *s, const char *name, bool may_be_number);
unsigned session_open_flags(const session *s);

/* axes.c. Both go by the arrays that are open, lined up. The first gives the axis that a number, a negative number or a
 * dimension's name stands for, or -1 with an error. */
int session_find_axis(session *s, const char *text);
bool session_read_bc(session *s, const char *text, cgdist_bc *bc);

/* Sets the output, by default from the first input's name. */
bool session_output(session *s, const cgdist_array *first, const char *extension);

/* Takes an operation's status, and prints the part of the report that all commands share. Gives whether the command
 * should add its own part; `finish_report` comes after that. */
bool start_report(session *s, cgdist_status status);
void finish_report(session *s);

/* Whether the command's own figures mean anything: not in a dry run, nor after a failed check. If not, they are null.
 */
bool has_answer(const session *s);
void json_nulls(session *s, const char *const *keys, int count);

void session_free_arrays(session *s);
void session_close(session *s);

/* signals.c and progress.c */
bool install_signal_handlers(void);
cgdist_request poll_signals(void *user);
void show_message(void *user, cgdist_level level, const char *text);
void show_progress(void *user, const char *what, double fraction);
void clear_progress(session *s);

void run_command(session *s);
void run_solver(session *s);
void run_conductivity(session *s);
void run_calc(session *s);
void run_arithmetic(session *s);
void run_matmul(session *s);
void run_reduce(session *s);
void run_diff(session *s);
void run_plot(session *s);
void run_gen(session *s);
void run_info(session *s);
void run_devices(session *s);
void run_bench(session *s);

#endif
