#include "io/write/skeleton.h"
#include "io/hdf/library.h"
#include "io/write/coordinates.h"
#include "io/write/netcdf/define.h"

/* No other process knows the temporary name, so it needs no lock, which not every file system has. */
static hid_t file_access(cg_hdf_scope *scope) {
    cg_hdf_check(scope, cg_hdf_prepare() ? 0 : -1);
    hid_t access = cg_hdf_hold(scope, H5Pcreate(H5P_FILE_ACCESS));
    cg_hdf_check(scope, H5Pset_fapl_sec2(access));
    cg_hdf_check(scope, H5Pset_file_locking(access, false, true));
    cg_hdf_check(scope, H5Pset_alignment(access, 4 * CG_MIB, 4 * CG_KIB));
    return access;
}

hid_t cg_reopen_skeleton(cg_hdf_scope *scope, const char *path) {
    return cg_hdf_hold(scope, H5Fopen(path, H5F_ACC_RDWR, file_access(scope)));
}

static hid_t type_of(cg_hdf_scope *s, const cg_output_dataset *layout) {
    return cg_hdf_type(s, cg_numbers_of_kind(cg_kind_of(layout->type)));
}

static void create_dataset(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *layout) {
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
        cg_hdf_hold(&s, H5Dcreate2(file, layout->name, type_of(&s, layout), space, links, creation, H5P_DEFAULT));
    cg_write_attributes(&s, result, layout->attributes, layout->attribute_count);
    cg_hdf_pass_on(&s, scope);
}

hid_t cg_create_skeleton(cg_hdf_scope *scope, const cg_temporary *temporary, const cg_output_dataset *datasets,
                         int count, cg_error *error) {
    cg_contents contents;
    hid_t file = -1;
    const bool listed = cg_list_contents(&contents, datasets, count, datasets->netcdf ? "phony_dim_" : "dim_", error);
    if (listed && !datasets->netcdf) {
        file = cg_hdf_hold(scope, H5Fcreate(temporary->path, H5F_ACC_TRUNC, H5P_DEFAULT, file_access(scope)));
        for (int i = 0; i < count && !scope->failed; i++)
            create_dataset(scope, file, &datasets[i]);
        cg_write_metadata(scope, file, &contents, error);
    } else if (listed && cg_define_netcdf(temporary, &contents, error)) {
        file = cg_reopen_skeleton(scope, temporary->path);
        cg_fill_netcdf(scope, file, &contents, error);
    }
    cg_store_release(&contents.store);
    return file;
}

/* HDF5 allocates a block when a value of it is written, and with no cache it writes that value alone. */
static int64_t place_of(cg_hdf_scope *scope, hid_t dataset, const cg_output_dataset *layout, const cg_box *block,
                        bool chunked) {
    cg_hdf_scope s = {0};
    hsize_t start[CGDIST_MAX_AXES], size = 0;
    haddr_t address = HADDR_UNDEF;
    unsigned filters = 0;
    for (int a = 0; a < block->axes; a++)
        start[a] = (hsize_t)block->start[a];
    if (layout->netcdf) {
        hid_t in_file = cg_hdf_hold(&s, H5Dget_space(dataset));
        if (!layout->scalar)
            cg_hdf_check(&s, H5Sselect_elements(in_file, H5S_SELECT_SET, 1, start));
        cg_hdf_check(&s, H5Dwrite(dataset, type_of(&s, layout), cg_hdf_hold(&s, H5Screate(H5S_SCALAR)), in_file,
                                  H5P_DEFAULT, &(int64_t){0}));
    }
    if (chunked)
        cg_hdf_check(&s, H5Dget_chunk_info_by_coord(dataset, start, &filters, &address, &size));
    const int64_t offset = cg_hdf_check(&s, (int64_t)(chunked ? address : H5Dget_offset(dataset)));
    cg_hdf_pass_on(&s, scope);
    return offset;
}

cg_places cg_allocate_places(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *layout, cg_error *error) {
    cg_hdf_scope s = {0};
    hid_t access = cg_hdf_hold(&s, H5Pcreate(H5P_DATASET_ACCESS));
    cg_hdf_check(&s, H5Pset_chunk_cache(access, 0, 0, 1));
    hid_t dataset = cg_hdf_hold(&s, H5Dopen2(file, layout->name, access)),
          creation = cg_hdf_hold(&s, H5Dget_create_plist(dataset));
    hsize_t chunk[CGDIST_MAX_AXES];
    cg_box block = layout->whole;
    const bool chunked = cg_hdf_check(&s, H5Pget_layout(creation)) == H5D_CHUNKED &&
                         cg_hdf_check(&s, H5Pget_chunk(creation, CGDIST_MAX_AXES, chunk)) >= 0;
    for (int a = 0; chunked && a < block.axes; a++)
        block.count[a] = (int64_t)chunk[a];
    cg_places places = {cg_tiling_of(&layout->whole, block.count)};
    places.offsets = cg_calloc(error, places.blocks.count, sizeof *places.offsets);
    for (int64_t i = 0; places.offsets && i < places.blocks.count && !s.failed; i++) {
        block = cg_tile_at(&places.blocks, i);
        places.offsets[i] = place_of(&s, dataset, layout, &block, chunked);
    }
    cg_hdf_pass_on(&s, scope);
    return places;
}
