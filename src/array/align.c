#include "array/align.h"
#include "array/axes.h"

#include <float.h>
#include <stdlib.h>

static bool match_names(const cg_metadata *frame, const cgdist_array *a, cg_view *view) {
    const cg_metadata *own = cg_array_metadata(a);
    for (int i = 0; i < cg_axes_of(a); i++) {
        const char *name = own->axis[i].name;
        int found = 0;
        for (int f = 0; name && f < frame->axes; f++)
            found += frame->axis[f].name && strcmp(frame->axis[f].name, name) == 0;
        if (found != 1 || cg_axis_named(own, name) != i)
            return false;
        view->uses[i].to = cg_axis_named(frame, name);
    }
    return true;
}

bool cg_match_axes(const cgdist_array *frame, const cgdist_array *a, bool by_position, cg_view *view) {
    assert(cg_axes_of(a) <= cg_axes_of(frame));
    *view = cg_whole_view(frame);
    if (!by_position && match_names(cg_array_metadata(frame), a, view))
        return true;
    for (int i = 0; i < cg_axes_of(a); i++)
        view->uses[i].to = i + view->axes - cg_axes_of(a);
    return false;
}

typedef struct {
    double *model, *other;
    int64_t count;
    double tolerance;
    bool circular;
} points;

static bool coincide(const points *p, double a, double b) {
    return a == b || (isnan(a) && isnan(b)) || fabs(p->circular ? remainder(a - b, 360) : a - b) <= p->tolerance;
}

/* What f32 may have rounded away, but never so much that neighbours are taken for each other. */
static double tolerance_of(const points *p) {
    double largest = 0, spacing = INFINITY;
    for (int64_t i = 0; i < p->count; i++) {
        if (isfinite(p->model[i]) && isfinite(p->other[i]))
            largest = fmax(largest, fmax(fabs(p->model[i]), fabs(p->other[i])));
        if (i > 0 && p->model[i] != p->model[i - 1])
            spacing = fmin(spacing, fabs(p->model[i] - p->model[i - 1]));
    }
    return fmin(FLT_EPSILON * largest, spacing / 4);
}

/* How many of the model's points are the other's from `start` on. */
static int64_t in_step(const points *p, int64_t start, int64_t step) {
    int64_t i = 0;
    while (i < p->count && coincide(p, p->model[i], p->other[(start + p->count + i * step) % p->count]))
        i++;
    return i;
}

static bool find_turn(const points *p, cg_axis_use *use) {
    enum { MOST_STARTS = 4 }; /* a longitude that comes more often than this is on no grid */
    for (int64_t start = p->count - 1, tried = 0; start >= (p->circular ? 0 : p->count - 1) && tried < MOST_STARTS;
         start--) {
        tried += coincide(p, p->model[0], p->other[start]);
        for (int step = -1; step <= (p->circular ? 1 : -1); step += 2)
            if (in_step(p, start, step) == p->count) {
                *use = (cg_axis_use){use->to, start, step, p->count};
                return true;
            }
    }
    return false;
}

static int compare_reals(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x > y) - (x < y);
}

/* Sorts the points, and gives how many distinct ones there are, which then come first. */
static int64_t sort_distinct(const points *p, double *values) {
    for (int64_t i = 0; p->circular && i < p->count; i++)
        values[i] -= 360 * floor((values[i] + p->tolerance) / 360);
    qsort(values, (size_t)p->count, sizeof *values, compare_reals);
    int64_t distinct = 1;
    for (int64_t i = 1; i < p->count; i++)
        if (!coincide(p, values[i], values[distinct - 1]))
            values[distinct++] = values[i];
    return distinct;
}

static bool same_set(points p) {
    const int64_t distinct = sort_distinct(&p, p.model);
    if (sort_distinct(&p, p.other) != distinct)
        return false;
    p.count = distinct;
    return in_step(&p, 0, 1) == distinct;
}

/* The usual case needs no memory, however long the axis. */
static bool equal_as_read(const cg_variable *model, const cg_variable *other, cg_error *error) {
    enum { STRIP = 1 << 16 };
    const int64_t length = model->whole.count[0], most = cg_min(length, STRIP);
    double *strips = cg_calloc(error, 2 * most, sizeof *strips);
    bool equal = strips && strcmp(cg_units_of(model), cg_units_of(other)) == 0;
    for (int64_t start = 0; equal && start < length; start += most) {
        const int64_t count = cg_min(most, length - start);
        equal = cg_read_points(model, start, count, strips, error) &&
                cg_read_points(other, start, count, strips + most, error) &&
                in_step(&(points){strips, strips + most, count}, 0, 1) == count;
    }
    free(strips);
    return equal;
}

cg_points_match cg_match_points(const cg_variable *model, const cg_variable *other, cg_axis_use *use, cg_error *error) {
    if (!model || !other)
        return (cg_points_match){CG_POINTS_UNKNOWN};
    if (equal_as_read(model, other, error))
        return (cg_points_match){CG_POINTS_SAME};
    cg_time_units to, from;
    const bool times = cg_is_of_kind(model, CG_TIME) && cg_is_of_kind(other, CG_TIME);
    const bool dates = !cg_time_units_of(model, &to) && !cg_time_units_of(other, &from);
    const bool numbers = model->type.form == CG_NUMBERS && other->type.form == CG_NUMBERS;
    points p = {cg_points_of(model, error), cg_points_of(other, error), model->whole.count[0],
                .circular = numbers && (cg_is_of_kind(model, CG_LONGITUDE) || cg_is_of_kind(other, CG_LONGITUDE))};
    cg_points_match match = {CG_POINTS_UNKNOWN};
    for (int64_t i = 0; p.other && dates && i < p.count; i++) {
        cg_instant instant; /* by way of the date, as the calendars may differ */
        const bool known = cg_instant_of(&from, p.other[i], &instant);
        const cg_date date = cg_date_of(from.calendar, known ? instant : 0);
        p.other[i] = known && cg_instant_at(to.calendar, &date, &instant) ? (double)cg_time_value(&to, instant) : NAN;
    }
    if (p.model && p.other) {
        p.tolerance = numbers ? tolerance_of(&p) : 0;
        const int64_t at = in_step(&p, 0, 1);
        if (at < p.count)
            cg_format(match.first.text, sizeof match.first.text, "at index %lld, %s against %s", (long long)at,
                      cg_point_text(model, p.model[at]).text,
                      numbers ? cg_point_text(dates ? model : other, p.other[at]).text : "another");
        match.how = at == p.count        ? CG_POINTS_SAME
                    : find_turn(&p, use) ? CG_POINTS_TURNED
                    : same_set(p)        ? CG_POINTS_SHUFFLED
                    : times              ? CG_TIMES_DIFFER
                                         : CG_POINTS_DIFFER;
    }
    free(p.model);
    free(p.other);
    return match;
}
