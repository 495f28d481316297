#include "cli/session.h"

void run_matmul(session *s) {
    const unsigned flags = (choice_of(&s->args, OPT_KERNEL, 0) ? CGDIST_BLAS : 0U) |
                           (s->args.value[OPT_TRANS_A] ? CGDIST_TRANS_A : 0U) |
                           (s->args.value[OPT_TRANS_B] ? CGDIST_TRANS_B : 0U);
    const cgdist_array *a = session_open(s, s->args.operands[0], false),
                       *b = session_open(s, s->args.operands[1], false);
    if (session_output(s, a, "h5") && start_report(s, cgdist_matmul(a, b, flags, &s->options, NULL)))
        finish_report(s);
}
