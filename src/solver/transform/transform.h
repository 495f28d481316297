/* The direct method for constant coefficients: the operator's eigenvectors along the axes within a slab leave one chain
 * of equations along the split axis for each wave. An iteration solves for the true residual and adds the result. */
#ifndef CG_TRANSFORM_H
#define CG_TRANSFORM_H

#include "solver/method.h"

extern const cg_method cg_transform_method;

#endif
