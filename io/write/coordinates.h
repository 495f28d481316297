/* An output's metadata, as far as it is written through HDF5. For rank 0 alone. A failure to write goes to the scope,
 * and any other to `error`. */
#ifndef CG_COORDINATES_H
#define CG_COORDINATES_H

#include "io/hdf/scope.h"
#include "io/write/contents.h"

/* In HDF5's layout, where only the datasets exist so far: dimension scales, the other companions, and attributes. */
void cg_write_metadata(cg_hdf_scope *scope, hid_t file, const cg_contents *contents, cg_error *error);

/* In a file that netCDF has defined: gives all variables their records, the companions their values, and the
 * datasets cgdist's own attributes, which netCDF would store as lists of one. */
void cg_fill_netcdf(cg_hdf_scope *scope, hid_t file, const cg_contents *contents, cg_error *error);

#endif
