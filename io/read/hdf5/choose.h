/* Which dataset of an HDF5 file is meant, where none is named. */
#ifndef CG_HDF5_CHOOSE_H
#define CG_HDF5_CHOOSE_H

#include "io/read/hdf5/handles.h"

/* Describes a dataset of an open file, usable or not, or gives NULL without memory. */
typedef cg_dataset *cg_describer(hid_t file, const char *path, const char *dataset, cg_error *error);

/* Fills in the name's dataset: NeXus's choice, or else the only numeric array that is not a coordinate. */
bool cg_hdf5_choose(hid_t file, cg_name *name, cg_describer *describe, cg_error *error);

#endif
