#include "cli/session.h"

static void add_yardstick(session *s, char *line, size_t size, const char *key, const char *name, double value,
                          double rate) {
    if (!s->json && name) {
        cg_append(line, size, "  %s %.*f (x%.2f)", name, value < 100 ? 2 : 0, value, rate / value);
    } else if (s->json && !name) {
        json_null(&s->j, key);
    } else if (s->json) {
        json_open(&s->j, key, '{');
        json_text(&s->j, "name", name);
        json_real(&s->j, "rate", value);
        json_close(&s->j, '}');
    }
}

static void show(void *user, const cgdist_bench_row *row) {
    session *s = user;
    char line[512];
    cg_format(line, sizeof line, "%-12s %-49s %9.*f %-9s", row->name, row->work, row->rate < 100 ? 2 : 0, row->rate,
              row->unit);
    if (s->json) {
        json_open(&s->j, NULL, '{');
        json_text(&s->j, "name", row->name);
        json_text(&s->j, "work", row->work);
        json_real(&s->j, "rate", row->rate);
        json_text(&s->j, "unit", row->unit);
    }
    add_yardstick(s, line, sizeof line, "baseline", row->baseline_name, row->baseline, row->rate);
    add_yardstick(s, line, sizeof line, "ceiling", row->ceiling_name, row->ceiling, row->rate);
    if (s->json)
        json_close(&s->j, '}');
    else
        print_line(s->out, "%s", line);
    (void)fflush(s->out); /* a failure stays on the stream until the end */
}

void run_bench(session *s) {
    char names[256] = "";
    unsigned wanted = s->args.operand_count ? 0 : ~0U;
    for (int i = 0; cgdist_bench_name(i); i++)
        cg_append(names, sizeof names, "%s%s", i ? "|" : "", cgdist_bench_name(i));
    for (int i = 0; i < s->args.operand_count; i++)
        wanted |= 1U << cg_max(find_word(&s->args, "benchmark", s->args.operands[i], names), 0);
    const double scale = real_of(&s->args, OPT_SCALE, 1);
    if (!session_connect(s))
        return;
    const cgdist_rank_info *first = cgdist_rank_binding(s->context, 0);
    if (s->json) {
        json_open(&s->j, NULL, '{');
        json_text(&s->j, "command", "bench");
        json_integer(&s->j, "ranks", cgdist_ranks(s->context));
        json_text(&s->j, "device", first->gpu < 0 ? "cpu" : "gpu");
        json_text(&s->j, "name", first->name);
        json_integer(&s->j, "threads", first->threads);
        json_open(&s->j, "results", '[');
    } else if (s->root) {
        print_line(s->out, "bench: %s; ranks %d, threads %d", first->name, cgdist_ranks(s->context), first->threads);
    }
    for (int i = 0; cgdist_bench_name(i) && cg_ok(&s->args.error); i++)
        if (wanted >> i & 1)
            session_accept(s, cgdist_bench(s->context, cgdist_bench_name(i), scale, show, s));
    if (s->json) {
        json_close(&s->j, ']');
        json_close(&s->j, '}');
    }
}
