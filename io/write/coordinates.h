/* The dimension scales that an output's datasets inherit from the inputs. For rank 0 alone. */
#ifndef CG_COORDINATES_H
#define CG_COORDINATES_H

#include "io/hdf/scope.h"
#include "io/write/layout.h"

/* The datasets exist in `file`. Those in one group share a scale that they inherit from the same axis of an input. */
void cg_attach_coordinates(cg_hdf_scope *scope, hid_t file, const cg_output_dataset *datasets, int count);

#endif
