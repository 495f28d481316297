#include "io/read/companions.h"
#include "io/read/deferred.h"
#include "io/read/format.h"

#define MOST_HELD_BYTES CG_MIB

/* Attributes that tell how values were stored or found, or that name other objects of the file. */
#define NAMING "bounds climatology coordinates grid_mapping cell_measures ancillary_variables formula_terms "
#define STORAGE                                                                                                   \
    "_* missing_value scale_factor add_offset valid_range valid_min valid_max actual_range unpacked_valid_range " \
    "least_significant_digit MATLAB_* julia_type cgdist_* iterations residual flux_error converged stop_reason "  \
    "signal axes target VERSION TITLE FLAVOR EXTDIM IMAGE_* "
#define OF_THE_FILE                                                                                                   \
    "_* coordinates external_variables default NX_class NeXus_version HDF5_Version h5py_version file_name file_time " \
    "file_update_time PYTABLES_FORMAT_VERSION VERSION TITLE FILTERS"

typedef struct {
    const cg_dataset *dataset;
    cg_metadata *metadata;
    cg_store *store;
    cg_stored array;
} gatherer;

/* CF's rule: a path is followed, and a bare name is looked for in the referrer's group and then in those above it. */
static bool look_up(const gatherer *g, const cg_stored *referrer, const char *name, cg_stored *found) {
    char path[PATH_MAX];
    size_t length = *name == '/' ? 0 : (size_t)(cg_base_name(referrer->path) - referrer->path);
    const bool bare = !strchr(name, '/');
    for (;; name += bare ? 0 : 3) {
        const bool climbs = strncmp(name, "../", 3) == 0;
        if (!climbs && cg_format(path, sizeof path, "%.*s%s", (int)length, referrer->path, name) &&
            g->dataset->format->variable(g->dataset, path, g->store, found))
            return true;
        if (length <= 1 || (!bare && !climbs))
            return false;
        for (length--; referrer->path[length - 1] != '/';)
            length--;
    }
}

/* Where an axis has no dimension, as in plain HDF5, its place and then its length must tell. */
static int array_axis(const gatherer *g, const cg_stored *s, int axis, uint64_t taken) {
    const cg_variable *array = &g->array.variable;
    const char *path = s->dimension[axis].path;
    const int from_the_end = array->axes - s->variable.axes + axis;
    int found = CG_OWN_AXIS, count = 0;
    for (int a = 0; a < array->axes; a++) {
        const char *other = g->array.dimension[a].path;
        if (taken >> a & 1 || array->whole.count[a] != s->variable.whole.count[axis])
            continue;
        if (path && other ? strcmp(path, other) == 0 : s->variable.axes > 1 && a == from_the_end)
            return a;
        if (!path || !other) {
            found = a;
            count++;
        }
    }
    return count == 1 ? found : CG_OWN_AXIS;
}

static cg_variable *with_values(const gatherer *g, cg_stored *s) {
    cg_variable *v = &s->variable;
    const int64_t size = cg_value_size(v->type), count = cg_box_size(&v->whole);
    for (int a = 0; a < v->axes; a++)
        v->own_name[a] = s->dimension[a].name;
    if (v->type.form == CG_NUMBERS && count * size > MOST_HELD_BYTES) {
        cg_defer_values(g->store, v, s->file, s->path);
    } else {
        void *values = cg_store_calloc(g->store, count, (size_t)size);
        if (values)
            g->dataset->format->values(g->dataset, s, g->store, values);
        v->values = values;
    }
    v->attributes = cg_attributes_without(g->store, &v->attributes, NAMING);
    return cg_ok(g->store->error) ? cg_variable_like(g->store, v) : NULL;
}

static const cg_variable *bounds_of(const gatherer *g, const cg_stored *s, const char *attribute) {
    const cg_variable *v = &s->variable;
    const char *name = cg_attribute_text(&v->attributes, attribute);
    cg_stored bounds;
    if (!name || !look_up(g, s, name, &bounds) || !bounds.plain || bounds.variable.axes != v->axes + 1)
        return NULL;
    for (int a = 0; a < v->axes; a++) {
        if (bounds.variable.whole.count[a] != v->whole.count[a])
            return NULL;
        bounds.variable.along[a] = v->along[a];
    }
    bounds.variable.along[v->axes] = CG_OWN_AXIS;
    return with_values(g, &bounds);
}

/* `first` is the axis of which it is the coordinate, or CG_OWN_AXIS. Gives NULL if it does not fit the array. */
static const cg_variable *coordinate_of(const gatherer *g, cg_stored *s, int first) {
    cg_variable *v = &s->variable;
    uint64_t taken = 0;
    if (!s->plain || (first >= 0 && (v->axes == 0 || v->whole.count[0] != g->array.variable.whole.count[first])))
        return NULL;
    for (int a = 0; a < v->axes; a++) {
        const bool letters = v->type.form == CG_CHARACTERS && v->type.width == 1 && a == v->axes - 1;
        v->along[a] = first < 0 ? array_axis(g, s, a, taken) : a == 0 ? first : CG_OWN_AXIS;
        if (v->along[a] != CG_OWN_AXIS)
            taken |= UINT64_C(1) << v->along[a];
        else if (!letters && (first >= 0 || v->whole.count[a] > 1))
            return NULL;
    }
    v->bounds = bounds_of(g, s, "climatology");
    v->climatology = v->bounds;
    if (!v->bounds)
        v->bounds = bounds_of(g, s, "bounds");
    return with_values(g, s);
}

