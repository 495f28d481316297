/* The first step of opening a dataset: its shape, element type and layout. */
#ifndef CG_HDF5_DESCRIBE_H
#define CG_HDF5_DESCRIBE_H

#include "io/read/hdf5/handles.h"

/* Opens it, and fails where the values are not numbers; `dataset` can be listed even then. */
bool cg_hdf5_describe(cg_dataset *dataset, hid_t file, const char *path, cg_error *error);

/* The access list for a dataset's values, held by the scope. */
hid_t cg_dataset_access(cg_hdf_scope *scope, int64_t cache_bytes);

#endif
