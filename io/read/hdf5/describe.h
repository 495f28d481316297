/* The first step of opening a dataset: its shape, element type and layout. */
#ifndef CG_HDF5_DESCRIBE_H
#define CG_HDF5_DESCRIBE_H

#include "io/read/hdf5/handles.h"

/* Opens it, and fails where the values are not numbers; `dataset` can be listed even then. */
bool cg_hdf5_describe(cg_dataset *dataset, hid_t file, const char *path, cg_error *error);

#define CG_CACHE_BYTES (32 * CG_MIB) /* of HDF5's for a dataset's chunks, as a rule */

/* Opens it again, with an empty cache of another size, which HDF5 only takes when it is not open. */
void cg_hdf5_reopen(const cg_dataset *dataset, cg_hdf_scope *scope, int64_t cache_bytes);

/* The access list for a dataset's values, held by the scope. */
hid_t cg_dataset_access(cg_hdf_scope *scope, int64_t cache_bytes);

#endif
