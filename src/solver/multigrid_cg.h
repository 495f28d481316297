/* Conjugate gradients with a multigrid cycle as the preconditioner. */
#ifndef CG_MULTIGRID_CG_H
#define CG_MULTIGRID_CG_H

#include "solver/method.h"

extern const cg_method cg_multigrid_method;

#endif
