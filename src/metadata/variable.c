#include "metadata/variable.h"

#include <stdlib.h>

#define MOST_COVERED CG_MIB /* elements that are read to pick some of them */

bool cg_variable_read(const cg_variable *v, const cg_box *box, void *out, cg_error *error) {
    if (!cg_ok(error) || cg_box_size(box) == 0)
        return cg_ok(error);
    if (!v->values)
        return v->read(v, box, out, error);
    cg_box_copy(box, out, box, v->values, &v->whole, cg_value_size(v->type));
    return true;
}

static long double number_or(const cg_variable *v, const char *name, long double otherwise) {
    const cg_attribute *a = cg_find_attribute(&v->attributes, name);
    return a && (a->integers || a->reals) ? cg_attribute_number(a, 0) : otherwise;
}

bool cg_variable_reals(const cg_variable *v, const cg_box *box, double *out, cg_error *error) {
    const int64_t count = cg_box_size(box);
    const long double fill = number_or(v, "_FillValue", NAN), missing = number_or(v, "missing_value", NAN);
    const double scale = (double)number_or(v, "scale_factor", 1), offset = (double)number_or(v, "add_offset", -0.0);
    void *stored = cg_calloc(error, cg_max(count, 1), (size_t)cg_value_size(v->type));
    const bool read = stored && cg_variable_read(v, box, stored, error);
    for (int64_t i = 0; read && i < count; i++) {
        const long double x = v->type.form == CG_NUMBERS ? cg_value_at(v->type.kind, stored, i) : NAN;
        const bool no_time = v->type.kind == CG_I64 && x == (long double)INT64_MIN; /* NumPy's NaT */
        out[i] = x == fill || x == missing || no_time ? NAN : (double)x * scale + offset;
    }
    free(stored);
    return read;
}

static cg_variable *holding(cg_store *store, cg_variable *v, cg_kind kind, const void *values) {
    if (!v)
        return NULL;
    v->type = cg_numbers_of_kind(kind);
    v->values = cg_store_copy(store, values, (size_t)(cg_box_size(&v->whole) * cg_kind_size(kind)));
    v->read = NULL;
    v->state = NULL;
    return v->values && v->name ? v : NULL;
}

cg_variable *cg_new_coordinate(cg_store *store, const char *name, int axis, int64_t length, cg_kind kind,
                               const void *values) {
    const int axes = axis != CG_OWN_AXIS;
    const cg_variable v = {
        .name = cg_store_print(store, "%s", name), .axes = axes, .whole = cg_box_of(axes, &length), .along = {axis}};
    return holding(store, cg_store_copy(store, &v, sizeof v), kind, values);
}

void cg_set_bounds(cg_store *store, cg_variable *coordinate, cg_kind kind, const void *pairs) {
    cg_variable *bounds = cg_variable_like(store, coordinate);
    if (!bounds)
        return;
    bounds->name = cg_store_print(store, "%s_bnds", coordinate->name);
    bounds->label = NULL;
    bounds->attributes = (cg_attributes){0};
    bounds->bounds = NULL;
    bounds->along[bounds->axes] = CG_OWN_AXIS;
    bounds->own_name[bounds->axes] = "bnds";
    bounds->whole.count[bounds->axes++] = 2;
    bounds->whole.axes = bounds->axes;
    coordinate->bounds = holding(store, bounds, kind, pairs);
}

cg_variable *cg_variable_like(cg_store *store, const cg_variable *original) {
    cg_variable *v = cg_store_copy(store, original, sizeof *original);
    if (v)
        v->attributes = cg_attributes_without(store, &original->attributes, "");
    return v;
}

cg_variable *cg_variable_with(cg_store *store, const cg_variable *original, int64_t length, cg_kind kind,
                              const void *values) {
    cg_variable *v = cg_variable_like(store, original);
    if (!v)
        return NULL;
    v->whole.count[0] = length;
    v->bounds = NULL;
    v->climatology = false;
    v->attributes = cg_attributes_without(
        store, &v->attributes, "_FillValue _Unsigned missing_value scale_factor add_offset valid_* actual_range");
    return holding(store, v, kind, values);
}

/* For each axis of the original. The axes that are fixed are missing from the cut variable. */
typedef struct {
    const cg_variable *original;
    cg_axis_use uses[CGDIST_MAX_AXES];
} cut;

static int64_t old_index(const cut *c, int axis, int64_t i) {
    const int64_t length = c->original->whole.count[axis];
    const cg_axis_use *use = &c->uses[axis];
    return use->indices ? use->indices[i] : ((use->start + i * use->step) % length + length) % length;
}

/* The part of the original that holds `part`, which has the original's axes and the new indices. */
static cg_box cover_of(const cut *c, const cg_box *part) {
    cg_box cover = *part;
    for (int a = 0; a < part->axes; a++) {
        const int64_t first = old_index(c, a, part->start[a]), last = first + (part->count[a] - 1) * c->uses[a].step;
        const bool wraps =
            (c->uses[a].indices && part->count[a] > 1) || last < 0 || last >= c->original->whole.count[a];
        cover.start[a] = wraps ? 0 : cg_min(first, last);
        cover.count[a] = wraps ? c->original->whole.count[a] : llabs(last - first) + 1;
    }
    return cover;
}

