/* calc, and add, sub, mul and div. */
#include "cli/session.h"

#include <stdlib.h>

/* The first that is no number names the default output. */
static bool set_output(session *s, const cgdist_input *inputs, int count) {
    for (int i = 0; cg_ok(&s->args.error) && i < count; i++)
        if (s->embedded || cgdist_array_file(inputs[i].array))
            return session_output(s, inputs[i].array, "h5");
    return cg_fail(&s->args.error, "%s needs an array among its inputs, and has only numbers",
                   commands[s->args.command].name);
}

void run_arithmetic(session *s) {
    const cgdist_operator op = (cgdist_operator)(s->args.command - CMD_ADD);
    cgdist_input inputs[2];
    for (int i = 0; i < 2; i++)
        inputs[i].array = session_open(s, s->args.operands[i], true);
    if (set_output(s, inputs, 2) &&
        start_report(s, cgdist_arithmetic(op, inputs[0].array, inputs[1].array, &s->options, s->lent.results)))
        finish_report(s);
}

void run_calc(session *s) {
    cgdist_input inputs[MOST_OPERANDS] = {{NULL}};
    char *names[MOST_OPERANDS] = {NULL};
    const int count = s->args.operand_count - 1;
    if (count > CGDIST_MAX_INPUTS)
        cg_fail(&s->args.error, "calc takes at most %d inputs, and was given %d", CGDIST_MAX_INPUTS, count);
    for (int i = 0; cg_ok(&s->args.error) && i < count; i++) {
        const char *word = s->args.operands[1 + i];
        const size_t length = strcspn(word, "=[:/");
        if (word[length] != '=' || !word[length + 1])
            cg_fail(&s->args.error,
                    "'%s' is not NAME=ARRAY; quote the expression, and name each input: cgdist calc '2 * t' t=a.nc:tas",
                    word);
        else if ((inputs[i].name = names[i] = cg_strdup(&s->args.error, word)))
            names[i][length] = '\0';
    }
    for (int i = 0; cg_ok(&s->args.error) && names[i] && i < count; i++)
        inputs[i].array = session_open(s, names[i] + strlen(names[i]) + 1, true);
    if (set_output(s, inputs, count) &&
        start_report(s, cgdist_calc(s->args.operands[0], inputs, count, s->lent.calc_flags, &s->options,
                                    s->lent.results, s->lent.result_count)))
        finish_report(s);
    for (int i = 0; i < count; i++)
        free(names[i]);
}
