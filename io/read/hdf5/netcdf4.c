#include "io/read/hdf5/netcdf4.h"
#include "io/names.h"
#include "io/read/conventions.h"

#include <stdlib.h>

static const char prefix[] = "_nc4_non_coord_";

bool cg_is_netcdf4(cg_hdf_scope *scope, hid_t dataset) {
    cg_hdf_scope s = {0};
    hid_t root = cg_hdf_hold(&s, H5Gopen2(dataset, "/", H5P_DEFAULT)), scale = -1;
    const bool marked = cg_has_attribute(&s, root, "_NCProperties") || cg_has_attribute(&s, root, "_nc3_strict") ||
                        cg_has_attribute(&s, dataset, "_Netcdf4Dimid") ||
                        cg_has_attribute(&s, dataset, "_Netcdf4Coordinates") ||
                        ((scale = cg_scale_of(&s, dataset, 0)) >= 0 && cg_has_attribute(&s, scale, "_Netcdf4Dimid"));
    return cg_hdf_pass_on(&s, scope) && marked;
}

void cg_stored_path(hid_t place, const char *path, char stored[PATH_MAX]) {
    const char *name = cg_base_name(path);
    if (!cg_format(stored, PATH_MAX, "%.*s%s%s", (int)(name - path), path, prefix, name) ||
        H5Lexists(place, stored, H5P_DEFAULT) <= 0)
        cg_format(stored, PATH_MAX, "%s", path);
}

void cg_show_path(char *path) {
    char *name = path + (cg_base_name(path) - path);
    const size_t length = sizeof prefix - 1;
    if (strncmp(name, prefix, length) == 0 && name[length])
        memmove(name, name + length, strlen(name + length) + 1);
}

typedef struct {
    cg_hdf_scope *scope;
    long double number;
    hid_t found;
} search;

static herr_t try_scale(hid_t group, const char *name, const H5L_info_t *link, void *user) {
    search *wanted = user;
    const hid_t dataset = link->type == H5L_TYPE_HARD ? H5Dopen2(group, name, H5P_DEFAULT) : -1;
    if (dataset < 0)
        return 0;
    const cg_numbers number = cg_read_numbers(wanted->scope, dataset, "_Netcdf4Dimid");
    if (number.count != 1 || number.value[0] != wanted->number || H5DSis_scale(dataset) <= 0)
        return H5Dclose(dataset);
    wanted->found = cg_hdf_hold(wanted->scope, dataset);
    return 1;
}

/* A scale cannot have scales, so one of several axes lists the numbers of its dimensions. Those lie in its group or
 * above. */
static hid_t scale_by_number(cg_hdf_scope *s, hid_t dataset, int axis) {
    const cg_numbers numbers = cg_read_numbers(s, dataset, "_Netcdf4Coordinates");
    char path[PATH_MAX] = "";
    if (axis >= numbers.count || H5Iget_name(dataset, path, sizeof path) <= 0)
        return -1;
    search wanted = {s, numbers.value[axis], -1};
    for (char *slash; wanted.found < 0 && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        cg_hdf_check(s, H5Literate_by_name(dataset, *path ? path : "/", H5_INDEX_NAME, H5_ITER_NATIVE, NULL, try_scale,
                                           &wanted, H5P_DEFAULT));
    }
    return wanted.found;
}

hid_t cg_dimension_scale(cg_hdf_scope *s, hid_t dataset, int axis) {
    if (H5DSis_scale(dataset) <= 0)
        return cg_scale_of(s, dataset, axis);
    return axis == 0 ? dataset : scale_by_number(s, dataset, axis);
}

static int64_t length_of(cg_hdf_scope *s, hid_t dataset, int axis) {
    hsize_t lengths[CGDIST_MAX_AXES];
    const int axes =
        (int)cg_hdf_check(s, H5Sget_simple_extent_dims(cg_hdf_hold(s, H5Dget_space(dataset)), lengths, NULL));
    return axis >= 0 && axis < axes && lengths[axis] <= INT64_MAX ? (int64_t)lengths[axis] : 0;
}

