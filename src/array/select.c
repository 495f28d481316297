#include "array/select.h"
#include "array/axes.h"
#include "array/number.h"
#include "array/selection.h"
#include "array/source.h"
#include "array/view.h"
#include "runtime/log.h"

#include <stdlib.h>

typedef struct {
    const cgdist_array *array;
    const char *text;
    cg_error *error;
    cg_store store;
    cg_view view;
    const double *shifts[CGDIST_MAX_AXES]; /* what is added to each chosen longitude, or NULL */
} selecting;

static double *points_along(selecting *s, int axis) {
    const cg_variable *v = cg_coordinate_of(s->array, axis);
    double *points = v && v->type.form == CG_NUMBERS ? cg_points_of(v, s->error) : NULL;
    return points && cg_store_keep(&s->store, points, free) ? points : NULL;
}

/* "lat has 5 entries, from -60 to 60" */
static cg_text extent_text(selecting *s, int axis) {
    const cg_variable *v = cg_coordinate_of(s->array, axis);
    const int64_t length = s->array->whole.count[axis];
    const double *points = points_along(s, axis);
    double least = NAN, most = NAN;
    for (int64_t i = 0; points && i < length; i++) {
        least = fmin(least, points[i]);
        most = fmax(most, points[i]);
    }
    cg_text out;
    cg_format(out.text, sizeof out.text, "%s has %lld %s", cg_axis_text(s->array, axis).text, (long long)length,
              length == 1 ? "entry" : "entries");
    if (points)
        cg_append(out.text, sizeof out.text, ", from %s to %s", cg_point_text(v, least).text,
                  cg_point_text(v, most).text);
    return out;
}

static bool refuse_empty(selecting *s, int axis, const cg_choice *c) {
    const cg_text extent = extent_text(s, axis);
    return cg_fail(s->error, "%s[%s] selects nothing: %s%s", s->array->name, s->text, extent.text,
                   c->form != CG_VALUE_RANGE && cg_coordinate_of(s->array, axis)
                       ? "; N and N:M are indices, and DIM=X..Y goes by the coordinate"
                       : "");
}

static void warn_if_a_value(selecting *s, int axis, const cg_choice *c, int64_t index) {
    const double *points = points_along(s, axis), value = (double)c->number[0];
    for (int64_t i = 0; points && points[index] != value && i < s->array->whole.count[axis]; i++)
        if (points[i] == value) {
            const cg_text point = cg_point_text(cg_coordinate_of(s->array, axis), value);
            cg_say(s->array->context, CGDIST_WARNING,
                   "%s=%s is an index of %s, where %s is %s; for the value %s, at index %lld, write %s=%s..%s", c->axis,
                   c->part[0], s->array->name, c->axis,
                   cg_point_text(cg_coordinate_of(s->array, axis), points[index]).text, c->part[0], (long long)i,
                   c->axis, point.text, point.text);
            return;
        }
}

static bool choose_index(selecting *s, int axis, const cg_choice *c) {
    const int64_t length = s->array->whole.count[axis], index = c->number[0] + (c->number[0] < 0 ? length : 0);
    if (index < 0 || index >= length)
        return refuse_empty(s, axis, c);
    if (c->axis)
        warn_if_a_value(s, axis, c, index);
    s->view.uses[axis] = (cg_axis_use){CG_AXIS_FIXED, index};
    return true;
}

static bool choose_slice(selecting *s, int axis, const cg_choice *c) {
    const int64_t length = s->array->whole.count[axis], step = cg_clamp(c->number[2], -length, length);
    const int64_t least = step > 0 ? 0 : -1, most = least + length;
    int64_t ends[2] = {step > 0 ? least : most, step > 0 ? most : least};
    for (int i = 0; i < 2; i++)
        if (*c->part[i])
            ends[i] = cg_clamp(c->number[i] + (c->number[i] < 0 ? length : 0), least, most);
    const int64_t span = step > 0 ? ends[1] - ends[0] : ends[0] - ends[1], count = cg_ceil_div(span, llabs(step));
    if (span <= 0)
        return refuse_empty(s, axis, c);
    if (count < length || step < 0)
        s->view.uses[axis] = (cg_axis_use){axis, ends[0], step, count};
    return true;
}

