/* The kernels' functions one value at a time, as the serial path asks for them. */
#ifndef CG_CALC_FUNCTION_H
#define CG_CALC_FUNCTION_H

#include "base/expression.h"

double cg_function_value(cg_op op, cgdist_dtype type, double x, double y);

#endif
