/* The uniform rule of the sweeps, for an operator that has no fields. Not collective. */
#ifndef CG_WEIGHTS_H
#define CG_WEIGHTS_H

#include "kernels/args/sweep.h"

/* Whether the weights would stay well inside the range of f32. */
bool cg_weights_are_tame(const cg_operator *op);

cg_weights cg_weights_of(const cg_operator *op, cgdist_dtype type, double omega);

#endif