static double packing(const cg_variable *v, const char *name, double otherwise) {
    const cg_attribute *a = cg_find_attribute(&v->attributes, name);
    return a && a->reals ? *a->reals : otherwise;
}

/* The ends of a range are compared in the coordinate's own type, so that 0.1 finds the f32 that was stored for it. */
static double as_stored(const cg_variable *v, long double value) {
    const double scale = packing(v, "scale_factor", 1), offset = packing(v, "add_offset", 0);
    const double steps = ((double)value - offset) / scale;
    if (cg_kind_is_integer(v->type.kind) && scale != 1 && fabs(steps - round(steps)) < 0.01)
        return round(steps) * scale + offset; /* the scale is itself rounded */
    return v->type.kind == CG_F32 ? (float)value : (double)value;
}

/* An end that is left out keeps its value. */
static bool read_ends(selecting *s, int axis, const cg_choice *c, long double ends[2]) {
    for (int i = 0; i < 2; i++) {
        cg_number number;
        if (*c->part[i] && (!cg_parse_number(c->part[i], &number) || !isfinite(number.real)))
            return cg_fail(s->error, "'%s' in %s[%s] is not a finite number; %s", c->part[i], s->array->name, s->text,
                           extent_text(s, axis).text);
        ends[i] = *c->part[i] ? strtold(c->part[i], NULL) : ends[i];
    }
    return true;
}

/* Each of these three lists the chosen indices, and gives how many there are. */
static int64_t find_values(selecting *s, int axis, const cg_choice *c, const double *points, int64_t *indices) {
    const cg_variable *v = cg_coordinate_of(s->array, axis);
    long double ends[2] = {-INFINITY, INFINITY};
    int64_t count = 0;
    read_ends(s, axis, c, ends);
    const double low = as_stored(v, fminl(ends[0], ends[1])), high = as_stored(v, fmaxl(ends[0], ends[1]));
    for (int64_t i = 0; i < v->whole.count[0]; i++)
        if (points[i] >= low && points[i] <= high)
            indices[count++] = i;
    return count;
}

static int64_t find_dates(selecting *s, int axis, const cg_choice *c, const double *points, int64_t *indices) {
    const cg_variable *v = cg_coordinate_of(s->array, axis);
    cg_time_units units;
    const char *problem = cg_time_units_of(v, &units);
    if (problem)
        return cg_fail(s->error, "%s of %s cannot be selected by date: %s ('%s'); select it by index", v->name,
                       s->array->name, problem, cg_units_of(v));
    const cg_instant never = INT64_MAX / 2;
    cg_instant ends[2][2] = {{-never, -never}, {never, never}};
    for (int i = 0; i < 2; i++)
        if (*c->part[i] && !cg_parse_period(units.calendar, c->part[i], ends[i]))
            return cg_fail(
                s->error, "'%s' in %s[%s] is no date of the %s calendar, as 2000, 2000-02 and 2000-02-28T06:30 are; %s",
                c->part[i], s->array->name, s->text, cg_calendar_name(units.calendar), extent_text(s, axis).text);
    /* A period that holds the other end is no reason to turn the range round. */
    const bool backwards = ends[0][0] >= ends[1][1];
    const cg_instant first = ends[backwards][0], after = ends[!backwards][1];
    const double low = as_stored(v, cg_time_value(&units, first)), high = as_stored(v, cg_time_value(&units, after));
    int64_t count = 0;
    for (int64_t i = 0; i < v->whole.count[0]; i++) {
        cg_instant at;
        if (v->type.kind == CG_F32 ? points[i] == low || (points[i] > low && points[i] < high)
                                   : cg_instant_of(&units, points[i], &at) && at >= first && at < after)
            indices[count++] = i;
    }
    return count;
}

typedef struct {
    double east, shift;
    int64_t index;
} longitude;

/* Of two that are the same place, the one that needs no shift comes first. */
static int compare_longitudes(const void *first, const void *second) {
    const longitude *a = first, *b = second;
    return a->east != b->east                 ? (a->east > b->east) - (a->east < b->east)
           : fabs(a->shift) != fabs(b->shift) ? (fabs(a->shift) > fabs(b->shift) ? 1 : -1)
                                              : (a->index > b->index) - (a->index < b->index);
}

