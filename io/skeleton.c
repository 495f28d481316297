#include "io/skeleton.h"

#include <stdlib.h>

void cg_write_attributes(cg_scope *scope, hid_t object, const cg_attribute *attributes, int count) {
    for (const cg_attribute *a = attributes; a < attributes + count; a++) {
        cg_scope s = {0};
        hid_t type = a->integers ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
        const void *data = a->text ? (const void *)&a->text : a->integers ? (const void *)a->integers : a->reals;
        const hsize_t length = (hsize_t)a->count;
        if (a->text) {
            type = cg_hold(&s, H5Tcopy(H5T_C_S1));
            cg_try(&s, H5Tset_size(type, H5T_VARIABLE));
            cg_try(&s, H5Tset_cset(type, H5T_CSET_UTF8));
        }
        hid_t space = cg_hold(&s, H5Screate_simple(a->count > 1, &length, NULL));
        cg_try(&s,
               H5Awrite(cg_hold(&s, H5Acreate2(object, a->name, type, space, H5P_DEFAULT, H5P_DEFAULT)), type, data));
        cg_hand_over(&s, scope);
    }
}

static bool is_plain(cg_scope *s, hid_t type) {
    const int64_t class = cg_try(s, H5Tget_class(type));
    return class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_STRING;
}

/* Frees values that HDF5 has read, with the strings that they point to. Takes NULL. */
static void free_values(cg_scope *s, hid_t type, void *values, int64_t count) {
    for (int64_t i = 0; values && i < count && H5Tis_variable_str(type) > 0; i++)
        cg_try(s, H5free_memory(((char **)values)[i]));
    free(values);
}

typedef struct {
    cg_scope *scope;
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
    cg_scope s = {0};
    hid_t attribute = cg_hold(&s, H5Aopen(from, name, H5P_DEFAULT)), space = cg_hold(&s, H5Aget_space(attribute));
    hid_t type = cg_hold(&s, H5Tcopy(cg_hold(&s, H5Aget_type(attribute))));
    const int64_t count = cg_try(&s, H5Sget_simple_extent_npoints(space));
    if (is_plain(&s, type) && count > 0) {
        void *values = calloc((size_t)count, H5Tget_size(type));
        if (cg_try(&s, values ? H5Aread(attribute, type, values) : -1) >= 0)
            cg_try(&s,
                   H5Awrite(cg_hold(&s, H5Acreate2(c->to, name, type, space, H5P_DEFAULT, H5P_DEFAULT)), type, values));
        free_values(&s, type, values, count);
    }
    return !cg_hand_over(&s, c->scope);
}

/* Values that lie in other files have not been checked, so such a scale is left out. */
static bool can_copy(cg_scope *scope, hid_t scale, hsize_t length) {
    cg_scope s = {0};
    hid_t space = cg_hold(&s, H5Dget_space(scale)), creation = cg_hold(&s, H5Dget_create_plist(scale));
    const bool can =
        is_plain(&s, cg_hold(&s, H5Dget_type(scale))) && cg_try(&s, H5Sget_simple_extent_ndims(space)) == 1 &&
        cg_try(&s, H5Sget_simple_extent_npoints(space)) == (int64_t)length &&
        cg_try(&s, H5Pget_layout(creation)) != H5D_VIRTUAL && cg_try(&s, H5Pget_external_count(creation)) == 0;
    return cg_hand_over(&s, scope) && can;
}

/* H5Ocopy would be shorter, but it spoils the fill value of a dataset of strings. */
static void copy_values(cg_scope *scope, hid_t from, hid_t to, hid_t type, hsize_t length) {
    const hsize_t block = (hsize_t)cg_max(1, CG_MIB / cg_max(1, (int64_t)H5Tget_size(type)));
    for (hsize_t first = 0; first < length && !scope->failed; first += block) {
        const hsize_t count = length - first < block ? length - first : block;
        cg_scope s = {0};
        hid_t in_file = cg_hold(&s, H5Dget_space(to)), in_memory = cg_hold(&s, H5Screate_simple(1, &count, NULL));
        void *values = calloc(count, H5Tget_size(type));
        cg_try(&s, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL));
        if (cg_try(&s, values ? H5Dread(from, type, in_memory, in_file, H5P_DEFAULT, values) : -1) >= 0)
            cg_try(&s, H5Dwrite(to, type, in_memory, in_file, H5P_DEFAULT, values));
        free_values(&s, type, values, (int64_t)count);
        cg_hand_over(&s, scope);
    }
}

/* Makes a scale in the group of the result. Without one to copy, or for a netCDF dimension that has no variable, it
 * makes such a dimension. */