typedef struct {
    hobj_ref_t dataset;
    int axis;
} user_of_scale;

/* For free(). The names of the two members have changed between versions of HDF5. */
static user_of_scale *users_of(cg_hdf_scope *s, hid_t scale, int64_t *count) {
    hid_t list = cg_hdf_hold(s, H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT));
    hid_t stored = cg_hdf_hold(s, H5Aget_type(list));
    hid_t type = cg_hdf_hold(s, H5Tcreate(H5T_COMPOUND, sizeof(user_of_scale)));
    for (unsigned i = 0; i < 2; i++) {
        char *name = H5Tget_member_name(stored, i);
        cg_hdf_check(
            s, H5Tinsert(type, name, i ? offsetof(user_of_scale, axis) : 0, i ? H5T_NATIVE_INT : H5T_STD_REF_OBJ));
        cg_hdf_check(s, H5free_memory(name));
    }
    *count = cg_hdf_check(s, H5Sget_simple_extent_npoints(cg_hdf_hold(s, H5Aget_space(list))));
    user_of_scale *users = s->failed ? NULL : calloc((size_t)*count + 1, sizeof *users);
    if (cg_hdf_check(s, users ? H5Aread(list, type, users) : -1) < 0)
        *count = 0;
    return users;
}

/* References that cannot be followed, as after a careless copy, count as none. */
static int64_t most_records(cg_hdf_scope *scope, hid_t scale) {
    cg_hdf_scope lenient = {0};
    int64_t count = 0, most = cg_is_bare_dimension(scope, scale) ? 0 : length_of(scope, scale, 0);
    user_of_scale *users = users_of(&lenient, scale, &count);
    for (int64_t i = 0; i < count; i++) {
        cg_hdf_scope s = {0};
        hid_t dataset = cg_hdf_hold(&s, H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &users[i].dataset));
        most = cg_max(most, length_of(&s, dataset, users[i].axis));
        cg_hdf_release(&s);
    }
    free(users);
    cg_hdf_release(&lenient);
    return most;
}

/* The last few are remembered, or listing a file would take the square of the number of its variables. A file that is
 * opened again has a new identity. */
static int64_t records_of(cg_hdf_scope *s, hid_t scale) {
    static struct {
        cg_object_id scale;
        int64_t records;
    } known[8];
    static int next;
    cg_object_id id;
    if (!cg_identify(s, scale, &id))
        return 0;
    for (int i = 0; i < CG_COUNT(known); i++)
        if (memcmp(&known[i].scale, &id, sizeof id) == 0)
            return known[i].records;
    next = (next + 1) % CG_COUNT(known);
    known[next].scale = id;
    return known[next].records = most_records(s, scale);
}

bool cg_count_records(cg_hdf_scope *scope, hid_t dataset, int axes, int64_t *lengths) {
    cg_hdf_scope outer = {0};
    hsize_t most[CGDIST_MAX_AXES] = {0};
    bool is_short = false;
    cg_hdf_check(&outer, H5Sget_simple_extent_dims(cg_hdf_hold(&outer, H5Dget_space(dataset)), NULL, most));
    for (int a = 0; a < axes; a++) {
        cg_hdf_scope s = {0};
        hid_t scale = most[a] == H5S_UNLIMITED && cg_is_netcdf4(&s, dataset) ? cg_dimension_scale(&s, dataset, a) : -1;
        const int64_t records = scale < 0 ? 0 : records_of(&s, scale);
        is_short |= records > lengths[a];
        lengths[a] = cg_max(lengths[a], records);
        cg_hdf_pass_on(&s, scope);
    }
    return cg_hdf_pass_on(&outer, scope) && is_short;
}

long double cg_record_fill(cg_hdf_scope *s, hid_t dataset, cg_kind kind) {
    const cg_numbers fill = cg_read_numbers(s, dataset, "_FillValue");
    return fill.count == 1 ? fill.value[0] : cg_default_fill(kind);
}
