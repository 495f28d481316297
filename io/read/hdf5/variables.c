#include "io/read/hdf5/variables.h"
#include "io/hdf/types.h"
#include "io/read/hdf5/netcdf4.h"

static const char *path_in_file(cg_hdf_scope *s, hid_t object, cg_store *store) {
    char path[PATH_MAX] = "";
    cg_hdf_check(s, H5Iget_name(object, path, sizeof path));
    return *path == '/' ? cg_store_print(store, "%s", path) : NULL;
}

/* HDF5 searches the whole file for the name of what was opened by reference, so the last few are remembered. */
static const char *path_of_scale(cg_hdf_scope *s, hid_t scale, cg_store *store) {
    static struct {
        cg_object_id scale;
        char path[256];
    } known[16];
    static int next;
    cg_object_id id;
    const bool identified = cg_identify(s, scale, &id);
    for (int i = 0; identified && i < CG_COUNT(known); i++)
        if (memcmp(&known[i].scale, &id, sizeof id) == 0)
            return cg_store_print(store, "%s", known[i].path);
    const char *path = path_in_file(s, scale, store);
    if (identified && path && strlen(path) < sizeof known->path) {
        next = (next + 1) % CG_COUNT(known);
        known[next].scale = id;
        cg_format(known[next].path, sizeof known->path, "%s", path);
    }
    return path;
}

static bool is_unlimited(cg_hdf_scope *s, hid_t dataset, int axis) {
    hsize_t most[CGDIST_MAX_AXES] = {0};
    cg_hdf_check(s, H5Sget_simple_extent_dims(cg_hdf_hold(s, H5Dget_space(dataset)), NULL, most));
    return most[axis] == H5S_UNLIMITED;
}

/* The names that netCDF and cgdist make up for axes that have none say nothing, and must not be matched. */
static bool is_made_up(cg_hdf_scope *s, hid_t scale, const char *name) {
    return cg_is_among(name, cg_has_attribute(s, scale, "_Netcdf4Dimid") ? "phony_dim_*" : "phony_dim_* dim_*");
}

static cg_stored_dimension dimension_of(cg_hdf_scope *scope, hid_t dataset, int axis, cg_store *store) {
    cg_hdf_scope s = {0};
    cg_stored_dimension d = {.unlimited = is_unlimited(&s, dataset, axis)};
    hid_t scale = cg_dimension_scale(&s, dataset, axis);
    char label[256] = "";
    if (scale >= 0 && (d.path = path_of_scale(&s, scale, store))) {
        d.has_variable = !cg_is_bare_dimension(&s, scale);
        d.name = d.has_variable || !is_made_up(&s, scale, cg_base_name(d.path)) ? cg_base_name(d.path) : NULL;
    } else if (cg_has_attribute(&s, dataset, "DIMENSION_LABELS") &&
               H5DSget_label(dataset, (unsigned)axis, label, sizeof label) > 0) {
        d.name = cg_store_print(store, "%s", label);
    }
    cg_hdf_pass_on(&s, scope);
    return d;
}

const char *cg_hdf5_dimension_name(const cg_dataset *d, int axis, cg_store *store) {
    cg_hdf_scope ignored = {0};
    return dimension_of(&ignored, cg_handles_of(d)->dataset, axis, store).name;
}

/* Values that lie in other files have not been checked, so such a variable is not plain. */
static void describe(cg_hdf_scope *s, hid_t dataset, cg_store *store, cg_stored *found) {
    cg_variable *v = &found->variable;
    hid_t space = cg_hdf_hold(s, H5Dget_space(dataset)), creation = cg_hdf_hold(s, H5Dget_create_plist(dataset));
    hsize_t stored[CGDIST_MAX_AXES];
    int64_t lengths[CGDIST_MAX_AXES] = {0};
    char text[PATH_MAX];
    v->axes = (int)cg_max(0, cg_hdf_check(s, H5Sget_simple_extent_dims(space, stored, NULL)));
    for (int a = 0; a < v->axes; a++) {
        lengths[a] = (int64_t)stored[a];
        found->dimension[a] = dimension_of(s, dataset, a, store);
    }
    cg_count_records(s, dataset, v->axes, lengths);
    v->whole = cg_box_of(v->axes, lengths);
    found->plain = cg_value_type_of(s, cg_hdf_hold(s, H5Dget_type(dataset)), &v->type) &&
                   cg_hdf_check(s, H5Sget_simple_extent_type(space)) != H5S_NULL && cg_shape_valid(v->axes, lengths) &&
                   cg_hdf_check(s, H5Pget_layout(creation)) != H5D_VIRTUAL &&
                   cg_hdf_check(s, H5Pget_external_count(creation)) == 0;
    v->attributes = cg_read_attributes(s, dataset, store);
    if (H5DSis_scale(dataset) > 0 && cg_read_text(s, dataset, "NAME", text, sizeof text) && *text)
        v->label = cg_store_print(store, "%s", text);
    cg_path_of(s, dataset, text);
    found->file = cg_store_print(store, "%s", text);
}

