#include "cli/session.h"

static void read_slice(session *s, const cgdist_array *a, cgdist_plot_options *plot) {
    const char *text = s->args.value[OPT_SLICE], *equals = strrchr(text, '=');
    char axis[256];
    if (!equals || !cg_format(axis, sizeof axis, "%.*s", (int)(equals - text), text) ||
        !cg_parse_integer(equals + 1, &plot->slice_index))
        bad_value(&s->args, OPT_SLICE, "AXIS=INDEX, such as 0=12 or time=-1");
    plot->slice_axis = session_find_axis(s, axis);
    const int64_t length = plot->slice_axis >= 0 ? cgdist_array_shape(a)[plot->slice_axis] : 0;
    plot->slice_index += plot->slice_index < 0 && plot->slice_index >= -length ? length : 0;
}

static bool is_line(const cgdist_array *a, const cgdist_plot_options *plot) {
    int dims = 0;
    for (int axis = 0; axis < cgdist_array_axes(a); axis++)
        dims += axis != plot->slice_axis && cgdist_array_shape(a)[axis] > 1;
    return dims == 1;
}

void run_plot(session *s) {
    arguments *args = &s->args;
    cgdist_plot_options plot;
    double range[2] = {0};
    CGDIST_INIT(cgdist_plot_options, &plot);
    plot.has_range = args->value[OPT_RANGE];
    if (plot.has_range && cg_parse_reals(args->value[OPT_RANGE], range, 2) != 2)
        bad_value(args, OPT_RANGE, "two numbers, such as 0,1");
    plot.low = range[0];
    plot.high = range[1];
    const cgdist_array *a = session_open(s, args->operands[0], false);
    if (a && args->value[OPT_SLICE])
        read_slice(s, a, &plot);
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
        print_line(s->out, "%dx%d pixels, %s from %.6g to %.6g", r->plot.width, r->plot.height,
                   is_line(a, &plot) ? "values" : "colours", r->plot.low, r->plot.high);
    }
    finish_report(s);
}
