/* Jacobi and Gauss-Seidel: sweeps, with a look at the residual now and then. */
#ifndef CG_SWEEPS_H
#define CG_SWEEPS_H

#include "solver/method.h"

extern const cg_method cg_sweeps_method;

#endif
