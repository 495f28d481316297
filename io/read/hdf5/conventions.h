/* The second step of opening a dataset: what attributes and headers say about its values. That is CF's
 * conventions, ODIM's for radar data, and column-major order. */
#ifndef CG_HDF5_CONVENTIONS_H
#define CG_HDF5_CONVENTIONS_H

#include "io/read/hdf5/handles.h"

bool cg_hdf5_conventions(cg_dataset *dataset, bool raw, cg_error *error);

#endif
