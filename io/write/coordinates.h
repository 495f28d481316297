/* The metadata of an HDF5 output: dimension scales, the other companions, and attributes. For rank 0 alone. */
#ifndef CG_COORDINATES_H
#define CG_COORDINATES_H

#include "io/hdf/scope.h"
#include "io/write/layout.h"

/* The datasets exist in `file`. A failure to write goes to the scope, and any other to `error`. */
void cg_write_metadata(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *datasets, int count, cg_error *error);

#endif
