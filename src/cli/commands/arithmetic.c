/* add, sub, mul and div. */
#include "cli/session.h"

void run_arithmetic(session *s) {
    const cgdist_operator op = (cgdist_operator)(s->args.command - CMD_ADD);
    const cgdist_array *a = session_open(s, s->args.operands[0], false),
                       *b = session_open(s, s->args.operands[1], true);
    if (session_output(s, a, "h5") && start_report(s, cgdist_arithmetic(op, a, b, &s->options, NULL)))
        finish_report(s);
}
