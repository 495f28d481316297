#include "io/write/contents.h"
#include "io/names.h"

#include <stdlib.h>

/* The listing of one dataset's companions. */
typedef struct {
    cg_contents *contents;
    int dataset;
    const char *path;
    int group_length;
} lister;

static bool in_group(const lister *l, const char *path) {
    return cg_base_name(path) - path == l->group_length && strncmp(path, l->path, (size_t)l->group_length) == 0;
}

/* It is taken too where it is a group on the way to a dataset. */
static bool is_taken(const cg_contents *c, const char *path) {
    const size_t length = strlen(path);
    for (int i = 0; i < c->variable_count; i++)
        if (strncmp(c->variables[i].path, path, length) == 0 && strchr("/", c->variables[i].path[length]))
            return true;
    for (int i = 0; i < c->dimension_count; i++)
        if (strcmp(c->dimensions[i].path, path) == 0)
            return true;
    return false;
}

static const char *free_path(const lister *l, const char *name, int suffix) {
    cg_store *store = &l->contents->store;
    char *path = cg_store_print(store, "%.*s%s", l->group_length, l->path, name);
    for (char *slash; path && (slash = strchr(path + l->group_length, '/'));)
        *slash = '_';
    while (path && is_taken(l->contents, path))
        path = cg_store_print(store, "%s_%d", path, suffix);
    return path;
}

static bool is_used(const cg_output_variable *user, int dimension) {
    for (int a = 0; a < user->axes; a++)
        if (user->dimension[a] == dimension)
            return true;
    return false;
}

/* Two axes of one variable never share a dimension, as xarray could not tell them apart. Gives -1 on failure. */
static int dimension_for(const lister *l, const cg_output_variable *user, cg_output_dimension wanted) {
    cg_contents *c = l->contents;
    for (int i = 0; i < c->dimension_count; i++) {
        const cg_output_dimension *d = &c->dimensions[i];
        if (in_group(l, d->path) && d->length == wanted.length && !is_used(user, i) &&
            (d->given && wanted.given ? strcmp(d->given, wanted.given) == 0
                                      : d->given == wanted.given && d->axis == wanted.axis) &&
            cg_same_variable(d->coordinate, wanted.coordinate))
            return i;
    }
    const char *name = wanted.given ? wanted.given : cg_store_print(&c->store, "%s%d", c->made_up, wanted.axis);
    wanted.path = name ? free_path(l, name, wanted.axis) : NULL;
    cg_output_dimension *list =
        cg_store_grow(&c->store, c->dimensions, c->dimension_count, &c->dimension_capacity, sizeof *list);
    if (!list || !wanted.path)
        return -1;
    c->dimensions = list;
    list[c->dimension_count] = wanted;
    return c->dimension_count++;
}

static bool append(cg_contents *c, const cg_output_variable *v) {
    cg_output_variable *list =
        cg_store_grow(&c->store, c->variables, c->variable_count, &c->variable_capacity, sizeof *v);
    if (!list || !cg_ok(c->store.error))
        return false;
    c->variables = list;
    list[c->variable_count++] = *v;
    return true;
}

static void set_text(cg_contents *c, int variable, const char *name, const char *text) {
    cg_set_attribute(&c->store, &c->variables[variable].attributes, (cg_attribute){name, text});
}

/* Gives the name under which a companion is written, or NULL on failure. */
static const char *add_variable(const lister *l, const cg_variable *variable, bool is_coordinate) {
    cg_contents *c = l->contents;
    cg_output_variable v = {.variable = variable, .is_coordinate = is_coordinate};
    for (int a = 0; a < variable->axes; a++, v.axes++)
        v.dimension[a] = variable->along[a] != CG_OWN_AXIS
                             ? c->variables[l->dataset].dimension[variable->along[a]]
                             : dimension_for(l, &v,
                                             (cg_output_dimension){.given = variable->own_name[a],
                                                                   .axis = CGDIST_MAX_AXES,
                                                                   .length = variable->whole.count[a]});
    if (!cg_ok(c->store.error))
        return NULL;
    for (const cg_output_variable *old = c->variables; old < c->variables + c->variable_count; old++)
        if (old->variable && in_group(l, old->path) && old->is_coordinate == is_coordinate &&
            memcmp(old->dimension, v.dimension, sizeof v.dimension) == 0 && cg_same_variable(old->variable, variable))
            return cg_base_name(old->path);
    v.path = is_coordinate ? c->dimensions[v.dimension[0]].path : free_path(l, variable->name, 1);
    v.attributes = cg_attributes_without(&c->store, &variable->attributes, "");
    const int index = c->variable_count;
    if (!append(c, &v))
        return NULL;
    if (variable->bounds)
        set_text(c, index, variable->climatology ? "climatology" : "bounds", add_variable(l, variable->bounds, false));
    return cg_base_name(v.path);
}

