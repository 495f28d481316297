#include "cli/session.h"

void run_matmul(session *s) {
    static const unsigned kernels[] = {0, CGDIST_BLAS, CGDIST_SLICED};
    const unsigned flags = kernels[choice_of(&s->args, OPT_KERNEL, 0)] |
                           (s->args.value[OPT_TRANS_A] ? CGDIST_TRANS_A : 0U) |
                           (s->args.value[OPT_TRANS_B] ? CGDIST_TRANS_B : 0U);
    const char *const *names = s->args.operands;
    const cgdist_array *a = session_open(s, names[0], false);
    const cgdist_array *b = a && strcmp(names[0], names[1]) == 0 ? a : session_open(s, names[1], false);
    if (session_output(s, a, "h5") && start_report(s, cgdist_matmul(a, b, flags, &s->options, s->lent.results)))
        finish_report(s);
}
