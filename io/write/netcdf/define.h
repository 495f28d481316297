/* The structure of a netCDF-4 output, which netCDF-C makes. The values follow through HDF5. For rank 0 alone. */
#ifndef CG_NETCDF_DEFINE_H
#define CG_NETCDF_DEFINE_H

#include "io/netcdf/available.h"
#include "io/write/contents.h"
#include "io/write/temporary.h"

/* Writes the dimensions, variables and inherited attributes to an empty file. No dimension that is unlimited has a
 * record yet. */
bool cg_define_netcdf(const cg_temporary *file, const cg_contents *contents, cg_error *error);

#endif
