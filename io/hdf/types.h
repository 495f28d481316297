/* Attributes and coordinates between HDF5 and the model of metadata. */
#ifndef CG_HDF_TYPES_H
#define CG_HDF_TYPES_H

#include "io/hdf/scope.h"
#include "metadata/attributes.h"

/* Gives false for anything but numbers and text. */
bool cg_value_type_of(cg_hdf_scope *scope, hid_t stored, cg_value_type *type);

/* The type of such values in memory, which lasts as long as the scope. */
hid_t cg_hdf_type(cg_hdf_scope *scope, cg_value_type type);

/* Moves strings that HDF5 has read into the store. One that was never written becomes empty. */
void cg_adopt_strings(cg_hdf_scope *scope, cg_store *store, char **strings, int64_t count);

/* Those that hold numbers or text, but for the ones that make up HDF5's and netCDF's dimensions. */
cg_attributes cg_read_attributes(cg_hdf_scope *scope, hid_t object, cg_store *store);

void cg_write_attributes(cg_hdf_scope *scope, hid_t object, const cg_attribute *attributes, int count);

#endif
