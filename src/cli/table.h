/* The commands and their options. Parsing, help and the manual page all come from these two tables. */
#ifndef CG_TABLE_H
#define CG_TABLE_H

#include "base/text.h"

#include <stdio.h>

typedef enum {
    CMD_JACOBI,
    CMD_GAUSS_SEIDEL,
    CMD_SOLVE,
    CMD_HEAT,
    CMD_CONDUCTIVITY,
    CMD_CALC,
    CMD_ADD,
    CMD_SUB,
    CMD_MUL,
    CMD_DIV,
    CMD_MATMUL,
    CMD_REDUCE,
    CMD_DIFF,
    CMD_PLOT,
    CMD_GEN,
    CMD_INFO,
    CMD_DEVICES,
    CMD_BENCH,
    CMD_COUNT
} command_id;

enum { MOST_OPERANDS = 2 + CGDIST_MAX_INPUTS };

typedef struct {
    const char *name, *operands;
    int least, most; /* operands */
    const char *summary, *example;
} command_entry;

typedef enum {
    OPT_OUTPUT,
    OPT_OVERWRITE,
    OPT_COMPRESS,
    OPT_ATTR,
    OPT_PHASE,
    OPT_FLOW_AXIS,
    OPT_PERIODIC,
    OPT_DT,
    OPT_STEPS,
    OPT_CAPACITY,
    OPT_EVERY,
    OPT_RHS,
    OPT_SPACING,
    OPT_FIXED,
    OPT_COEF,
    OPT_COEF_ALONG,
    OPT_ABSORB,
    OPT_BC,
    OPT_GRID,
    OPT_FLUX_OUT,
    OPT_METHOD,
    OPT_OMEGA,
    OPT_ITERS,
    OPT_RTOL,
    OPT_MAX_ITER,
    OPT_CHECKPOINT,
    OPT_CHECKPOINT_EVERY,
    OPT_KERNEL,
    OPT_TRANS_A,
    OPT_TRANS_B,
    OPT_OP,
    OPT_AXIS,
    OPT_WEIGHTS,
    OPT_BY,
    OPT_DDOF,
    OPT_MIN_COUNT,
    OPT_MISSING,
    OPT_ATOL,
    OPT_DIFF_RTOL,
    OPT_SLICE,
    OPT_RANGE,
    OPT_SHAPE,
    OPT_SEED,
    OPT_SCALE,
    OPT_DTYPE,
    OPT_RAW,
    OPT_FILL_VALUE,
    OPT_ORDER,
    OPT_ALIGN,
    OPT_CHECK,
    OPT_DRY_RUN,
    OPT_DEVICE,
    OPT_TRANSPORT,
    OPT_MEMORY,
    OPT_JSON,
    OPT_QUIET,
    OPT_VERBOSE,
    OPT_HELP,
    OPT_VERSION,
    OPT_COUNT
} option_id;

typedef struct {
    const char *name;
    char letter;
    unsigned commands; /* a bit for each that takes it */
    const char *value; /* what it takes, or NULL; lower-case words between bars are the choices */
    const char *help;
} option_entry;

extern const command_entry commands[CMD_COUNT];
extern const option_entry options[OPT_COUNT];
extern const char *const exit_meanings[6];
extern const char program_summary[], naming_summary[];

static inline bool takes(command_id command, option_id option) {
    return options[option].commands >> command & 1;
}

static inline bool accumulates(option_id option) {
    return option == OPT_ATTR || option == OPT_BC || option == OPT_COEF_ALONG || option == OPT_PHASE ||
           option == OPT_FLOW_AXIS || option == OPT_OP || option == OPT_AXIS;
}

/* For one command, or with CMD_COUNT for the program. */
void print_help(FILE *out, command_id id);

#endif
