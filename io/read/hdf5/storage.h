/* The last step of opening a dataset: making sure that the values it declares are there. HDF5 reads a missing virtual
 * source, or external storage that is too short, as fill values and reports nothing. */
#ifndef CG_HDF5_STORAGE_H
#define CG_HDF5_STORAGE_H

#include "io/read/hdf5/handles.h"

/* Also lists the files behind the dataset, and settles the route by which it is read. */
bool cg_check_storage(cg_dataset *dataset, cg_error *error);

#endif