static void gather_axis(const gatherer *g, int axis) {
    const cg_stored_dimension *dimension = &g->array.dimension[axis];
    cg_stored s;
    const bool found =
        dimension->has_variable && g->dataset->format->variable(g->dataset, dimension->path, g->store, &s);
    cg_set_axis(g->metadata, axis, dimension->name, found ? coordinate_of(g, &s, axis) : NULL, dimension->unlimited);
}

static char *words_of(const gatherer *g, const char *attribute) {
    const char *text = cg_attribute_text(&g->array.variable.attributes, attribute);
    return cg_store_print(g->store, "%s", text ? text : "");
}

/* rioxarray lists the grid mapping among the coordinates too. */
static bool is_gathered(const cg_metadata *m, const char *name) {
    bool found = cg_coordinate_named(m, name);
    for (int i = 0; i < m->mapping_count; i++)
        found |= strcmp(m->mapping[i].variable->name, name) == 0;
    return found;
}

static void gather_auxiliaries(const gatherer *g) {
    char *rest = words_of(g, "coordinates");
    for (const char *name; rest && (name = strtok_r(rest, " \t\n,", &rest));) {
        cg_stored s;
        if (!is_gathered(g->metadata, cg_base_name(name)) && look_up(g, &g->array, name, &s))
            cg_set_auxiliary(g->metadata, coordinate_of(g, &s, CG_OWN_AXIS));
    }
}

/* Those that their coordinates mark so, or else the last two, where CF advises that they be. */
static uint64_t horizontal_axes(const cg_metadata *m) {
    uint64_t axes = 0;
    for (int a = 0; a < m->axes; a++) {
        const cg_variable *v = m->axis[a].coordinate;
        const char *axis = v ? cg_attribute_text(&v->attributes, "axis") : NULL;
        const char *name = v ? cg_attribute_text(&v->attributes, "standard_name") : NULL;
        if ((axis && cg_is_among(axis, "X Y")) ||
            (name && cg_is_among(name, "projection_* grid_l* latitude longitude")))
            axes |= UINT64_C(1) << a;
    }
    return axes ? axes : (m->axes > 1 ? UINT64_C(3) << (m->axes - 2) : (uint64_t)m->axes);
}

/* Only the attributes of a mapping count, so it becomes a scalar whatever it held. */
static cg_mapping *add_mapping(const gatherer *g, const char *name) {
    cg_metadata *m = g->metadata;
    cg_stored s;
    if (m->mapping_count == CG_MOST_MAPPINGS || !look_up(g, &g->array, name, &s))
        return NULL;
    cg_variable *v = cg_new_coordinate(g->store, s.variable.name, CG_OWN_AXIS, 1, CG_I32, &(int32_t){0});
    if (!v)
        return NULL;
    v->attributes = cg_attributes_without(g->store, &s.variable.attributes, NAMING "_FillValue missing_value");
    m->mapping[m->mapping_count] = (cg_mapping){v, horizontal_axes(m)};
    return &m->mapping[m->mapping_count++];
}

/* Either one name, or as in "crs: x y wgs84: lat lon". */
static void gather_mappings(const gatherer *g) {
    char *rest = words_of(g, "grid_mapping");
    const bool listed = rest && strchr(rest, ':');
    cg_mapping *mapping = NULL;
    for (char *word, *colon; rest && (word = strtok_r(rest, " \t\n", &rest));) {
        if ((colon = strchr(word, ':')))
            *colon = '\0';
        if (colon || !listed)
            mapping = add_mapping(g, word);
        else if (mapping)
            mapping->coordinates =
                mapping->coordinates ? cg_store_print(g->store, "%s %s", mapping->coordinates, word) : word;
    }
}

static void gather_attributes(const gatherer *g) {
    cg_metadata *m = g->metadata;
    m->attributes = cg_attributes_without(g->store, &g->array.variable.attributes, NAMING STORAGE);
    cg_set_text(m, "units", g->dataset->units);
    const cg_attributes globals = g->dataset->format->globals(g->dataset, g->store);
    m->globals = cg_attributes_without(g->store, &globals, OF_THE_FILE);
    const char *conventions = cg_attribute_text(&m->globals, "Conventions");
    if (conventions && strncmp(conventions, "ODIM", 4) == 0) /* a layout, which no output has */
        cg_set_attribute(g->store, &m->globals, (cg_attribute){"Conventions"});
}

const cg_metadata *cg_read_metadata(const cg_dataset *d, cg_error *error) {
    cg_metadata *m = d->format->variable ? cg_metadata_new(d->scalar ? 0 : d->whole.axes, error) : NULL;
    if (!m)
        return &cg_no_metadata;
    gatherer g = {d, m, &m->store};
    if (d->format->variable(d, NULL, g.store, &g.array)) {
        for (int a = 0; a < m->axes; a++)
            gather_axis(&g, a);
        gather_mappings(&g);
        gather_auxiliaries(&g);
        gather_attributes(&g);
    }
    m->store.error = NULL;
    return m;
}
