#include "array/tracks.h"
#include "array/axes.h"
#include "array/view.h"

#include <stdlib.h>

/* The values of one variable so far. They keep their stored kind for as long as it holds them exactly. */
typedef struct {
    cg_kind kind;
    void *values;
    int64_t count, capacity;
    bool lost; /* a member lacks it */
} list;

/* A coordinate that runs along the joined axis, or a scalar one, which may differ among the members. */
typedef struct cg_track {
    const cg_variable *model;
    list points, bounds;
    bool varies;
} track;

static bool is_packed(const cg_variable *v) {
    return cg_find_attribute(&v->attributes, "scale_factor") || cg_find_attribute(&v->attributes, "add_offset");
}

static bool holds(cg_kind kind, long double value) {
    if (!cg_kind_is_integer(kind))
        return kind == CG_F64 || isnan(value) || (float)value == value;
    const int bits = 8 * (int)cg_kind_size(kind) - !cg_kind_is_unsigned(kind);
    return value == floorl(value) && value < ldexpl(1, bits) &&
           value >= (cg_kind_is_unsigned(kind) ? 0 : -ldexpl(1, bits));
}

static void append(list *l, long double value, cg_error *error) {
    if (l->count == l->capacity) {
        void *more = realloc(l->values, (size_t)(2 * l->count + 16) * sizeof(double));
        if (!more) {
            cg_fail(error, "out of host memory");
            return;
        }
        l->values = more;
        l->capacity = 2 * l->count + 16;
    }
    if (!holds(l->kind, value)) {
        for (int64_t i = l->count - 1; i >= 0; i--)
            cg_set_value(CG_F64, l->values, i, cg_value_at(l->kind, l->values, i));
        l->kind = CG_F64;
    }
    cg_set_value(l->kind, l->values, l->count++, value);
}

static bool is_like(const cg_variable *model, const cg_variable *v) {
    bool like = model && v && v->type.form == CG_NUMBERS && v->axes == model->axes;
    for (int a = 0; like && a < v->axes; a++)
        like = v->along[a] == model->along[a] && (a == 0 || v->whole.count[a] == model->whole.count[a]);
    return like;
}

/* `units` are the member's and the model's, or NULL where the values stay as they are. */
static void append_all(list *l, const cg_variable *model, const cg_variable *v, const cg_time_units *units,
                       cg_error *error) {
    if ((l->lost |= !is_like(model, v)))
        return;
    const int64_t count = cg_box_size(&v->whole);
    double *reals = cg_calloc(error, 2 * count, sizeof *reals), *stored = reals ? reals + count : NULL;
    if (reals && cg_variable_reals(v, &v->whole, reals, error) && cg_variable_read(v, &v->whole, stored, error))
        for (int64_t i = 0; i < count; i++) { /* a double would round the nanoseconds of an i64 */
            const long double value = is_packed(v) || isnan(reals[i]) ? reals[i] : cg_value_at(v->type.kind, stored, i);
            append(l, units ? cg_rebase_time(&units[0], &units[1], value) : value, error);
        }
    free(reals);
}

static void start_track(cg_tracks *t, const cg_variable *v) {
    bool runs_along = v && !t->how->stacked && v->along[0] == t->how->axis;
    for (int a = 1; runs_along && a < v->axes; a++)
        runs_along = v->along[a] == CG_OWN_AXIS;
    if (v && (v->axes == 0 || runs_along))
        t->tracks[t->count++] = (track){v, {v->type.kind}, {v->bounds ? v->bounds->type.kind : CG_F64}};
}

static void extend(track *t, const cg_variable *v, cg_error *error) {
    if (t->model->type.form != CG_NUMBERS) { /* text is not gathered */
        t->points.lost = true;
        double labels[2];
        t->varies |= !v || !cg_read_points(t->model, 0, 1, labels, error) ||
                     !cg_read_points(v, 0, 1, labels + 1, error) || labels[0] != labels[1];
        return;
    }
    cg_time_units units[2];
    const bool same = v && strcmp(cg_units_of(v), cg_units_of(t->model)) == 0;
    const bool rebased = !same && !cg_time_units_of(v, &units[0]) && !cg_time_units_of(t->model, &units[1]) &&
                         units[0].calendar == units[1].calendar;
    t->points.lost |= !same && !rebased;
    append_all(&t->points, t->model, v, rebased ? units : NULL, error);
    append_all(&t->bounds, t->model->bounds, v ? v->bounds : NULL, rebased ? units : NULL, error);
    const list *l = &t->points;
    t->varies |=
        l->lost || !cg_ok(error) || cg_value_at(l->kind, l->values, 0) != cg_value_at(l->kind, l->values, l->count - 1);
}

