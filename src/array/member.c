#include "array/member.h"
#include "array/align.h"
#include "array/axes.h"
#include "array/file.h"

bool cg_choose_joining(cg_joining *how, const cgdist_array *model) {
    const cg_metadata *m = cg_array_metadata(model);
    cg_error *error = &model->context->error;
    how->stacked |= !how->axis_name && (model->scalar || cg_array_is_image(model));
    how->axis = 0;
    if (how->stacked && cg_axes_of(model) == CGDIST_MAX_AXES)
        return cg_fail(error, "%s has %d axes, so a stack of such would have too many", model->name, CGDIST_MAX_AXES);
    if (how->stacked)
        return !how->axis_name || !(cg_axis_named(m, how->axis_name) >= 0) ||
               cg_fail(error, "%s has a dimension %s already; name the new one otherwise, or join along it with *",
                       model->name, how->axis_name);
    if (how->axis_name)
        return cg_find_axis(model, how->axis_name, &how->axis, error);
    how->axis = (int)cg_max(cg_axis_of_kind(model, CG_TIME), 0);
    for (int a = m->axes - 1; a >= 0; a--)
        if (m->axis[a].unlimited && !(m->axis[how->axis].unlimited && how->axis == cg_axis_of_kind(model, CG_TIME)))
            how->axis = a;
    return cg_ok(error);
}

static const char *or_none(const char *text) {
    return text && *text ? text : "none";
}

static bool check_units(const cgdist_array *model, const cgdist_array *a, const char *what, const char *first,
                        const char *second) {
    return strcmp(or_none(first), or_none(second)) == 0 ||
           cg_fail(&a->context->error, "cannot join %s and %s: the units of %s differ (%s and %s); convert one first",
                   model->name, a->name, what, or_none(first), or_none(second));
}

static bool check_calendars(const cgdist_array *model, const cgdist_array *a, const cg_variable *first,
                            const cg_variable *second) {
    cg_time_units units[2];
    if (cg_time_units_of(first, &units[0]) || cg_time_units_of(second, &units[1]))
        return false;
    if (units[0].calendar != units[1].calendar)
        cg_fail(&a->context->error, "cannot join %s and %s: their calendars differ (%s and %s); take them one by one",
                model->name, a->name, cg_calendar_name(units[0].calendar), cg_calendar_name(units[1].calendar));
    return true;
}

static bool check_joined_axis(const cgdist_array *model, const cgdist_array *a, int model_axis, int axis) {
    const cg_variable *first = cg_coordinate_of(model, model_axis), *second = cg_coordinate_of(a, axis);
    if (!first != !second || (first && (first->type.form == CG_NUMBERS) != (second->type.form == CG_NUMBERS)))
        return cg_fail(&a->context->error,
                       "cannot join %s and %s along %s: they do not have the same kind of coordinate", model->name,
                       a->name, cg_axis_text(model, model_axis).text);
    double labels[2]; /* numbers are compared once all the members are known */
    if (first && first->type.form != CG_NUMBERS && cg_read_points(first, 0, 1, &labels[0], &a->context->error) &&
        cg_read_points(second, 0, 1, &labels[1], &a->context->error) && labels[0] == labels[1])
        return cg_fail(&a->context->error,
                       "cannot join %s and %s: they overlap in %s, which starts with the same label; stack them along "
                       "a new axis by writing {name} in place of *",
                       model->name, a->name, first->name);
    return !first || check_calendars(model, a, first, second) ||
           check_units(model, a, first->name, cg_units_of(first), cg_units_of(second));
}

static bool check_other_axis(const cgdist_array *model, const cgdist_array *a, int axis, cg_axis_use *use) {
    cg_error *error = &a->context->error;
    const cg_axis *first = &cg_array_metadata(model)->axis[use->to], *second = &cg_array_metadata(a)->axis[axis];
    check_calendars(model, a, first->coordinate, second->coordinate);
    const cg_points_match match = cg_match_points(first->coordinate, second->coordinate, use, error);
    if (match.how == CG_POINTS_DIFFER || match.how == CG_POINTS_SHUFFLED)
        return cg_fail(error, "cannot join %s and %s: %s has %s (%s); give --align position to take them as stored",
                       model->name, a->name, first->name,
                       match.how == CG_POINTS_DIFFER ? "different points" : "its points in another order",
                       match.first.text);
    return cg_ok(error);
}

cgdist_array *cg_fit_member(const cg_joining *how, const cgdist_array *model, const cgdist_array *a) {
    cg_error *error = &a->context->error;
    const int joined = how->stacked ? -1 : how->axis;
    cg_view view;
    bool fits = cg_axes_of(a) == cg_axes_of(model);
    if (fits)
        cg_match_axes(model, a, how->by_position, &view);
    for (int i = 0; fits && i < view.axes; i++) {
        if (view.uses[i].to == joined)
            view.shape[joined] = a->whole.count[i];
        fits = view.shape[view.uses[i].to] == a->whole.count[i];
    }
    if (!fits) {
        cg_fail(error, "cannot %s %s, which is %s, and %s, which is %s%s%s; narrow the pattern to files of one kind",
                how->stacked ? "stack" : "join", model->name, cg_axes_text(model).text, a->name, cg_axes_text(a).text,
                how->stacked ? "" : ", along ", how->stacked ? "" : cg_axis_text(model, joined).text);
        return NULL;
    }
    if (a->column_major != model->column_major)
        cg_fail(error, "cannot join %s and %s: only one is column-major, so it may be the other's transpose",
                model->name, a->name);
    check_units(model, a, "their values", model->units, a->units);
    for (int i = 0; cg_ok(error) && i < view.axes; i++)
        if (view.uses[i].to == joined)
            check_joined_axis(model, a, joined, i);
        else if (!how->by_position)
            check_other_axis(model, a, i, &view.uses[i]);
    if (!cg_ok(error))
        return NULL;
    return cg_view_is_whole(&view, a) ? cg_array_retain(a) : cg_array_view(a, &view, NULL, NULL);
}
