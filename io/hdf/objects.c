#include "io/hdf/objects.h"

bool cg_identify(cg_hdf_scope *scope, hid_t object, cg_object_id *id) {
    memset(id, 0, sizeof *id);
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    if (cg_hdf_check(scope, H5Oget_info3(object, &info, H5O_INFO_BASIC)) < 0)
        return false;
    memcpy(id->place, &info.token, sizeof id->place);
#else
    H5O_info_t info;
    if (cg_hdf_check(scope, H5Oget_info2(object, &info, H5O_INFO_BASIC)) < 0)
        return false;
    memcpy(id->place, &info.addr, sizeof info.addr);
#endif
    id->file = info.fileno;
    return true;
}

void cg_path_of(cg_hdf_scope *scope, hid_t object, char path[PATH_MAX]) {
    path[0] = '\0';
    cg_hdf_check(scope, H5Fget_name(object, path, PATH_MAX));
}

bool cg_has_attribute(cg_hdf_scope *scope, hid_t object, const char *name) {
    return cg_hdf_check(scope, H5Aexists(object, name)) > 0;
}

bool cg_read_text(cg_hdf_scope *scope, hid_t object, const char *name, char *text, size_t size) {
    text[0] = '\0';
    if (!cg_has_attribute(scope, object, name))
        return false;
    cg_hdf_scope s = {0};
    hid_t attribute = cg_hdf_hold(&s, H5Aopen(object, name, H5P_DEFAULT)),
          type = cg_hdf_hold(&s, H5Aget_type(attribute));
    bool is_text = cg_hdf_check(&s, H5Tget_class(type)) == H5T_STRING &&
                   cg_hdf_check(&s, H5Sget_simple_extent_npoints(cg_hdf_hold(&s, H5Aget_space(attribute)))) == 1;
    if (is_text && cg_hdf_check(&s, H5Tis_variable_str(type)) > 0) {
        char *value = NULL;
        if (cg_hdf_check(&s, H5Aread(attribute, type, (void *)&value)) >= 0 && value) {
            cg_format(text, size, "%s", value);
            cg_hdf_check(&s, H5free_memory(value));
        }
    } else if (is_text) {
        hid_t wanted = cg_hdf_hold(&s, H5Tcopy(type));
        cg_hdf_check(&s, H5Tset_size(wanted, size));
        cg_hdf_check(&s, H5Tset_strpad(wanted, H5T_STR_NULLTERM));
        cg_hdf_check(&s, s.failed ? -1 : H5Aread(attribute, wanted, text));
        text[size - 1] = '\0';
    }
    return cg_hdf_pass_on(&s, scope) && is_text;
}

cg_numbers cg_read_numbers(cg_hdf_scope *scope, hid_t object, const char *name) {
    cg_numbers numbers = {0};
    char text[128];
    if (!cg_has_attribute(scope, object, name))
        return numbers;
    numbers.count = -1;
    if (cg_read_text(scope, object, name, text, sizeof text))
        return cg_numbers_in_text(text);
    cg_hdf_scope s = {0};
    hid_t attribute = cg_hdf_hold(&s, H5Aopen(object, name, H5P_DEFAULT)),
          type = cg_hdf_hold(&s, H5Aget_type(attribute));
    int64_t count = cg_hdf_check(&s, H5Sget_simple_extent_npoints(cg_hdf_hold(&s, H5Aget_space(attribute))));
    int64_t kind = cg_hdf_check(&s, H5Tget_class(type));
    numbers.is_integer = kind == H5T_INTEGER || kind == H5T_ENUM;
    numbers.size = (int64_t)H5Tget_size(type);
    /* Through 64-bit types, whose conversions HDF5 gets right on every machine. */
    bool is_unsigned = kind == H5T_INTEGER && cg_hdf_check(&s, H5Tget_sign(type)) == H5T_SGN_NONE;
    hid_t wanted = !numbers.is_integer ? H5T_NATIVE_DOUBLE : is_unsigned ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
    union {
        double real;
        int64_t integer;
        uint64_t natural;
    } values[CG_MOST_NUMBERS];
    if ((numbers.is_integer || kind == H5T_FLOAT) && count >= 0 && count <= CG_MOST_NUMBERS &&
        (count == 0 || cg_hdf_check(&s, H5Aread(attribute, wanted, values)) >= 0))
        numbers.count = (int)count;
    for (int i = 0; i < numbers.count; i++)
        numbers.value[i] = !numbers.is_integer ? values[i].real
                           : is_unsigned       ? (long double)values[i].natural
                                               : (long double)values[i].integer;
    cg_hdf_pass_on(&s, scope);
    return numbers;
}

static herr_t keep_scale(hid_t dataset, unsigned axis, hid_t scale, void *user) {
    (void)dataset, (void)axis;
    *(hid_t *)user = H5Iinc_ref(scale) < 0 ? -1 : scale;
    return 1;
}

/* A scale that cannot be followed, as after a careless copy, counts as none: the values do not depend on it. */
hid_t cg_scale_of(cg_hdf_scope *scope, hid_t dataset, int axis) {
    hid_t scale = -1;
    if (cg_has_attribute(scope, dataset, "DIMENSION_LIST") && H5DSget_num_scales(dataset, (unsigned)axis) > 0 &&
        H5DSiterate_scales(dataset, (unsigned)axis, NULL, keep_scale, &scale) > 0 && scale >= 0)
        return cg_hdf_hold(scope, scale);
    return -1;
}

bool cg_is_bare_dimension(cg_hdf_scope *scope, hid_t dataset) {
    char label[128];
    return cg_read_text(scope, dataset, "NAME", label, sizeof label) && strstr(label, CG_BARE_DIMENSION) == label;
}
