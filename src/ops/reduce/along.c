#include "ops/reduce/along.h"
#include "array/source.h"
#include "kernels/shared/sine.h"

#include <stdlib.h>

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    const cg_along *along = (const cg_along *)a;
    assert(type == CGDIST_F64);
    if (cg_box_size(box) > 0)
        memcpy(out, along->values + box->start[along->axis], (size_t)box->count[along->axis] * sizeof(double));
}

static const cg_source along_source = {.read = read_box, .visit_files = cg_no_files};

static bool make(cg_job *job, const cgdist_array *a, int axis, const char *name, cg_along *along) {
    *along = (cg_along){{&along_source, a->context, name, .whole = a->whole, .type = CGDIST_F64},
                        axis,
                        cg_job_host(job, a->whole.count[axis] * (int64_t)sizeof(double))};
    for (int other = 0; other < a->whole.axes; other++)
        along->array.whole.count[other] = other == axis ? a->whole.count[axis] : 1;
    return along->values;
}

bool cg_cosine_of_latitude(cg_job *job, const cgdist_array *a, cg_along *weights) {
    const int axis = cg_axis_of_kind(a, CG_LATITUDE);
    if (axis < 0)
        cg_fail(
            job->error,
            "%s is %s, and no axis has a latitude coordinate for --weights coslat; give the cells' areas as an array",
            a->name, cg_axes_text(a).text);
    else if (make(job, a, axis, "coslat", weights) &&
             cg_read_points(cg_coordinate_of(a, axis), 0, a->whole.count[axis], weights->values, job->error))
        for (double *x = weights->values; x < weights->values + a->whole.count[axis]; x++)
            *x = isnan(*x) ? NAN : fmax(0, cg_cos(*x * (M_PI / 180)));
    return cg_agree(job->team);
}

static void label_dates(cg_job *job, const cgdist_array *a, const char *text, cg_time_groups *groups) {
    const char *dot = strrchr(text, '.');
    if (!dot || !cg_parse_part(dot + 1, &groups->part)) {
        char parts[128] = "";
        for (int part = 0; part < CG_PARTS; part++)
            cg_append(parts, sizeof parts, "%s%s", part ? ", " : "", cg_part_names[part]);
        cg_fail(job->error, "--by %s is neither a file nor DIM.PART, where PART is one of %s", text, parts);
        return;
    }
    char name[1024];
    int axis = 0;
    cg_instant *instants = NULL;
    cg_format(name, sizeof name, "%.*s", (int)(dot - text), text);
    if (cg_find_axis(a, name, &axis, job->error) && cg_axis_instants(a, axis, &groups->units, &instants, job->error) &&
        make(job, a, axis, text, &groups->labels))
        for (int64_t i = 0; i < a->whole.count[axis]; i++)
            groups->labels.values[i] = (double)cg_part_label(groups->units.calendar, instants[i], groups->part);
    free(instants);
}

bool cg_parts_of_dates(cg_job *job, const cgdist_array *a, const char *text, cg_time_groups *groups) {
    label_dates(job, a, text, groups);
    return cg_agree(job->team);
}
