/* Reading a box of a dataset, by one of three routes: pread for contiguous values, our own filters for chunks, and
 * H5Dread for all the rest. The first two run on several threads; HDF5 itself is only ever entered by one at a time. */
#ifndef CG_HDF5_VALUES_H
#define CG_HDF5_VALUES_H

#include "io/read/hdf5/handles.h"

/* As cg_dataset_read, for a box that is not empty. */
bool cg_hdf5_read(cg_dataset *dataset, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error);

#endif
