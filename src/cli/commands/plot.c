#include "cli/session.h"

void run_plot(session *s) {
    arguments *args = &s->args;
    cgdist_plot_options plot;
    double range[2] = {0};
    CGDIST_INIT(cgdist_plot_options, &plot);
    if (args->value[OPT_SLICE] && !parse_slice(args->value[OPT_SLICE], &plot.slice_axis, &plot.slice_index))
        bad_value(args, OPT_SLICE, "AXIS=INDEX, such as 0=12");
    plot.has_range = args->value[OPT_RANGE];
    if (plot.has_range && cg_parse_reals(args->value[OPT_RANGE], range, 2) != 2)
        bad_value(args, OPT_RANGE, "two numbers, such as 0,1");
    plot.low = range[0];
    plot.high = range[1];
    const cgdist_array *a = session_open(s, args->operands[0], false);
    if (!session_output(s, a, "png") || !start_report(s, cgdist_plot(a, &plot, &s->options)))
        return;
    const cgdist_report *r = cgdist_last_report(s->context);
    if (!has_answer(s)) {
        json_nulls(s, (const char *const[]){"width", "height", "range"}, 3);
    } else if (s->json) {
        json_integer(&s->j, "width", r->plot.width);
        json_integer(&s->j, "height", r->plot.height);
        json_open(&s->j, "range", '[');
        json_real(&s->j, NULL, r->plot.low);
        json_real(&s->j, NULL, r->plot.high);
        json_close(&s->j, ']');
    } else if (!s->quiet) {
        print_line(s->out, "%dx%d pixels, colours from %.6g to %.6g", r->plot.width, r->plot.height, r->plot.low,
                   r->plot.high);
    }
    finish_report(s);
}
