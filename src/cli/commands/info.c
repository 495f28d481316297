#include "cli/session.h"

static const char *or_null(const char *text) {
    return text && *text ? text : NULL;
}

/* As "; (time, lat, lon) in K", with a dash for an axis that has no name. */
static void append_meaning(char *text, size_t size, const cgdist_dataset_info *d) {
    const char *units = or_null(cgdist_dataset_units(d));
    bool named = false;
    for (int a = 0; a < d->axes; a++)
        named |= cgdist_dataset_dimension(d, a) != NULL;
    for (int a = 0; named && a < d->axes; a++) {
        const char *name = cgdist_dataset_dimension(d, a);
        cg_append(text, size, "%s%s%s", a ? ", " : "; (", name ? name : "-", a == d->axes - 1 ? ")" : "");
    }
    if (units)
        cg_append(text, size, "%s in %s", named ? "" : ";", units);
}

static void show(void *user, const cgdist_dataset_info *d) {
    session *s = user;
    if (s->json) {
        json *j = &s->j;
        json_open(j, NULL, '{');
        json_text(j, "name", d->name);
        json_integers(j, "shape", d->shape, d->axes);
        json_open(j, "dimensions", '[');
        for (int a = 0; a < d->axes; a++)
            json_text(j, NULL, cgdist_dataset_dimension(d, a));
        json_close(j, ']');
        json_text(j, "units", cgdist_dataset_units(d));
        json_text(j, "type", or_null(d->type));
        json_text(j, "dtype", d->problem ? NULL : cgdist_dtype_name(d->dtype));
        json_text(j, "layout", or_null(d->layout));
        json_text(j, "filters", or_null(d->filters));
        json_bool(j, "coordinate", d->coordinate);
        json_bool(j, "column_major", d->column_major);
        json_bool(j, "usable", !d->problem);
        json_text(j, "reason", d->problem);
        json_close(j, '}');
        return;
    }
    char notes[CG_ERROR_TEXT];
    cg_format(notes, sizeof notes, "%s%s%s", d->layout, *d->filters ? ", " : "", d->filters);
    if (d->problem)
        cg_append(notes, sizeof notes, "%snot usable: %s", *notes ? "; " : "", d->problem);
    else
        cg_append(notes, sizeof notes, "; usable as %s%s%s", cgdist_dtype_name(d->dtype),
                  d->coordinate ? ", a coordinate" : "", d->column_major ? ", column-major" : "");
    append_meaning(notes, sizeof notes, d);
    print_line(s->out, "%-24s %-14s %-8s %s", d->name, d->axes < 0 ? "-" : cg_shape_text(d->axes, d->shape).text,
               *d->type ? d->type : "-", notes);
}

void run_info(session *s) {
    if (!session_connect(s))
        return;
    if (s->json) {
        json_open(&s->j, NULL, '{');
        json_text(&s->j, "command", "info");
        json_text(&s->j, "file", s->args.operands[0]);
        json_open(&s->j, "datasets", '[');
    }
    session_accept(s, cgdist_list(s->context, s->args.operands[0], session_open_flags(s), show, s));
    if (s->json) {
        json_close(&s->j, ']');
        json_close(&s->j, '}');
    }
}
