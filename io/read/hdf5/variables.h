/* HDF5's datasets and dimension scales, as the variables and dimensions that netCDF takes them for. These are the
 * entries of cg_file_format of the same names. */
#ifndef CG_HDF5_VARIABLES_H
#define CG_HDF5_VARIABLES_H

#include "io/read/hdf5/handles.h"

bool cg_hdf5_variable(const cg_dataset *dataset, const char *path, cg_store *store, cg_stored *found);
void cg_hdf5_values(const cg_dataset *dataset, const cg_stored *stored, cg_store *store, void *out);
cg_attributes cg_hdf5_globals(const cg_dataset *dataset, cg_store *store);

/* For a listing, in which a name that cannot be read is just left out. */
const char *cg_hdf5_dimension_name(const cg_dataset *dataset, int axis, cg_store *store);

#endif
