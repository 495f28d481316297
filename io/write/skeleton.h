/* The HDF5 side of an output, for rank 0 alone: the file, its datasets and their attributes. Failures go to the scope.
 */
#ifndef CG_SKELETON_H
#define CG_SKELETON_H

#include "io/hdf/types.h"
#include "io/write/layout.h"

/* Both give the file, which the scope holds. */
hid_t cg_create_skeleton(cg_hdf_scope *scope, const char *path);
hid_t cg_reopen_skeleton(cg_hdf_scope *scope, const char *path);

/* Gives the dataset, for the caller to hold. An uncompressed one has its space allocated but not filled. */
hid_t cg_create_dataset(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *layout);

#endif