static bool pick(const cut *c, const cg_box *part, char *out, const cg_box *frame, cg_error *error) {
    const cg_variable *from = c->original;
    const cg_box cover = from->values ? from->whole : cover_of(c, part);
    if (!from->values && cg_box_size(&cover) > MOST_COVERED) {
        cg_box low = *part, high = *part;
        const int a = cg_split_axis(part);
        low.count[a] /= 2;
        high.start[a] += low.count[a];
        high.count[a] -= low.count[a];
        return pick(c, &low, out, frame, error) && pick(c, &high, out, frame, error);
    }
    const int64_t size = cg_value_size(from->type);
    char *buffer = from->values ? NULL : cg_calloc(error, cg_box_size(&cover), (size_t)size);
    const char *values = buffer && cg_variable_read(from, &cover, buffer, error) ? buffer : from->values;
    for (int64_t i = 0, count = cg_box_size(part); values && i < count; i++) {
        int64_t index[CGDIST_MAX_AXES];
        cg_box_index(part, i, index);
        char *to = out + cg_box_offset(frame, index) * size;
        for (int a = 0; a < part->axes; a++)
            index[a] = old_index(c, a, index[a]);
        memcpy(to, values + cg_box_offset(&cover, index) * size, (size_t)size);
    }
    free(buffer);
    return values;
}

static bool read_cut(const cg_variable *v, const cg_box *box, void *out, cg_error *error) {
    const cut *c = v->state;
    cg_box part = c->original->whole;
    for (int a = 0, kept = 0; a < part.axes; a++) {
        const bool fixed = c->uses[a].to == CG_AXIS_FIXED;
        part.start[a] = fixed ? 0 : box->start[kept];
        part.count[a] = fixed ? 1 : box->count[kept++];
    }
    return pick(c, &part, out, &part, error);
}

/* CF wants the two bounds of a cell in the order in which its coordinate runs, so they turn with it. */
static cg_axis_use use_of(const cg_variable *v, int axis, const cg_axis_use *uses, bool is_bounds) {
    const int64_t length = v->whole.count[axis];
    if (v->along[axis] == CG_OWN_AXIS) {
        const bool turns = is_bounds && axis == 1 && length == 2 && v->along[0] != CG_OWN_AXIS &&
                           uses[v->along[0]].to >= 0 && uses[v->along[0]].step < 0;
        return (cg_axis_use){0, turns, turns ? -1 : 1, length};
    }
    const cg_axis_use use = uses[v->along[axis]];
    return use.to == CG_AXIS_FIXED ? (cg_axis_use){use.to, use.start, 1, 1}
           : use.count             ? use
                                   : (cg_axis_use){use.to, 0, 1, length};
}

static cg_variable *cut_one(cg_store *store, const cg_variable *original, const cg_axis_use *uses, bool is_bounds) {
    cut c = {original};
    cg_variable v = *original;
    int64_t lengths[CGDIST_MAX_AXES] = {0};
    bool changed = false;
    v.axes = 0;
    for (int a = 0; a < original->axes; a++) {
        const cg_axis_use use = c.uses[a] = use_of(original, a, uses, is_bounds);
        if (use.to == CG_AXIS_GONE)
            return NULL;
        c.uses[a].indices = cg_store_copy(store, use.indices, (size_t)use.count * sizeof *use.indices);
        changed |=
            use.indices || use.to < 0 || use.start != 0 || use.step != 1 || use.count != original->whole.count[a];
        if (use.to == CG_AXIS_FIXED)
            continue;
        v.along[v.axes] = original->along[a] == CG_OWN_AXIS ? CG_OWN_AXIS : use.to;
        v.own_name[v.axes] = original->own_name[a];
        lengths[v.axes++] = use.count;
    }
    v.whole = cg_box_of(v.axes, lengths);
    if (changed) {
        v.attributes = cg_attributes_without(store, &v.attributes, "actual_range");
        v.read = read_cut;
        v.state = cg_store_copy(store, &c, sizeof c);
        void *held = v.values ? cg_store_calloc(store, cg_box_size(&v.whole), (size_t)cg_value_size(v.type)) : NULL;
        if (!cg_ok(store->error) || (held && !read_cut(&v, &v.whole, held, store->error)))
            return NULL;
        v.values = held;
    }
    return cg_variable_like(store, &v);
}

cg_variable *cg_variable_cut(cg_store *store, const cg_variable *original, const cg_axis_use *uses) {
    cg_variable *v = cut_one(store, original, uses, false);
    if (v && v->bounds)
        v->bounds = cut_one(store, v->bounds, uses, true);
    return v;
}

static bool same_values(const cg_variable *a, const cg_variable *b) {
    if (a->values && b->values)
        return memcmp(a->values, b->values, (size_t)(cg_box_size(&a->whole) * cg_value_size(a->type))) == 0;
    if (a->values || b->values || a->read != b->read)
        return false;
    if (a->read != read_cut)
        return a->state == b->state;
    const cut *first = a->state, *second = b->state;
    for (int i = 0; i < first->original->axes; i++)
        if (first->uses[i].start != second->uses[i].start || first->uses[i].step != second->uses[i].step ||
            first->uses[i].count != second->uses[i].count || first->uses[i].indices != second->uses[i].indices)
            return false;
    return cg_same_variable(first->original, second->original);
}

bool cg_same_variable(const cg_variable *a, const cg_variable *b) {
    if (!a || !b)
        return a == b;
    const char *units = cg_attribute_text(&a->attributes, "units"), *other = cg_attribute_text(&b->attributes, "units");
    return strcmp(a->name, b->name) == 0 && strcmp(units ? units : "", other ? other : "") == 0 &&
           a->type.form == b->type.form && a->type.kind == b->type.kind && a->type.width == b->type.width &&
           a->axes == b->axes && cg_box_same_shape(&a->whole, &b->whole) && same_values(a, b);
}
