#include "io/write/coordinates.h"
#include "io/hdf/objects.h"
#include "io/read/hdf5/reader.h"

#include <stdlib.h>

static bool is_plain(cg_hdf_scope *s, hid_t type) {
    const int64_t class = cg_hdf_check(s, H5Tget_class(type));
    return class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_STRING;
}

/* Frees values that HDF5 has read, with the strings that they point to. Takes NULL. */
static void free_values(cg_hdf_scope *s, hid_t type, void *values, int64_t count) {
    for (int64_t i = 0; values && i < count && H5Tis_variable_str(type) > 0; i++)
        cg_hdf_check(s, H5free_memory(((char **)values)[i]));
    free(values);
}

typedef struct {
    cg_hdf_scope *scope;
    hid_t to;
} copier;

/* Copies an attribute of a scale, unless it ties the scale to its old file. */
static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *user) {
    static const char *const left_out[] = {"CLASS",          "NAME",   "REFERENCE_LIST",
                                           "DIMENSION_LIST", "bounds", "climatology"};
    const copier *c = user;
    (void)info;
    for (int i = 0; i < CG_COUNT(left_out); i++)
        if (strcmp(name, left_out[i]) == 0 || strncmp(name, "_Netcdf4", 8) == 0)
            return 0;
    cg_hdf_scope s = {0};
    hid_t attribute = cg_hdf_hold(&s, H5Aopen(from, name, H5P_DEFAULT)),
          space = cg_hdf_hold(&s, H5Aget_space(attribute));
    hid_t type = cg_hdf_hold(&s, H5Tcopy(cg_hdf_hold(&s, H5Aget_type(attribute))));
    const int64_t count = cg_hdf_check(&s, H5Sget_simple_extent_npoints(space));
    if (is_plain(&s, type) && count > 0) {
        void *values = calloc((size_t)count, H5Tget_size(type));
        if (cg_hdf_check(&s, values ? H5Aread(attribute, type, values) : -1) >= 0)
            cg_hdf_check(&s, H5Awrite(cg_hdf_hold(&s, H5Acreate2(c->to, name, type, space, H5P_DEFAULT, H5P_DEFAULT)),
                                      type, values));
        free_values(&s, type, values, count);
    }
    return !cg_hdf_pass_on(&s, c->scope);
}

/* Values that lie in other files have not been checked, so such a scale is left out. */
static bool can_copy(cg_hdf_scope *scope, hid_t scale, hsize_t length) {
    cg_hdf_scope s = {0};
    hid_t space = cg_hdf_hold(&s, H5Dget_space(scale)), creation = cg_hdf_hold(&s, H5Dget_create_plist(scale));
    const bool can = is_plain(&s, cg_hdf_hold(&s, H5Dget_type(scale))) &&
                     cg_hdf_check(&s, H5Sget_simple_extent_ndims(space)) == 1 &&
                     cg_hdf_check(&s, H5Sget_simple_extent_npoints(space)) == (int64_t)length &&
                     cg_hdf_check(&s, H5Pget_layout(creation)) != H5D_VIRTUAL &&
                     cg_hdf_check(&s, H5Pget_external_count(creation)) == 0;
    return cg_hdf_pass_on(&s, scope) && can;
}

/* H5Ocopy would be shorter, but it spoils the fill value of a dataset of strings. */
static void copy_values(cg_hdf_scope *scope, hid_t from, hid_t to, hid_t type, hsize_t length) {
    const hsize_t block = (hsize_t)cg_max(1, CG_MIB / cg_max(1, (int64_t)H5Tget_size(type)));
    for (hsize_t first = 0; first < length && !scope->failed; first += block) {
        const hsize_t count = length - first < block ? length - first : block;
        cg_hdf_scope s = {0};
        hid_t in_file = cg_hdf_hold(&s, H5Dget_space(to)),
              in_memory = cg_hdf_hold(&s, H5Screate_simple(1, &count, NULL));
        void *values = calloc(count, H5Tget_size(type));
        cg_hdf_check(&s, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL));
        if (cg_hdf_check(&s, values ? H5Dread(from, type, in_memory, in_file, H5P_DEFAULT, values) : -1) >= 0)
            cg_hdf_check(&s, H5Dwrite(to, type, in_memory, in_file, H5P_DEFAULT, values));
        free_values(&s, type, values, (int64_t)count);
        cg_hdf_pass_on(&s, scope);
    }
}

/* Makes a scale in the group of the result. Without one to copy, or for a netCDF dimension that has no variable, it
 * makes such a dimension. */
