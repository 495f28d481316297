/* Where what netCDF shows of a file is not what HDF5 does. */
#ifndef CG_HDF5_NETCDF4_H
#define CG_HDF5_NETCDF4_H

#include "io/hdf/objects.h"

bool cg_is_netcdf4(cg_hdf_scope *scope, hid_t dataset);

/* A variable that is named like a dimension, but is not its coordinate, is stored under another name. The first gives
 * the path under which a variable is stored, and the second changes that back. */
void cg_stored_path(hid_t place, const char *path, char stored[PATH_MAX]);
void cg_show_path(char *path);

/* The scale that stands for the dimension of an axis: the dataset itself, or one that the scope holds; or negative. */
hid_t cg_dimension_scale(cg_hdf_scope *scope, hid_t dataset, int axis);

/* A variable has as many records as the longest of its unlimited dimension. This lengthens its stored shape to that,
 * and gives whether it was short. */
bool cg_count_records(cg_hdf_scope *scope, hid_t dataset, int axes, int64_t *lengths);

/* What the records that a variable of numbers lacks hold. */
long double cg_record_fill(cg_hdf_scope *scope, hid_t dataset, cg_kind kind);

#endif
