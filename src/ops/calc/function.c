#include "ops/calc/function.h"
#include "check/serial.h"
#include "kernels/shared/calc.h"

CG_WITH_FMA static double value_of(cg_op op, cgdist_dtype type, double x, double y) {
    return type == CGDIST_F32 ? cg_calc_f32(op, (float)x, (float)y) : cg_calc_f64(op, x, y);
}

double cg_function_value(cg_op op, cgdist_dtype type, double x, double y) {
    return value_of(op, type, x, y);
}