static hid_t copy_scale(cg_hdf_scope *s, hid_t scale, hid_t group, const char *name, hsize_t length) {
    static const char bare[] = "This is a netCDF dimension but not a netCDF variable";
    char label[256];
    hid_t copy = -1, line = cg_hdf_hold(s, H5Screate_simple(1, &length, NULL));
    if (scale < 0 ||
        (cg_read_text(s, scale, "NAME", label, sizeof label) && strncmp(label, bare, sizeof bare - 1) == 0)) {
        copy = cg_hdf_hold(s, H5Dcreate2(group, name, H5T_IEEE_F32BE, line, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        cg_format(label, sizeof label, "%s.%10llu", bare, (unsigned long long)length);
    } else if (can_copy(s, scale, length)) {
        hid_t type = cg_hdf_hold(s, H5Tcopy(cg_hdf_hold(s, H5Dget_type(scale))));
        copy = cg_hdf_hold(s, H5Dcreate2(group, name, type, line, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        copy_values(s, scale, copy, type, length);
        cg_hdf_check(s, H5Aiterate2(scale, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &(copier){s, copy}));
    }
    if (copy >= 0)
        cg_hdf_check(s, H5DSset_scale(copy, *label ? label : name));
    return copy;
}

/* Gives whether the axis got a scale. Two axes never share one, which xarray could not tell apart. */
static bool attach_scale(cg_hdf_scope *scope, hid_t result, const cg_output_dataset *layout, int axis, bool invent) {
    const hid_t input = cg_hdf5_handle(layout->dimensions[axis].dataset);
    cg_hdf_scope s = {0};
    char path[PATH_MAX] = "", name[PATH_MAX];
    const hsize_t length = (hsize_t)layout->whole.count[axis];
    hid_t scale = input >= 0 && !invent ? cg_scale_of(&s, input, layout->dimensions[axis].axis) : -1;
    cg_folder_of(layout->name, name);
    hid_t group = cg_hdf_hold(&s, H5Gopen2(result, name, H5P_DEFAULT)), copy = -1;
    if (scale >= 0)
        cg_hdf_check(&s, H5Iget_name(scale, path, sizeof path));
    if (*path)
        cg_format(name, sizeof name, "%s", cg_base_name(path));
    else
        cg_format(name, sizeof name, "dim_%d", axis);
    while (cg_hdf_check(&s, H5Lexists(group, name, H5P_DEFAULT)) > 0 && cg_append(name, sizeof name, "_%d", axis))
        continue;
    if (scale >= 0 || invent)
        copy = copy_scale(&s, scale, group, name, length);
    if (copy >= 0)
        cg_hdf_check(&s, H5DSattach_scale(result, copy, (unsigned)axis));
    return cg_hdf_pass_on(&s, scope) && copy >= 0;
}

static bool same_dimension(const cg_output_dataset *a, int axis_a, const cg_output_dataset *b, int axis_b) {
    const cg_dimension first = a->dimensions[axis_a], second = b->dimensions[axis_b];
    return first.dataset && first.dataset == second.dataset && first.axis == second.axis &&
           a->whole.count[axis_a] == b->whole.count[axis_b];
}

static bool same_group(const cg_output_dataset *a, const cg_output_dataset *b) {
    const ptrdiff_t length = cg_base_name(a->name) - a->name;
    return length == cg_base_name(b->name) - b->name && strncmp(a->name, b->name, (size_t)length) == 0;
}

/* Gives whether the axis got the scale of one of the datasets from `first` up to its own. */
static bool share_scale(cg_hdf_scope *scope, hid_t result, const cg_output_dataset *first,
                        const cg_output_dataset *layout, int axis) {
    for (int a = 0; a < axis; a++)
        if (same_dimension(layout, a, layout, axis))
            return false;
    for (const cg_output_dataset *other = first; other < layout; other++)
        for (int a = 0; !other->scalar && a < other->whole.axes; a++) {
            if (!same_group(other, layout) || !same_dimension(other, a, layout, axis))
                continue;
            cg_hdf_scope s = {0};
            hid_t scale = cg_scale_of(&s, cg_hdf_hold(&s, H5Dopen2(result, other->name, H5P_DEFAULT)), a);
            if (scale >= 0)
                cg_hdf_check(&s, H5DSattach_scale(result, scale, (unsigned)axis));
            if (cg_hdf_pass_on(&s, scope) && scale >= 0)
                return true;
        }
    return false;
}

/* netCDF readers want a scale on every axis or on none, so the axes without one get a bare dimension. */
static void attach_scales(cg_hdf_scope *scope, hid_t result, const cg_output_dataset *first,
                          const cg_output_dataset *layout) {
    uint64_t attached = 0;
    for (int a = 0; !layout->scalar && a < layout->whole.axes; a++)
        attached |=
            (uint64_t)(share_scale(scope, result, first, layout, a) || attach_scale(scope, result, layout, a, false))
            << a;
    for (int a = 0; attached && a < layout->whole.axes; a++)
        if (!(attached >> a & 1))
            attach_scale(scope, result, layout, a, true);
}

void cg_attach_coordinates(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *datasets, int count) {
    for (int i = 0; i < count && !scope->failed; i++) {
        cg_hdf_scope s = {0};
        attach_scales(&s, cg_hdf_hold(&s, H5Dopen2(file, datasets[i].name, H5P_DEFAULT)), datasets, &datasets[i]);
        cg_hdf_pass_on(&s, scope);
    }
}