static int64_t find_longitudes(selecting *s, int axis, const cg_choice *c, const double *points, int64_t *indices) {
    const cg_variable *v = cg_coordinate_of(s->array, axis);
    const int64_t length = v->whole.count[0];
    longitude *found = cg_store_calloc(&s->store, length, sizeof *found);
    double *shifts = cg_store_calloc(&s->store, length, sizeof *shifts);
    long double ends[2] = {0, 0};
    if (!found || !shifts || !read_ends(s, axis, c, ends))
        return 0;
    if (fabsl(ends[0]) > 3600 || fabsl(ends[1]) > 3600)
        return cg_fail(s->error, "%s[%s] has a longitude beyond ten turns", s->array->name, s->text);
    ends[1] += ends[1] < ends[0] ? 360 * ceill((ends[0] - ends[1]) / 360) : 0;
    int64_t count = 0, kept = 0, falling = 0;
    for (int64_t i = 0; i < length; i++) {
        double shift = 360 * (double)floorl((ends[0] - points[i]) / 360);
        shift += points[i] < as_stored(v, ends[0] - shift) ? 360 : 0;
        if (isfinite(points[i]) && points[i] <= as_stored(v, ends[1] - shift))
            found[count++] = (longitude){points[i] + shift, shift, i};
        falling += i == 0 ? 0 : points[i] < points[i - 1] ? 1 : -1;
    }
    qsort(found, (size_t)count, sizeof *found, compare_longitudes);
    for (int64_t i = 0; i < count; i++) /* a grid may end in a copy of its first column */
        if (kept == 0 || found[i].shift == found[kept - 1].shift || found[i].east - found[kept - 1].east > 1e-4)
            found[kept++] = found[i];
    for (int64_t i = 0; i < kept; i++) {
        const longitude *l = &found[falling > 0 ? kept - 1 - i : i];
        indices[i] = l->index;
        shifts[i] = l->shift;
        s->shifts[axis] = l->shift != 0 ? shifts : s->shifts[axis];
    }
    return kept;
}

static bool choose_range(selecting *s, int axis, const cg_choice *c) {
    const cg_variable *v = cg_coordinate_of(s->array, axis);
    const int64_t length = s->array->whole.count[axis];
    const double *points = points_along(s, axis);
    if (!points)
        return cg_fail(s->error,
                       "%s of %s has no numeric coordinate to find %s..%s in; select it by index, as in %s=0:10",
                       cg_axis_text(s->array, axis).text, s->array->name, c->part[0], c->part[1], c->axis);
    int64_t *indices = cg_store_calloc(&s->store, length, sizeof *indices);
    const bool circular = cg_is_of_kind(v, CG_LONGITUDE) && *c->part[0] && *c->part[1];
    const int64_t count = !indices                           ? 0
                          : cg_is_time_units(cg_units_of(v)) ? find_dates(s, axis, c, points, indices)
                          : circular                         ? find_longitudes(s, axis, c, points, indices)
                                                             : find_values(s, axis, c, points, indices);
    if (count == 0 || !cg_ok(s->error))
        return cg_ok(s->error) && refuse_empty(s, axis, c);
    cg_use_indices(&s->view.uses[axis], indices, count, length);
    return true;
}

static bool choose_all(selecting *s, const cg_selection *selection) {
    const int axes = cg_axes_of(s->array);
    bool chosen[CGDIST_MAX_AXES] = {false};
    int placed = 0, ellipses = 0, next = 0;
    for (const cg_choice *c = selection->choices; c < selection->choices + selection->count; c++) {
        ellipses += c->form == CG_OTHER_AXES;
        placed += !c->axis && c->form != CG_OTHER_AXES;
    }
    if (placed > axes || ellipses > 1)
        return cg_fail(s->error, "%s[%s] has %s: the shape is %s", s->array->name, s->text,
                       ellipses > 1 ? "more than one ..." : "more indices than there are axes",
                       cg_axes_text(s->array).text);
    for (const cg_choice *c = selection->choices; c < selection->choices + selection->count; c++) {
        int axis = next;
        next += c->form == CG_OTHER_AXES ? axes - placed : !c->axis;
        if (c->form == CG_OTHER_AXES)
            continue;
        if (c->axis && !cg_find_axis(s->array, c->axis, &axis, s->error))
            return false;
        if (chosen[axis])
            return cg_fail(s->error, "%s[%s] selects along %s twice; for a part of a part, write [...][...]",
                           s->array->name, s->text, cg_axis_text(s->array, axis).text);
        chosen[axis] = true;
        if (!(c->form == CG_ONE_INDEX ? choose_index : c->form == CG_SLICE ? choose_slice : choose_range)(s, axis, c))
            return false;
    }
    s->view.axes = 0;
    for (int a = 0; a < axes; a++) {
        cg_axis_use *use = &s->view.uses[a];
        if (use->to >= 0)
            s->view.shape[use->to = s->view.axes++] = use->count ? use->count : s->array->whole.count[a];
    }
    return cg_ok(s->error);
}

