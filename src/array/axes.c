#include "array/axes.h"
#include "array/source.h"

#include <ctype.h>
#include <stdlib.h>

static const cg_axis *axis_of(const cgdist_array *a, int axis) {
    return &cg_array_metadata(a)->axis[axis];
}

cg_text cg_axis_text(const cgdist_array *a, int axis) {
    cg_text out;
    if (axis_of(a, axis)->name)
        cg_format(out.text, sizeof out.text, "%s", axis_of(a, axis)->name);
    else
        cg_format(out.text, sizeof out.text, "axis %d", axis);
    return out;
}

cg_text cg_axes_text(const cgdist_array *a) {
    cg_text out = cg_shape_of(a), names = {""};
    bool any = false;
    for (int i = 0; i < cg_axes_of(a); i++) {
        const char *name = axis_of(a, i)->name;
        any |= name != NULL;
        cg_append(names.text, sizeof names.text, "%s%s", i ? ", " : "", name ? name : "-");
    }
    if (any)
        cg_append(out.text, sizeof out.text, " (%s)", names.text);
    return out;
}

bool cg_find_axis(const cgdist_array *a, const char *text, int *axis, cg_error *error) {
    const int axes = cg_axes_of(a);
    int64_t number;
    if (cg_parse_integer(text, &number)) {
        *axis = number < -axes || number >= axes ? -1 : (int)(number < 0 ? number + axes : number);
        return *axis >= 0 || cg_fail(error, "%s has no axis %s: its shape is %s, and axes count from 0", a->name, text,
                                     cg_axes_text(a).text);
    }
    *axis = cg_axis_named(cg_array_metadata(a), text);
    for (int other = *axis + 1; *axis >= 0 && other < axes; other++)
        if (axis_of(a, other)->name && strcmp(axis_of(a, other)->name, text) == 0)
            return cg_fail(error, "%s has two dimensions named %s; give the number, %d or %d", a->name, text, *axis,
                           other);
    return *axis >= 0 ||
           cg_fail(error, "%s has no dimension named '%s': its shape is %s; give one of its names, or an axis's number",
                   a->name, text, cg_axes_text(a).text);
}

cgdist_status cgdist_find_axis(const cgdist_array *a, const char *text, int *axis) {
    if (cg_enter(a->context))
        cg_find_axis(a, text ? text : "", axis, &a->context->error);
    return cg_leave(a->context);
}

const char *cgdist_axis_name(const cgdist_array *a, int axis) {
    return axis >= 0 && axis < cg_axes_of(a) ? axis_of(a, axis)->name : NULL;
}

/* Whatever the case. */
static bool is_among(const char *text, const char *words) {
    char lower[64];
    if (!text || !*text || !cg_format(lower, sizeof lower, "%s", text))
        return false;
    for (char *at = lower; *at; at++)
        *at = (char)(*at == ' ' ? '_' : tolower((unsigned char)*at));
    return cg_is_among(lower, words);
}

const char *cg_units_of(const cg_variable *v) {
    const char *units = cg_attribute_text(&v->attributes, "units");
    return units ? units : "";
}

bool cg_is_of_kind(const cg_variable *v, cg_coordinate_kind kind) {
    static const struct {
        const char *units, *standard_names, *axis, *names;
    } signs[] = {[CG_LATITUDE] = {"degrees_n* degree_n* degreesn degreen", "latitude grid_latitude", "",
                                  "lat latitude lats rlat"},
                 [CG_LONGITUDE] = {"degrees_e* degree_e* degreese degreee", "longitude grid_longitude", "",
                                   "lon longitude lons long rlon"},
                 [CG_TIME] = {"", "time", "t", "time"},
                 [CG_NORTHING] = {"", "projection_y_*", "y", "northing"}};
    if (!v || v->type.form != CG_NUMBERS)
        return false;
    const char *units = cg_units_of(v);
    if (kind <= CG_LONGITUDE && *units && !is_among(units, "deg*"))
        return false;
    return (kind == CG_TIME ? cg_is_time_units(units) : is_among(units, signs[kind].units)) ||
           is_among(cg_attribute_text(&v->attributes, "standard_name"), signs[kind].standard_names) ||
           is_among(cg_attribute_text(&v->attributes, "axis"), signs[kind].axis) ||
           is_among(v->name, signs[kind].names);
}

const cg_variable *cg_coordinate_of(const cgdist_array *a, int axis) {
    return axis_of(a, axis)->coordinate;
}

int cg_axis_of_kind(const cgdist_array *a, cg_coordinate_kind kind) {
    for (int i = 0; i < cg_axes_of(a); i++)
        if (cg_is_of_kind(cg_coordinate_of(a, i), kind) || (kind == CG_TIME && is_among(axis_of(a, i)->name, "time")))
            return i;
    return -1;
}

const char *cg_time_units_of(const cg_variable *v, cg_time_units *units) {
    if (!v || v->type.form != CG_NUMBERS)
        return "it has no numeric coordinate";
    if (cg_find_attribute(&v->attributes, "month_lengths"))
        return "its calendar has month_lengths of its own";
    return cg_parse_time_units(cg_units_of(v), cg_attribute_text(&v->attributes, "calendar"), units);
}

static double number_for(const char *text, size_t length) {
    uint64_t hash = 0;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < length; i++)
        hash = cg_random_bits(hash, (unsigned char)text[i]);
    return (double)(hash >> 11);
}

