#include "io/write/skeleton.h"
#include "io/hdf/library.h"

/* No other process knows the temporary name, so it needs no lock, which not every file system has. */
static hid_t file_access(cg_hdf_scope *scope) {
    cg_hdf_check(scope, cg_hdf_prepare() ? 0 : -1);
    hid_t access = cg_hdf_hold(scope, H5Pcreate(H5P_FILE_ACCESS));
    cg_hdf_check(scope, H5Pset_fapl_sec2(access));
    cg_hdf_check(scope, H5Pset_file_locking(access, false, true));
    cg_hdf_check(scope, H5Pset_alignment(access, 4 * CG_MIB, 4 * CG_KIB));
    return access;
}

hid_t cg_create_skeleton(cg_hdf_scope *scope, const char *path) {
    return cg_hdf_hold(scope, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, file_access(scope)));
}

hid_t cg_reopen_skeleton(cg_hdf_scope *scope, const char *path) {
    return cg_hdf_hold(scope, H5Fopen(path, H5F_ACC_RDWR, file_access(scope)));
}

hid_t cg_create_dataset(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *layout) {
    const hid_t types[] = {-1, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT32, H5T_NATIVE_INT64};
    const int axes = layout->scalar ? 0 : layout->whole.axes;
    hsize_t lengths[CGDIST_MAX_AXES], chunk[CGDIST_MAX_AXES];
    for (int a = 0; a < axes; a++) {
        lengths[a] = (hsize_t)layout->whole.count[a];
        chunk[a] = (hsize_t)layout->chunk[a];
    }
    cg_hdf_scope s = {0};
    hid_t links = cg_hdf_hold(&s, H5Pcreate(H5P_LINK_CREATE)),
          creation = cg_hdf_hold(&s, H5Pcreate(H5P_DATASET_CREATE));
    cg_hdf_check(&s, H5Pset_create_intermediate_group(links, true));
    cg_hdf_check(&s, H5Pset_char_encoding(links, H5T_CSET_UTF8));
    cg_hdf_check(&s, H5Pset_obj_track_times(creation, false));
    if (layout->compress) {
        cg_hdf_check(&s, H5Pset_chunk(creation, axes, chunk));
        cg_hdf_check(&s, H5Pset_shuffle(creation));
        cg_hdf_check(&s, H5Pset_deflate(creation, (unsigned)layout->compress));
    } else {
        cg_hdf_check(&s, H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        cg_hdf_check(&s, H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    }
    hid_t space = cg_hdf_hold(&s, H5Screate_simple(axes, lengths, NULL));
    hid_t result =
        cg_hdf_check(&s, H5Dcreate2(file, layout->name, types[layout->type], space, links, creation, H5P_DEFAULT));
    cg_write_attributes(&s, result, layout->attributes, layout->attribute_count);
    cg_hdf_pass_on(&s, scope);
    return result;
}
