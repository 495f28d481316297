/* The reader of HDF5, and so of netCDF-4, MATLAB v7.3 and JLD2. Nothing in this folder is collective. */
#ifndef CG_HDF5_READER_H
#define CG_HDF5_READER_H

#include "io/hdf/scope.h"
#include "io/read/format.h"

extern const cg_file_format cg_hdf5_format;

bool cg_is_hdf5(const char *path);

#endif
