/* netCDF-3 files: classic, with 64-bit offsets, and CDF-5. */
#ifndef CG_NETCDF3_READER_H
#define CG_NETCDF3_READER_H

#include "io/read/format.h"

extern const cg_file_format cg_netcdf3_format;

#endif