static const char *add_word(cg_contents *c, const char *text, const char *word, const char *after) {
    return word ? cg_store_print(&c->store, "%s%s%s%s", text ? text : "", text ? " " : "", word, after) : text;
}

static void add_companions(const lister *l, const cg_metadata *m) {
    cg_contents *c = l->contents;
    const char *coordinates = NULL, *mappings = NULL;
    for (int a = 0; a < c->variables[l->dataset].axes; a++)
        if (m->axis[a].coordinate)
            add_variable(l, m->axis[a].coordinate, true);
    for (int i = 0; i < m->auxiliary_count; i++)
        coordinates = add_word(c, coordinates, add_variable(l, m->auxiliary[i], false), "");
    for (const cg_mapping *mapping = m->mapping; mapping < m->mapping + m->mapping_count; mapping++) {
        char *rest = mapping->coordinates ? cg_store_print(&c->store, "%s", mapping->coordinates) : NULL;
        const char *left = NULL;
        for (const char *name; rest && (name = strtok_r(rest, " ", &rest));)
            left = add_word(c, left, cg_coordinate_named(m, name) ? name : NULL, "");
        if (left || !mapping->coordinates)
            mappings = add_word(c, add_word(c, mappings, add_variable(l, mapping->variable, false), left ? ":" : ""),
                                left, "");
    }
    set_text(c, l->dataset, "coordinates", coordinates);
    set_text(c, l->dataset, "grid_mapping", mappings);
}

static void list_dataset(cg_contents *c, int index) {
    cg_output_variable *v = &c->variables[index];
    const cg_output_dataset *dataset = v->dataset;
    const cg_metadata *m = dataset->metadata ? dataset->metadata : &cg_no_metadata;
    const lister l = {c, index, v->path, (int)(cg_base_name(v->path) - v->path)};
    for (int a = 0; !dataset->scalar && a < dataset->whole.axes; a++, v->axes++) {
        const cg_axis *axis = &m->axis[a];
        assert(!axis->coordinate || axis->coordinate->whole.count[0] == dataset->whole.count[a]);
        v->dimension[a] = dimension_for(
            &l, v,
            (cg_output_dimension){NULL, axis->name, a, dataset->whole.count[a], axis->unlimited, axis->coordinate});
    }
    v->attributes = cg_attributes_without(&c->store, &m->attributes, "");
    for (int i = 0; i < dataset->attribute_count; i++)
        set_text(c, index, dataset->attributes[i].name, NULL);
    if (c->globals.count == 0)
        c->globals = m->globals;
    if (cg_ok(c->store.error))
        add_companions(&l, m);
}

bool cg_list_contents(cg_contents *c, const cg_output_dataset *datasets, int count, const char *made_up,
                      cg_error *error) {
    *c = (cg_contents){.store = {error}, .made_up = made_up};
    for (int i = 0; i < count; i++)
        append(c, &(cg_output_variable){datasets[i].name, &datasets[i]});
    for (int i = 0; i < count && cg_ok(error); i++)
        list_dataset(c, i);
    return cg_ok(error);
}

bool cg_has_records(const cg_contents *c, const cg_output_variable *v) {
    bool found = false;
    for (int a = 0; a < v->axes; a++)
        found |= c->dimensions[v->dimension[a]].unlimited;
    return found;
}

void cg_write_in_parts(const cg_variable *v, cg_part_writer *put, void *user, cg_error *error) {
    if (v->values) {
        put(user, &v->whole, v->values);
        return;
    }
    int64_t tile[CGDIST_MAX_AXES];
    const int64_t most = cg_min(CG_MIB / 4, cg_box_size(&v->whole));
    cg_tile_shape(&v->whole, NULL, most, tile);
    const cg_tiling tiling = cg_tiling_of(&v->whole, tile);
    void *values = cg_calloc(error, most, (size_t)cg_value_size(v->type));
    for (int64_t t = 0; t < tiling.count && cg_ok(error); t++) {
        const cg_box part = cg_tile_at(&tiling, t);
        if (cg_variable_read(v, &part, values, error))
            put(user, &part, values);
    }
    free(values);
}
