/* An operator with constant coefficients, taken apart by axis. Not collective. */
#ifndef CG_TRANSFORM_AXES_H
#define CG_TRANSFORM_AXES_H

#include "kernels/args/transform.h"

/* For axis 1 or 2, with no tables yet. A 2D grid's axis 1 has the constant alone. */
cg_modes cg_modes_of(const cg_operator *op, int axis);

cg_chain cg_chain_of(const cg_operator *op);

#endif