bool cg_hdf5_variable(const cg_dataset *d, const char *path, cg_store *store, cg_stored *found) {
    cg_hdf_scope s = {0};
    hid_t dataset = cg_handles_of(d)->dataset;
    char stored[PATH_MAX];
    if (path) {
        cg_stored_path(dataset, path, stored);
        dataset = H5Dopen2(dataset, stored, H5P_DEFAULT);
        if (dataset < 0 || cg_is_bare_dimension(&s, cg_hdf_hold(&s, dataset)))
            return cg_hdf_conclude(&s, d->name, "read its coordinates", store->error) && false;
    }
    *found = (cg_stored){.path = path ? cg_store_print(store, "%s", stored) : path_in_file(&s, dataset, store)};
    found->path = found->path ? found->path : "/";
    cg_format(stored, sizeof stored, "%s", cg_base_name(found->path));
    cg_show_path(stored);
    found->variable.name = cg_store_print(store, "%s", stored);
    describe(&s, dataset, store, found);
    return cg_hdf_conclude(&s, d->name, "read its coordinates", store->error);
}

/* Where the stored values go among all of a variable's. Fills the records that it lacks. */
static hid_t place_among_records(cg_hdf_scope *s, hid_t dataset, const cg_variable *v, void *out) {
    hsize_t start[CGDIST_MAX_AXES] = {0}, stored[CGDIST_MAX_AXES], all[CGDIST_MAX_AXES];
    hid_t space = cg_hdf_hold(s, H5Dget_space(dataset));
    const int64_t count = cg_box_size(&v->whole);
    if (cg_hdf_check(s, H5Sget_simple_extent_npoints(space)) == count)
        return H5S_ALL;
    cg_hdf_check(s, H5Sget_simple_extent_dims(space, stored, NULL));
    for (int a = 0; a < v->axes; a++)
        all[a] = (hsize_t)v->whole.count[a];
    const long double fill = v->type.form == CG_NUMBERS ? cg_record_fill(s, dataset, v->type.kind) : 0;
    for (int64_t i = 0; v->type.form == CG_NUMBERS && i < count; i++)
        cg_set_value(v->type.kind, out, i, fill);
    hid_t place = cg_hdf_hold(s, H5Screate_simple(v->axes, all, NULL));
    cg_hdf_check(s, s->failed ? -1 : H5Sselect_hyperslab(place, H5S_SELECT_SET, start, NULL, stored, NULL));
    return place;
}

void cg_hdf5_values(const cg_dataset *d, const cg_stored *stored, cg_store *store, void *out) {
    const cg_variable *v = &stored->variable;
    cg_hdf_scope s = {0};
    hid_t dataset = cg_hdf_hold(&s, H5Dopen2(cg_handles_of(d)->dataset, stored->path, H5P_DEFAULT));
    hid_t place = place_among_records(&s, dataset, v, out);
    if (cg_hdf_check(&s, H5Dread(dataset, cg_hdf_type(&s, v->type), place, H5S_ALL, H5P_DEFAULT, out)) >= 0 &&
        v->type.form == CG_STRINGS)
        cg_adopt_strings(&s, store, (char **)out, cg_box_size(&v->whole));
    cg_hdf_conclude(&s, d->name, "read its coordinates", store->error);
}

cg_attributes cg_hdf5_globals(const cg_dataset *d, cg_store *store) {
    cg_hdf_scope s = {0};
    const cg_attributes globals =
        cg_read_attributes(&s, cg_hdf_hold(&s, H5Gopen2(cg_handles_of(d)->file, "/", H5P_DEFAULT)), store);
    cg_hdf_conclude(&s, d->name, "read the file's attributes", store->error);
    return globals;
}