bool cg_read_points(const cg_variable *v, int64_t start, int64_t count, double *points, cg_error *error) {
    cg_box box = v->whole;
    box.start[0] = start;
    box.count[0] = count;
    if (v->type.form == CG_NUMBERS && box.axes == 1)
        return cg_variable_reals(v, &box, points, error);
    const size_t width = (size_t)(cg_box_size(&box) / count * cg_value_size(v->type));
    char *stored = cg_calloc(error, count, width);
    const bool read = stored && cg_variable_read(v, &box, stored, error);
    for (int64_t i = 0; read && i < count; i++) {
        const void *value = stored + (size_t)i * width;
        const char *text = v->type.form == CG_STRINGS ? *(const char *const *)value : value;
        points[i] = !text ? 0 : number_for(text, v->type.form == CG_STRINGS ? strlen(text) : strnlen(text, width));
    }
    free(stored);
    return read;
}

double *cg_points_of(const cg_variable *v, cg_error *error) {
    double *points = cg_calloc(error, v->whole.count[0], sizeof *points);
    if (points && cg_read_points(v, 0, v->whole.count[0], points, error))
        return points;
    free(points);
    return NULL;
}

cg_text cg_point_text(const cg_variable *v, double point) {
    cg_time_units units;
    cg_instant instant;
    if (v->type.form != CG_NUMBERS)
        return (cg_text){"a label"};
    if (!cg_time_units_of(v, &units) && cg_instant_of(&units, point, &instant))
        return cg_instant_text(units.calendar, instant);
    cg_text out;
    for (int digits = 6; v->type.kind == CG_F32 && digits <= 9; digits++)
        if (cg_format(out.text, sizeof out.text, "%.*g", digits, point) && strtof(out.text, NULL) == (float)point)
            return out;
    return cg_real_text(point);
}

bool cg_axis_instants(const cgdist_array *a, int axis, cg_time_units *units, cg_instant **instants, cg_error *error) {
    const cg_variable *v = cg_coordinate_of(a, axis);
    const char *problem = cg_time_units_of(v, units);
    *instants = NULL;
    if (problem)
        return cg_fail(error, "%s of %s is no CF time axis: %s%s%s%s", cg_axis_text(a, axis).text, a->name, problem,
                       v && *cg_units_of(v) ? " ('" : "", v ? cg_units_of(v) : "", v && *cg_units_of(v) ? "')" : "");
    double *points = cg_points_of(v, error);
    cg_instant *all = points ? cg_calloc(error, v->whole.count[0], sizeof *all) : NULL;
    for (int64_t i = 0; all && cg_ok(error) && i < v->whole.count[0]; i++)
        if (!cg_instant_of(units, points[i], &all[i]))
            cg_fail(error, "%s of %s is %s at index %lld, which is no date; select the steps that have one", v->name,
                    a->name, cg_real_text(points[i]).text, (long long)i);
    free(points);
    if (cg_ok(error))
        *instants = all;
    else
        free(all);
    return cg_ok(error);
}

static void yield_coordinate(const cgdist_array *a, const cg_box *box, void *out) {
    const cg_variable *v = a->metadata->axis[0].coordinate;
    cg_error *error = &a->context->error;
    if (a->type == CGDIST_F64) {
        cg_variable_reals(v, box, out, error);
        return;
    }
    void *stored = cg_calloc(error, cg_box_size(box), (size_t)cg_value_size(v->type));
    cg_misfit misfit = CG_NO_MISFIT;
    if (stored && cg_variable_read(v, box, stored, error))
        cg_decode(&(cg_decoding){.kind = v->type.kind}, stored, cg_box_size(box), a->type, out, 0, &misfit);
    cg_no_misfit(misfit, a->name, box, a->type, error);
    free(stored);
}

static void read_coordinate(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_read_converted(a, yield_coordinate, a->type, box, type, out);
}

/* A mark for missing values matters unless it is NaN. */
static bool is_stored_plainly(const cg_variable *v) {
    for (int i = 0; i < v->attributes.count; i++) {
        const cg_attribute *a = &v->attributes.items[i];
        if (cg_is_among(a->name, "scale_factor add_offset _FillValue missing_value") && !(a->reals && isnan(*a->reals)))
            return false;
    }
    return true;
}

cgdist_array *cg_array_of_coordinate(const cgdist_array *a, int axis) {
    static const cg_source source = {.read = read_coordinate, .visit_files = cg_no_files};
    const cg_variable *v = cg_coordinate_of(a, axis);
    if (!v || v->type.form != CG_NUMBERS || v->axes != 1)
        return NULL;
    cg_axis_use uses[CGDIST_MAX_AXES];
    for (int i = 0; i < CGDIST_MAX_AXES; i++)
        uses[i] = (cg_axis_use){i == axis ? 0 : CG_AXIS_GONE};
    cg_metadata *m = cg_metadata_new(1, &a->context->error);
    cg_metadata_take(m, cg_array_metadata(a), uses);
    cg_set_text(m, "units", cg_attribute_text(&v->attributes, "units"));
    cg_set_text(m, "calendar", cg_attribute_text(&v->attributes, "calendar"));
    const cgdist_array prototype = {.source = &source,
                                    .context = a->context,
                                    .name = v->name,
                                    .units = cg_attribute_text(&v->attributes, "units"),
                                    .metadata = m,
                                    .whole = v->whole,
                                    .column_major = a->column_major,
                                    .reads_alone = true,
                                    .type = is_stored_plainly(v) ? cg_natural_type(&(cg_decoding){.kind = v->type.kind})
                                                                 : CGDIST_F64};
    cgdist_array *coordinate = cg_array_new(&prototype, sizeof prototype);
    cg_metadata_release(m);
    return coordinate;
}