static hid_t copy_scale(cg_scope *s, hid_t scale, hid_t group, const char *name, hsize_t length) {
    static const char bare[] = "This is a netCDF dimension but not a netCDF variable";
    char label[256];
    hid_t copy = -1, line = cg_hold(s, H5Screate_simple(1, &length, NULL));
    if (scale < 0 ||
        (cg_read_text(s, scale, "NAME", label, sizeof label) && strncmp(label, bare, sizeof bare - 1) == 0)) {
        copy = cg_hold(s, H5Dcreate2(group, name, H5T_IEEE_F32BE, line, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        cg_format(label, sizeof label, "%s.%10llu", bare, (unsigned long long)length);
    } else if (can_copy(s, scale, length)) {
        hid_t type = cg_hold(s, H5Tcopy(cg_hold(s, H5Dget_type(scale))));
        copy = cg_hold(s, H5Dcreate2(group, name, type, line, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        copy_values(s, scale, copy, type, length);
        cg_try(s, H5Aiterate2(scale, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &(copier){s, copy}));
    }
    if (copy >= 0)
        cg_try(s, H5DSset_scale(copy, *label ? label : name));
    return copy;
}

/* Gives whether the axis got a scale. Two axes never share one, which xarray could not tell apart. */
static bool attach_scale(cg_scope *scope, hid_t result, const cg_output *output, int axis, bool invent) {
    const cg_dataset *input = output->coordinates[axis].dataset;
    cg_scope s = {0};
    char path[PATH_MAX] = "", name[PATH_MAX];
    const hsize_t length = (hsize_t)output->whole.count[axis];
    hid_t scale = input && !invent ? cg_scale_of(&s, input->handles->dataset, output->coordinates[axis].axis) : -1;
    cg_folder_of(output->name.dataset, name);
    hid_t group = cg_hold(&s, H5Gopen2(result, name, H5P_DEFAULT)), copy = -1;
    if (scale >= 0)
        cg_try(&s, H5Iget_name(scale, path, sizeof path));
    if (*path)
        cg_format(name, sizeof name, "%s", cg_base_name(path));
    else
        cg_format(name, sizeof name, "dim_%d", axis);
    while (cg_try(&s, H5Lexists(group, name, H5P_DEFAULT)) > 0 && cg_append(name, sizeof name, "_%d", axis))
        continue;
    if (scale >= 0 || invent)
        copy = copy_scale(&s, scale, group, name, length);
    if (copy >= 0)
        cg_try(&s, H5DSattach_scale(result, copy, (unsigned)axis));
    return cg_hand_over(&s, scope) && copy >= 0;
}

/* netCDF readers want a scale on every axis or on none, so the axes without one get a bare dimension. */
static void attach_scales(cg_scope *scope, hid_t result, const cg_output *output) {
    uint64_t attached = 0;
    for (int a = 0; !output->scalar && a < output->whole.axes; a++)
        attached |= (uint64_t)attach_scale(scope, result, output, a, false) << a;
    for (int a = 0; attached && a < output->whole.axes; a++)
        if (!(attached >> a & 1))
            attach_scale(scope, result, output, a, true);
}

/* No other process knows the temporary name, so it needs no lock, which not every file system has. */
static hid_t file_access(cg_scope *scope) {
    cg_try(scope, cg_hdf_prepare() ? 0 : -1);
    hid_t access = cg_hold(scope, H5Pcreate(H5P_FILE_ACCESS));
    cg_try(scope, H5Pset_fapl_sec2(access));
    cg_try(scope, H5Pset_file_locking(access, false, true));
    cg_try(scope, H5Pset_alignment(access, 4 * CG_MIB, 4 * CG_KIB));
    return access;
}

hid_t cg_create_skeleton(cg_scope *scope, const char *path, const cg_output *output) {
    const hid_t types[] = {-1, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT32, H5T_NATIVE_INT64};
    const int axes = output->scalar ? 0 : output->whole.axes;
    hsize_t lengths[CGDIST_MAX_AXES], chunk[CGDIST_MAX_AXES];
    for (int a = 0; a < axes; a++) {
        lengths[a] = (hsize_t)output->whole.count[a];
        chunk[a] = (hsize_t)output->chunk[a];
    }
    hid_t file = cg_hold(scope, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, file_access(scope)));
    hid_t links = cg_hold(scope, H5Pcreate(H5P_LINK_CREATE)), creation = cg_hold(scope, H5Pcreate(H5P_DATASET_CREATE));
    cg_try(scope, H5Pset_create_intermediate_group(links, true));
    cg_try(scope, H5Pset_char_encoding(links, H5T_CSET_UTF8));
    cg_try(scope, H5Pset_obj_track_times(creation, false));
    if (output->compress) {
        cg_try(scope, H5Pset_chunk(creation, axes, chunk));
        cg_try(scope, H5Pset_shuffle(creation));
        cg_try(scope, H5Pset_deflate(creation, (unsigned)output->compress));
    } else {
        cg_try(scope, H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        cg_try(scope, H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    }
    hid_t space = cg_hold(scope, H5Screate_simple(axes, lengths, NULL));
    hid_t result = cg_hold(
        scope, H5Dcreate2(file, output->name.dataset, types[output->type], space, links, creation, H5P_DEFAULT));
    cg_write_attributes(scope, result, output->attributes, output->attribute_count);
    if (!scope->failed)
        attach_scales(scope, result, output);
    return result;
}

hid_t cg_reopen_skeleton(cg_scope *scope, const char *path, const cg_output *output) {
    hid_t file = cg_hold(scope, H5Fopen(path, H5F_ACC_RDWR, file_access(scope)));
    return cg_hold(scope, H5Dopen2(file, output->name.dataset, H5P_DEFAULT));
}
