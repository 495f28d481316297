#include "cli/session.h"

void run_gen(session *s) {
    arguments *args = &s->args;
    int64_t shape[CGDIST_MAX_AXES];
    const int pattern = find_word(args, "pattern", args->operands[0], commands[CMD_GEN].operands);
    const int axes = args->value[OPT_SHAPE] ? cg_parse_shape(args->value[OPT_SHAPE], shape, CGDIST_MAX_AXES) : 0;
    const int64_t seed = integer_of(args, OPT_SEED, 0, INT64_MAX, 0);
    if (axes < 0)
        bad_value(args, OPT_SHAPE, "up to 32 positive whole numbers, such as 129,129");
    if (axes == 0 || !args->value[OPT_OUTPUT])
        cg_fail(&args->error, "gen needs --shape and -o, as in: %s", commands[CMD_GEN].example);
    if (!session_connect(s))
        return;
    cgdist_array *a = NULL;
    const cgdist_dtype type = s->options.dtype ? s->options.dtype : CGDIST_F64;
    if (session_keep(s, cgdist_generate(s->context, (cgdist_pattern)pattern, (uint64_t)seed, type, axes, shape, &a),
                     &a) &&
        session_output(s, a, "h5") && start_report(s, cgdist_copy(a, &s->options, NULL)))
        finish_report(s);
}
