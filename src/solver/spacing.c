#include "solver/spacing.h"
#include "array/axes.h"

/* The mean distance between the points; NaN for dates, angles, text and points that cannot be read. */
static double mean_step(const cg_variable *v) {
    if (!v || v->type.form != CG_NUMBERS || cg_is_of_kind(v, CG_TIME) || cg_is_of_kind(v, CG_LATITUDE) ||
        cg_is_of_kind(v, CG_LONGITUDE))
        return NAN;
    cg_error ignored = {0};
    const int64_t steps = v->whole.count[0] - 1;
    double first, last;
    const bool read = cg_read_points(v, 0, 1, &first, &ignored) && cg_read_points(v, steps, 1, &last, &ignored);
    return read ? fabs(last - first) / (double)steps : NAN;
}

void cg_note_spacing(const cg_description *d) {
    if (d->job->team->rank != 0 || d->options.spacings != 1 || d->options.spacing[0] != 1)
        return;
    char steps[CG_ERROR_TEXT] = "";
    bool differs = false;
    for (int a = 0; a < 3; a++) {
        if (d->axis[a] < 0)
            continue;
        const cg_variable *v = cg_coordinate_of(d->frame, d->axis[a]);
        const double step = mean_step(v);
        if (!isfinite(step))
            return;
        const char *units = cg_units_of(v);
        differs |= fabs(step - 1) > 1e-6;
        cg_append(steps, sizeof steps, "%s%.6g%s%.20s along %.40s", a ? ", " : "", step, *units ? " " : "", units,
                  v->name);
    }
    if (differs)
        cg_say(d->job->context, CGDIST_NOTE,
               "the cells are taken as 1 apart, since coordinates do not set --spacing; their mean steps are %s",
               steps);
}
