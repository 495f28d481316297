/* A command line, sorted by the tables. The first mistake goes to `error`; after it, the readers give their defaults.
 */
#ifndef CG_ARGUMENTS_H
#define CG_ARGUMENTS_H

#include "cli/table.h"

enum { MOST_USES = 64 };

typedef struct {
    command_id command; /* CMD_COUNT for none */
    const char *operands[MOST_OPERANDS];
    int operand_count;
    const char *value[OPT_COUNT];            /* NULL unless given; empty for a switch */
    const char *every[OPT_COUNT][MOST_USES]; /* the values of an option that accumulates */
    int uses[OPT_COUNT];
    const char *overridden[OPT_COUNT]; /* an earlier and different value of one that does not, or NULL */
    cg_error error;
} arguments;

bool parse_arguments(int argc, char *const *argv, arguments *args);

/* Records that an option's value is not `wanted`, and gives false. */
bool bad_value(arguments *args, option_id option, const char *wanted);

/* The place of `word` among words between bars, or -1 with an error that names `what` and the nearest one. */
int find_word(arguments *args, const char *what, const char *word, const char *words);

int choice_of(arguments *args, option_id option, int otherwise);
int64_t integer_of(arguments *args, option_id option, int64_t least, int64_t most, int64_t otherwise);
double real_of(arguments *args, option_id option, double otherwise);

/* What the commands that iterate share. Where an option is not given, each has the library's default. */
int spacings_of(arguments *args, double spacing[3]);
double rtol_of(arguments *args);
int64_t iterations_of(arguments *args, option_id option);

/* The condition of a --bc, from its = on, for all faces. */
bool parse_bc_kind(const char *text, cgdist_bc *bc);

#endif
