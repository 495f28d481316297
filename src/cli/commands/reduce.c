#include "cli/session.h"

static const char *const names[] = {"sum", "min", "max", "mean", "count", "std", "norm2"};

static unsigned read_ops(arguments *args) {
    char choices[64] = "", word[64];
    for (int op = 0; op < CG_COUNT(names); op++)
        cg_append(choices, sizeof choices, "%s%s", op ? "|" : "", names[op]);
    unsigned ops = args->value[OPT_OP] ? 0 : (1U << CGDIST_STD) - 1;
    for (const char *at = args->value[OPT_OP]; at; at = strchr(at, ',')) {
        at += at != args->value[OPT_OP];
        at += strspn(at, " ");
        cg_format(word, sizeof word, "%.*s", (int)strcspn(at, ","), at);
        const int op = find_word(args, "--op", word, choices);
        if (op < 0)
            break;
        ops |= 1U << op;
    }
    return ops;
}

static void report(session *s, unsigned ops) {
    const cgdist_report *r = cgdist_last_report(s->context);
    const bool answered = has_answer(s) && !s->args.value[OPT_AXIS];
    for (int op = 0; op < CG_COUNT(names); op++) {
        const cgdist_value *v = &r->reduce.value[op];
        if (!(ops >> op & 1))
            continue;
        if (!answered)
            json_nulls(s, &names[op], 1);
        else if (!s->json)
            print_line(s->out, "%-7s %s", names[op], *v->integer ? v->integer : cg_real_text(v->value).text);
        else if (*v->integer)
            json_literal(&s->j, names[op], v->integer);
        else
            json_real(&s->j, names[op], v->value);
    }
    if (!answered)
        json_nulls(s, (const char *const[]){"missing"}, 1);
    else if (s->json)
        json_integer(&s->j, "missing", r->reduce.missing);
    else if (r->reduce.missing)
        print_line(s->out, "missing %lld", (long long)r->reduce.missing);
    finish_report(s);
}

void run_reduce(session *s) {
    arguments *args = &s->args;
    const unsigned ops = read_ops(args);
    const int axis = (int)integer_of(args, OPT_AXIS, 0, CGDIST_MAX_AXES - 1, -1);
    const cgdist_missing missing = (cgdist_missing)choice_of(args, OPT_MISSING, CGDIST_SKIP);
    if (axis >= 0 && (ops & (ops - 1)))
        cg_fail(&args->error, "--axis needs exactly one --op, such as --op mean");
    for (int option = OPT_OUTPUT; axis < 0 && option <= OPT_COMPRESS; option++)
        if (args->value[option])
            cg_fail(&args->error,
                    "--%s does not apply to reduce without --axis, which writes nothing; did you mean --axis?",
                    options[option].name);
    const cgdist_array *a = session_open(s, args->operands[0], false);
    if (!a || (axis >= 0 && !session_output(s, a, "h5")))
        return;
    if (start_report(s, axis < 0 ? cgdist_reduce(a, ops, missing, &s->options)
                                 : cgdist_reduce_axis(a, (cgdist_reduction)__builtin_ctz(ops), axis, missing,
                                                      &s->options, NULL)))
        report(s, ops);
}