/* Longitudes or their bounds, with whole turns added. */
static cg_variable *shifted(cg_store *store, const cg_variable *v, const double *shifts) {
    const int64_t count = v ? cg_box_size(&v->whole) : 0;
    double *values = v ? cg_store_calloc(store, count, sizeof *values) : NULL;
    if (!values || !cg_variable_reals(v, &v->whole, values, store->error))
        return NULL;
    const cg_kind kind = v->type.kind == CG_F32 ? CG_F32 : CG_F64;
    for (int64_t i = 0; i < count; i++)
        cg_set_value(kind, values, i, values[i] + shifts[i / (count / v->whole.count[0])]);
    return cg_variable_with(store, v, v->whole.count[0], kind, values);
}

static cg_metadata *metadata_of(const selecting *s) {
    cg_metadata *m = cg_view_metadata(s->array, &s->view);
    for (int a = 0; cg_ok(s->error) && a < cg_axes_of(s->array); a++) {
        cg_axis *axis = s->shifts[a] ? &m->axis[s->view.uses[a].to] : NULL;
        cg_variable *v = axis ? shifted(&m->store, axis->coordinate, s->shifts[a]) : NULL;
        if (v) {
            v->bounds = shifted(&m->store, axis->coordinate->bounds, s->shifts[a]);
            axis->coordinate = v;
        }
    }
    return m;
}

cgdist_array *cg_array_select(const cgdist_array *a, const char *text) {
    if (!a)
        return NULL;
    cg_error *error = &a->context->error;
    selecting s = {a, text, error, {error}, cg_whole_view(a)};
    cg_selection selection;
    cgdist_array *view = NULL;
    if (cg_parse_selection(text, &selection, error) && choose_all(&s, &selection)) {
        cg_metadata *m = metadata_of(&s);
        view = cg_array_view(a, &s.view, m, cg_store_print(&s.store, "[%s]", text));
        cg_metadata_release(m);
    }
    cg_store_release(&s.store);
    return view;
}

cgdist_status cgdist_select(const cgdist_array *a, const char *selection, cgdist_array **part) {
    cgdist_context *c = a->context;
    if (cg_enter(c) && (!selection || cg_array_number(a)))
        cg_fail(&c->error, "cgdist_select needs an array and a selection");
    return cg_array_deliver(c, selection && cg_ok(&c->error) ? cg_array_select(a, selection) : NULL, part);
}

cgdist_status cgdist_transpose(const cgdist_array *a, const int *order, cgdist_array **result) {
    cgdist_context *c = a->context;
    cg_view view = cg_whole_view(a);
    bool taken[CGDIST_MAX_AXES] = {false};
    if (cg_enter(c) && cg_array_number(a))
        cg_fail(&c->error, "cgdist_transpose needs an array");
    for (int i = 0; i < view.axes && cg_ok(&c->error); i++) {
        const int from = !order ? view.axes - 1 - i : order[i] + (order[i] < 0 ? view.axes : 0);
        if (from < 0 || from >= view.axes || taken[from]) {
            cg_fail(&c->error, "cgdist_transpose needs each axis of %s once; its shape is %s", a->name,
                    cg_axes_text(a).text);
            break;
        }
        taken[from] = true;
        view.uses[from].to = i;
        view.shape[i] = a->whole.count[from];
    }
    return cg_array_deliver(c, cg_ok(&c->error) ? cg_array_view(a, &view, NULL, NULL) : NULL, result);
}
