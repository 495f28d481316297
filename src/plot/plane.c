#include "plot/plane.h"
#include "array/axes.h"
#include "array/view.h"
#include "plot/canvas.h"

/* Fixes every axis that is not drawn. */
static bool choose_slice(const cgdist_array *a, const cgdist_plot_options *o, cg_view *view) {
    cg_error *error = &a->context->error;
    const int64_t *shape = a->whole.count;
    int dims = 0;
    for (int i = 0; i < a->whole.axes; i++)
        dims += shape[i] > 1;
    const int sliced = o->slice_axis >= 0 ? o->slice_axis : dims == 3 ? cg_split_axis(&a->whole) : -1;
    if (o->slice_axis >= 0 && (sliced >= a->whole.axes || o->slice_index < 0 || o->slice_index >= shape[sliced]))
        return cg_fail(error, "--slice %d=%lld lies outside %s, whose shape is %s", sliced, (long long)o->slice_index,
                       a->name, cg_shape_of(a).text);
    *view = (cg_view){0};
    for (int i = 0; i < a->whole.axes; i++) {
        view->uses[i] = (cg_axis_use){CG_AXIS_FIXED, i == o->slice_axis ? o->slice_index : shape[i] / 2};
        if (i != sliced && shape[i] > 1) {
            view->uses[i] = (cg_axis_use){view->axes};
            view->shape[view->axes++] = shape[i];
        }
    }
    return view->axes == 1 || view->axes == 2 ||
           cg_fail(error, "plot needs a 1D or 2D array or one slice of a 3D one, but %s has the shape %s%s%s", a->name,
                   cg_axes_text(a).text, o->slice_axis >= 0 ? " before --slice" : "",
                   view->axes ? "; select a part, as in A[0, 0]" : "");
}

/* A projection's y is told by its attributes, or by its name where there is a grid mapping. */
static bool points_north(const cgdist_array *a, int axis) {
    const cg_variable *v = cg_coordinate_of(a, axis);
    return cg_is_of_kind(v, CG_LATITUDE) || cg_is_of_kind(v, CG_NORTHING) ||
           (v && v->type.form == CG_NUMBERS && cg_array_metadata(a)->mapping_count > 0 && strcmp(v->name, "y") == 0);
}

static bool points_east(const cgdist_array *a, int axis) {
    const cg_variable *v = cg_coordinate_of(a, axis);
    const char *name = v ? cg_attribute_text(&v->attributes, "standard_name") : NULL;
    return cg_is_of_kind(v, CG_LONGITUDE) || (name && cg_is_among(name, "projection_x_*")) ||
           (v && cg_is_among(v->name, "x easting"));
}

/* Whether a coordinate's last entry along the axis exceeds its first, in the middle of its other axes. */
static bool rises(const cg_variable *v, int axis, cg_error *error) {
    double ends[2] = {0, 0};
    for (int end = 0; end < 2; end++) {
        cg_box box = v->whole;
        for (int i = 0; i < box.axes; i++) {
            box.start[i] = v->along[i] == axis ? end * (box.count[i] - 1) : box.count[i] / 2;
            box.count[i] = 1;
        }
        cg_variable_reals(v, &box, &ends[end], error);
    }
    return ends[1] > ends[0];
}

static bool north_is_last(const cgdist_array *plane, int axis) {
    const cg_metadata *m = cg_array_metadata(plane);
    if (points_north(plane, axis))
        return rises(m->axis[axis].coordinate, axis, &plane->context->error);
    for (int i = 0; i < m->auxiliary_count; i++) /* a curvilinear grid */
        if (m->auxiliary[i]->axes == 2 && cg_is_of_kind(m->auxiliary[i], CG_LATITUDE))
            return rises(m->auxiliary[i], axis, &plane->context->error);
    return false;
}

cgdist_array *cg_plane_of(const cgdist_array *a, const cgdist_plot_options *options, bool *flipped) {
    cg_view view;
    *flipped = false;
    cgdist_array *plane = choose_slice(a, options, &view) ? cg_array_view(a, &view, NULL, NULL) : NULL;
    if (!plane || view.axes == 1)
        return plane;
    const int down = points_north(plane, 1) && points_east(plane, 0);
    const int64_t rows = plane->whole.count[down];
    view = (cg_view){2, {rows, plane->whole.count[!down]}};
    *flipped = north_is_last(plane, down);
    view.uses[down] = *flipped ? (cg_axis_use){0, rows - 1, -1, rows} : (cg_axis_use){0};
    view.uses[!down].to = 1;
    cgdist_array *upright = cg_array_view(plane, &view, NULL, NULL);
    cgdist_free(plane);
    return upright;
}

void cg_title_of(const cgdist_array *plane, cg_text title[2]) {
    const cg_metadata *m = cg_array_metadata(plane);
    const char *name = cg_attribute_text(&m->attributes, "long_name");
    name = name ? name : cg_attribute_text(&m->attributes, "standard_name");
    cg_format(title[0].text, sizeof title[0].text, "%s", name ? name : "");
    title[1] = (cg_text){""};
    for (int i = 0; i < m->auxiliary_count; i++) {
        const cg_variable *v = m->auxiliary[i];
        cg_time_units dates;
        double point;
        if (v->axes > 0 || v->type.form != CG_NUMBERS || !cg_read_points(v, 0, 1, &point, &plane->context->error))
            continue;
        const char *units = cg_time_units_of(v, &dates) ? cg_shown_units(cg_units_of(v)) : "";
        cg_append(title[1].text, sizeof title[1].text, "%s%s = %s%s%s", *title[1].text ? ", " : "", v->name,
                  cg_point_text(v, point).text, *units ? " " : "", units);
    }
}
