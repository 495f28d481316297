/* Opening an HDF5 file to read, and saying what it is when it is not one. */
#ifndef CG_HDF5_OPEN_FILE_H
#define CG_HDF5_OPEN_FILE_H

#include "io/hdf/scope.h"

/* Gives a handle for the caller to hold, or a negative one on failure. */
hid_t cg_open_file(const char *path, cg_error *error);

#endif
