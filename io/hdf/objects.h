/* What an HDF5 object says of itself: its identity, its attributes and its dimension scales. */
#ifndef CG_HDF_OBJECTS_H
#define CG_HDF_OBJECTS_H

#include "io/hdf/scope.h"
#include "io/numbers.h"

#include <limits.h>

/* Tells the same object under two names. */
typedef struct {
    unsigned long file;
    unsigned char place[16];
} cg_object_id;

bool cg_identify(cg_hdf_scope *scope, hid_t object, cg_object_id *id);
void cg_path_of(cg_hdf_scope *scope, hid_t object, char path[PATH_MAX]); /* of the file that holds it */

/* Attributes. Reading gives false, or a count of 0, where there is no such attribute or it is of another kind. */
bool cg_has_attribute(cg_hdf_scope *scope, hid_t object, const char *name);
bool cg_read_text(cg_hdf_scope *scope, hid_t object, const char *name, char *text, size_t size);
cg_numbers cg_read_numbers(cg_hdf_scope *scope, hid_t object, const char *name);

/* The dimension scale of one axis, held by the scope, or a negative id. */
hid_t cg_scale_of(cg_hdf_scope *scope, hid_t dataset, int axis);

/* The NAME of the scale that stands in for a netCDF dimension without a variable starts so. */
#define CG_BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable"
bool cg_is_bare_dimension(cg_hdf_scope *scope, hid_t dataset);

#endif
