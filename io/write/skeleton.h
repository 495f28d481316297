/* An output without its datasets' values, in HDF5's layout or netCDF's, for rank 0 alone. HDF5's failures go to the
 * scope. */
#ifndef CG_SKELETON_H
#define CG_SKELETON_H

#include "io/hdf/types.h"
#include "io/write/layout.h"
#include "io/write/temporary.h"

/* Both give the file, which the scope holds. The first writes all but the datasets' values and late attributes. */
hid_t cg_create_skeleton(cg_hdf_scope *scope, const cg_temporary *temporary, const cg_output_dataset *datasets,
                         int count, cg_error *error);
hid_t cg_reopen_skeleton(cg_hdf_scope *scope, const char *path);

/* Where values that are not compressed go: the blocks of a lattice, each of which is in C order at its offset. */
typedef struct {
    cg_tiling blocks;
    int64_t *offsets; /* for free() */
} cg_places;

/* Gives such a dataset its space in the file, without filling it. */
cg_places cg_allocate_places(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *layout, cg_error *error);

#endif
