/* The HDF5 side of an output, on rank 0: the file, the dataset, its attributes and its coordinates. */
#ifndef CG_SKELETON_H
#define CG_SKELETON_H

#include "io/hdf.h"
#include "io/output.h"

/* Both give the dataset; the scope holds it and its file. An uncompressed one has its space allocated but not filled.
 */
hid_t cg_create_skeleton(cg_scope *scope, const char *path, const cg_output *output);
hid_t cg_reopen_skeleton(cg_scope *scope, const char *path, const cg_output *output);

void cg_write_attributes(cg_scope *scope, hid_t object, const cg_attribute *attributes, int count);

#endif