cg_extent_along cg_tracks_add(cg_tracks *t, const cgdist_array *member) {
    cg_error *error = &member->context->error;
    const cg_metadata *model = cg_array_metadata(t->model), *own = cg_array_metadata(member);
    const cg_variable *joined = t->how->stacked ? NULL : model->axis[t->how->axis].coordinate;
    if (!t->tracks && (t->tracks = cg_calloc(error, model->auxiliary_count + 1, sizeof *t->tracks))) {
        start_track(t, joined);
        for (int i = 0; i < model->auxiliary_count; i++)
            start_track(t, model->auxiliary[i]);
    }
    cg_extent_along extent = {NAN, NAN, NAN, NAN};
    for (track *k = t->tracks; k && k < t->tracks + t->count; k++) {
        const int64_t before = k->points.count;
        assert(k->model);
        extend(k, k->model == joined ? own->axis[t->how->axis].coordinate : cg_coordinate_named(own, k->model->name),
               error);
        for (int64_t i = before; k->model == joined && i < k->points.count; i++) {
            const double x = (double)cg_value_at(k->points.kind, k->points.values, i);
            extent = (cg_extent_along){i == before ? x : extent.first, x, fmin(extent.least, x), fmax(extent.most, x)};
        }
    }
    t->length += t->how->stacked ? 1 : member->whole.count[t->how->axis];
    return extent;
}

/* A scalar of the members gets a first axis, which is the stack's. */
static cg_variable *gathered(const cg_tracks *t, cg_store *store, const cg_variable *model, const list *l,
                             bool scalar) {
    if (l->lost)
        return NULL;
    cg_variable v = *model;
    for (int a = scalar ? v.axes : 0; a > 0; a--) {
        v.along[a] = model->along[a - 1];
        v.own_name[a] = model->own_name[a - 1];
        v.whole.count[a] = model->whole.count[a - 1];
    }
    v.whole.axes = v.axes += scalar;
    v.along[0] = t->how->axis;
    return cg_variable_with(store, &v, t->length, l->kind, l->values);
}

static void forget_auxiliary(cg_metadata *m, const char *name) {
    int kept = 0;
    for (int i = 0; i < m->auxiliary_count; i++)
        if (strcmp(m->auxiliary[i]->name, name) != 0)
            m->auxiliary[kept++] = m->auxiliary[i];
    m->auxiliary_count = kept;
}

cg_metadata *cg_tracks_metadata(const cg_tracks *t) {
    const cg_joining *how = t->how;
    const cg_axis *joined = how->stacked ? &(cg_axis){how->axis_name} : &cg_array_metadata(t->model)->axis[how->axis];
    cg_view view = cg_whole_view(t->model);
    for (int a = 0; a < view.axes; a++)
        view.uses[a].to = how->stacked ? a + 1 : a == how->axis ? CG_AXIS_GONE : a;
    view.axes += how->stacked;
    cg_metadata *m = cg_view_metadata(t->model, &view);
    if (!m)
        return NULL;
    m->globals = cg_attributes_without(&m->store, &m->globals, how->stacked ? "" : "time_coverage_*");
    cg_set_axis(m, how->axis, joined->name, NULL, joined->unlimited);
    for (const track *k = t->tracks; k < t->tracks + t->count; k++) {
        const bool scalar = k->model->axes == 0;
        if (scalar && !k->varies)
            continue;
        forget_auxiliary(m, k->model->name);
        cg_variable *v = scalar && !how->stacked ? NULL : gathered(t, &m->store, k->model, &k->points, scalar);
        if (!v)
            continue;
        v->bounds = gathered(t, &m->store, k->model->bounds, &k->bounds, scalar);
        v->climatology = v->bounds && k->model->climatology;
        if (k->model == joined->coordinate || (joined->name && strcmp(joined->name, v->name) == 0))
            cg_set_axis(m, how->axis, NULL, v, joined->unlimited);
        else
            cg_set_auxiliary(m, v);
    }
    if (how->stacked && how->axis_name)
        forget_auxiliary(m, how->axis_name);
    return m;
}

void cg_tracks_free(cg_tracks *t) {
    for (int i = 0; i < t->count; i++) {
        free(t->tracks[i].points.values);
        free(t->tracks[i].bounds.values);
    }
    free(t->tracks);
    *t = (cg_tracks){t->how, t->model};
}
