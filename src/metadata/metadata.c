#include "metadata/metadata.h"

#include <stdlib.h>

const cg_metadata cg_no_metadata = {0};

cg_metadata *cg_metadata_new(int axes, cg_error *error) {
    cg_metadata *m = cg_calloc(error, 1, sizeof *m);
    if (m)
        *m = (cg_metadata){.store = {error}, .references = 1, .axes = axes};
    return m;
}

/* The count is no part of the value. */
const cg_metadata *cg_metadata_retain(const cg_metadata *m) {
    if (m && m != &cg_no_metadata)
        ((cg_metadata *)m)->references++;
    return m;
}

static void release(void *metadata) {
    cg_metadata *m = metadata;
    if (!m || m == &cg_no_metadata || --m->references > 0)
        return;
    cg_store_release(&m->store);
    free(m);
}

void cg_metadata_release(const cg_metadata *m) {
    release((void *)m);
}

bool cg_metadata_borrow(cg_metadata *to, const cg_metadata *from) {
    assert(!to || to != from);
    return to && from && cg_store_keep(&to->store, (void *)cg_metadata_retain(from), release);
}

int cg_axis_named(const cg_metadata *m, const char *name) {
    for (int a = 0; m && a < m->axes; a++)
        if (m->axis[a].name && strcmp(m->axis[a].name, name) == 0)
            return a;
    return -1;
}

static int auxiliary_named(const cg_metadata *m, const char *name) {
    for (int i = 0; i < m->auxiliary_count; i++)
        if (strcmp(m->auxiliary[i]->name, name) == 0)
            return i;
    return -1;
}

const cg_variable *cg_coordinate_named(const cg_metadata *m, const char *name) {
    if (!m)
        return NULL;
    const int axis = cg_axis_named(m, name), other = auxiliary_named(m, name);
    return axis >= 0 && m->axis[axis].coordinate ? m->axis[axis].coordinate : other >= 0 ? m->auxiliary[other] : NULL;
}

void cg_set_axis(cg_metadata *m, int axis, const char *name, const cg_variable *coordinate, bool unlimited) {
    if (!m)
        return;
    assert(axis >= 0 && axis < m->axes && (!coordinate || coordinate->along[0] == axis));
    name = name ? cg_store_print(&m->store, "%s", name) : coordinate ? coordinate->name : NULL;
    m->axis[axis] = (cg_axis){name, unlimited, coordinate};
}

void cg_set_auxiliary(cg_metadata *m, const cg_variable *v) {
    if (!m || !v)
        return;
    const int old = auxiliary_named(m, v->name);
    const cg_variable **list = (const cg_variable **)cg_store_grow(&m->store, (void *)m->auxiliary, m->auxiliary_count,
                                                                   &m->auxiliary_capacity, sizeof(cg_variable *));
    if (!list)
        return;
    m->auxiliary = list;
    list[old >= 0 ? old : m->auxiliary_count++] = v;
}

void cg_set_text(cg_metadata *m, const char *name, const char *text) {
    if (m)
        cg_set_attribute(&m->store, &m->attributes, (cg_attribute){name, text});
}

static void take_auxiliary(cg_metadata *to, const cg_variable *v, const cg_axis_use *uses) {
    if (v && !cg_coordinate_named(to, v->name) && (cg_axis_named(to, v->name) < 0 || v->axes > 1))
        cg_set_auxiliary(to, cg_variable_cut(&to->store, v, uses));
}

static void take_axis(cg_metadata *to, const cg_axis *from, cg_axis *axis, const cg_axis_use *uses) {
    if (!from->name || (axis->name && (axis->coordinate || strcmp(axis->name, from->name) != 0)))
        return;
    axis->unlimited |= from->unlimited;
    axis->name = from->name;
    axis->coordinate = from->coordinate ? cg_variable_cut(&to->store, from->coordinate, uses) : NULL;
}

