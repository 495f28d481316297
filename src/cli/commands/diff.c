#include "cli/session.h"

void run_diff(session *s) {
    static const char *const keys[] = {"differing", "max_abs", "max_at", "norm2"};
    const double atol = real_of(&s->args, OPT_ATOL, 0), rtol = real_of(&s->args, OPT_DIFF_RTOL, 0);
    const cgdist_array *a = session_open(s, s->args.operands[0], false),
                       *b = session_open(s, s->args.operands[1], false);
    if (!b || !start_report(s, cgdist_diff(a, b, atol, rtol, &s->options)))
        return;
    const cgdist_report *r = cgdist_last_report(s->context);
    if (!has_answer(s) || !r->diff.same_shape) {
        json_nulls(s, keys, CG_COUNT(keys));
    } else if (s->json) {
        json_integer(&s->j, "differing", r->diff.differing);
        json_real(&s->j, "max_abs", r->diff.max_abs);
        json_integers(&s->j, "max_at", r->diff.max_at, r->diff.max_abs != 0 ? r->axes : -1);
        json_real(&s->j, "norm2", r->diff.norm2);
    } else if (r->diff.max_abs == 0) {
        print_line(s->out, "the arrays are equal");
    } else {
        print_line(s->out, "differing %lld; largest difference %s at %s; 2-norm %s", (long long)r->diff.differing,
                   cg_real_text(r->diff.max_abs).text, cg_index_text(r->axes, r->diff.max_at).text,
                   cg_real_text(r->diff.norm2).text);
    }
    if (s->json)
        json_bool(&s->j, "same_shape", r->diff.same_shape);
    else if (!r->diff.same_shape)
        print_line(s->out, "%s", cgdist_error(s->context));
    finish_report(s);
}
