#include "cli/session.h"

enum { MOST_ITEMS = 4 * CGDIST_MOST_LABELS };

typedef struct {
    session *session;
    cgdist_conductivity_options options;
    cgdist_phase phases[MOST_ITEMS];
    int axes[MOST_ITEMS];
    bool all_axes;
} request;

static bool take_phase(request *r, char *item) {
    char *equals = strchr(item, '=');
    cgdist_phase *phase = &r->phases[r->options.phase_count++];
    if (!equals)
        return false;
    *equals = '\0';
    return cg_parse_integer(item, &phase->label) && cg_parse_reals(equals + 1, &phase->k, 1) == 1;
}

static bool take_axis(request *r, char *item) {
    if (strcmp(item, "all") == 0)
        return r->all_axes = true;
    r->axes[r->options.axis_count++] = session_find_axis(r->session, item);
    return cg_ok(&r->session->args.error);
}

/* Takes each item between commas, in every use of an option. */
static void read_items(arguments *args, option_id option, bool (*take)(request *, char *), request *r,
                       const char *wanted) {
    int items = 0;
    for (int use = 0; use < args->uses[option]; use++)
        for (const char *text = args->every[option][use], *at = text; at; at = strchr(at, ',')) {
            char item[128];
            at += at != text;
            at += strspn(at, " ");
            if (++items > MOST_ITEMS)
                cg_fail(&args->error, "--%s lists more than %d items", options[option].name, MOST_ITEMS);
            else if (!cg_format(item, sizeof item, "%.*s", (int)strcspn(at, ","), at) || !take(r, item))
                cg_fail(&args->error, "--%s needs %s, not '%s'", options[option].name, wanted, text);
            if (!cg_ok(&args->error))
                return;
        }
}

static void read_options(arguments *args, request *r) {
    cgdist_conductivity_options *o = &r->options;
    CGDIST_INIT(cgdist_conductivity_options, o);
    o->phases = r->phases;
    o->axes = r->axes;
    read_items(args, OPT_PHASE, take_phase, r, "LABEL=K with a whole number for LABEL, as in 0=1,255=0.5");
    read_items(args, OPT_FLOW_AXIS, take_axis, r, "an axis's number or name, or all");
    o->axis_count = r->all_axes ? 0 : o->axis_count;
    o->periodic = args->value[OPT_PERIODIC];
    o->spacings = spacings_of(args, o->spacing);
    o->rtol = rtol_of(args);
    o->max_iter = iterations_of(args, OPT_MAX_ITER);
}

static void report_json(json *j, const cgdist_report *r, bool periodic) {
    json_real(j, "fraction", r->conductivity.fraction);
    json_real(j, "k_mean", r->conductivity.k_mean);
    json_open(j, "labels", '[');
    for (int i = 0; i < r->conductivity.label_count; i++) {
        json_open(j, NULL, '{');
        json_integer(j, "label", r->conductivity.labels[i].label);
        json_real(j, "k", r->conductivity.labels[i].k);
        json_real(j, "share", r->conductivity.labels[i].share);
        json_close(j, '}');
    }
    json_close(j, ']');
    json_open(j, "axes", '[');
    for (int i = 0; i < r->conductivity.axis_count; i++) {
        const cgdist_axis_conductivity *a = &r->conductivity.axes[i];
        json_open(j, NULL, '{');
        json_integer(j, "axis", a->axis);
        json_real(j, "k_eff", a->k_eff);
        json_real(j, "tortuosity", a->tortuosity);
        json_real(j, "connected_fraction", a->connected_fraction);
        json_integer(j, "iterations", a->iterations);
        json_real(j, "flux_error", a->flux_error);
        json_bool(j, "converged", a->converged);
        json_close(j, '}');
    }
    json_close(j, ']');
    if (!periodic)
        return;
    json_open(j, "tensor", '[');
    for (int row = 0; row < r->solver.dims; row++) {
        json_open(j, NULL, '[');
        for (int column = 0; column < r->solver.dims; column++)
            json_real(j, NULL, r->conductivity.tensor[row][column]);
        json_close(j, ']');
    }
    json_close(j, ']');
}

/* The figures of the axes are the answer, which -q leaves. */
static void report_text(const session *s, const cgdist_report *r, bool periodic) {
    for (int i = 0; !s->quiet && i < r->conductivity.label_count; i++)
        print_line(s->out, "label %lld: k %.6g, share %.6g", (long long)r->conductivity.labels[i].label,
                   r->conductivity.labels[i].k, r->conductivity.labels[i].share);
    if (!s->quiet)
        print_line(s->out, "fraction %.6g, k_mean %.6g", r->conductivity.fraction, r->conductivity.k_mean);
    for (int i = 0; i < r->conductivity.axis_count; i++) {
        const cgdist_axis_conductivity *a = &r->conductivity.axes[i];
        print_line(s->out,
                   "axis %d: k_eff %.6g, tortuosity %.6g, connected fraction %.6g (%lld iterations%s, flux_error %.2g)",
                   a->axis, a->k_eff, a->tortuosity, a->connected_fraction, (long long)a->iterations,
                   a->converged ? "" : ", NOT CONVERGED", a->flux_error);
    }
    for (int row = 0; periodic && row < r->solver.dims; row++) {
        char line[128] = "";
        for (int column = 0; column < r->solver.dims; column++)
            cg_append(line, sizeof line, " %13.6g", r->conductivity.tensor[row][column]);
        print_line(s->out, "%-7s%s", row ? "" : "tensor:", line);
    }
}

void run_conductivity(session *s) {
    static const char *const keys[] = {"fraction", "k_mean", "labels", "axes", "tensor"};
    request r = {s};
    const cgdist_array *image = session_open(s, s->args.operands[0], false);
    read_options(&s->args, &r);
    s->options.output = s->args.value[OPT_OUTPUT];
    if (!cg_ok(&s->args.error) ||
        !start_report(s, cgdist_conductivity(image, &r.options, &s->options, s->lent.results)))
        return;
    if (!has_answer(s))
        json_nulls(s, keys, CG_COUNT(keys) - !r.options.periodic);
    else if (s->json)
        report_json(&s->j, cgdist_last_report(s->context), r.options.periodic);
    else
        report_text(s, cgdist_last_report(s->context), r.options.periodic);
    finish_report(s);
}