static void take_mappings(cg_metadata *to, const cg_metadata *from, const cg_axis_use *uses) {
    for (int i = 0; i < from->mapping_count; i++) {
        cg_mapping mapping = from->mapping[i];
        bool applies = mapping.axes == 0;
        mapping.axes = 0;
        for (int a = 0; a < from->axes; a++)
            if (from->mapping[i].axes >> a & 1) {
                applies |= uses[a].to != CG_AXIS_GONE;
                mapping.axes |= uses[a].to >= 0 ? UINT64_C(1) << uses[a].to : 0;
            }
        if (applies)
            to->mapping[to->mapping_count++] = mapping;
    }
}

void cg_metadata_take(cg_metadata *to, const cg_metadata *from, const cg_axis_use *uses) {
    if (!cg_metadata_borrow(to, from))
        return;
    cg_axis_use same[CGDIST_MAX_AXES];
    for (int a = 0; a < CGDIST_MAX_AXES; a++)
        same[a] = (cg_axis_use){a < to->axes ? a : CG_AXIS_FIXED};
    uses = uses ? uses : same;
    bool is_cut = false;
    for (int a = 0; a < from->axes; a++) {
        assert(uses[a].to < to->axes);
        is_cut |= uses[a].to == CG_AXIS_FIXED || uses[a].count;
        if (uses[a].to >= 0)
            take_axis(to, &from->axis[a], &to->axis[uses[a].to], uses);
    }
    for (int a = 0; a < from->axes; a++)
        if (uses[a].to == CG_AXIS_FIXED)
            take_auxiliary(to, from->axis[a].coordinate, uses);
    for (int i = 0; i < from->auxiliary_count; i++)
        take_auxiliary(to, from->auxiliary[i], uses);
    if (to->mapping_count == 0)
        take_mappings(to, from, uses);
    if (to->globals.count == 0)
        to->globals = cg_attributes_without(&to->store, &from->globals, is_cut ? "geospatial_* time_coverage_*" : "");
}

size_t cg_date_unit_length(const char *units) {
    const char *since = units ? strcasestr(units, " since ") : NULL;
    return since ? (size_t)(since - units) : 0;
}

void cg_metadata_inherit(cg_metadata *to, const cg_metadata *from, cg_likeness likeness) {
    if (!cg_metadata_borrow(to, from))
        return;
    const char *units = cg_attribute_text(&from->attributes, "units");
    const int duration = likeness == CG_SAME_INTERVAL ? (int)cg_date_unit_length(units) : 0;
    const char *kept = likeness == CG_SAME_CELLS ? "cell_methods"
                       : duration                ? "cell_methods units"
                                                 : "cell_methods units calendar month_lengths leap_year leap_month";
    to->attributes = (cg_attributes){0};
    for (int i = 0; i < from->attributes.count; i++) {
        const cg_attribute *a = &from->attributes.items[i];
        if (likeness == CG_SAME_VALUES ||
            (likeness == CG_SAME_QUANTITY ? !cg_is_among(a->name, "flag_*") : cg_is_among(a->name, kept)))
            cg_append_attribute(&to->store, &to->attributes, a);
    }
    if (duration)
        cg_set_text(to, "units", cg_store_print(&to->store, "%.*s", duration, units));
}

void cg_add_cell_method(cg_metadata *to, const cg_metadata *from, uint64_t axes, const char *method) {
    if (!to || !from)
        return;
    const char *text = cg_attribute_text(&to->attributes, "cell_methods");
    bool named = false;
    for (int a = 0; a < from->axes; a++)
        if (axes >> a & 1 && from->axis[a].name) {
            text =
                cg_store_print(&to->store, "%s%s%s:", text ? text : "", text && *text ? " " : "", from->axis[a].name);
            named = true;
        }
    if (named && text)
        cg_set_text(to, "cell_methods", cg_store_print(&to->store, "%s %s", text, method));
}
