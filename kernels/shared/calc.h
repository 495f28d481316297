/* What each operation of an expression does to one element, for every back end. Called with a constant `op`, each
 * function here shrinks to that one case. */
#ifndef CG_SHARED_CALC_H
#define CG_SHARED_CALC_H

#include "kernels/args/calc.h"
#include "kernels/shared/elementwise.h"
#include "kernels/shared/polar.h"

#define CG_COMPARE(op, x, y)              \
    ((op) == CG_OP_LESS      ? (x) < (y)  \
     : (op) == CG_OP_AT_MOST ? (x) <= (y) \
     : (op) == CG_OP_EQUAL   ? (x) == (y) \
                             : (x) != (y))

/* Processors differ in the sign and payload that they give a NaN, so every NaN is stored as NumPy's `nan`. */
CG_INLINE float cg_stored_f32(float x) {
    return x != x ? cg_f32_of(0x7fc00000) : x;
}
CG_INLINE double cg_stored_f64(double x) {
    return x != x ? cg_f64_of(UINT64_C(0x7ff8) << 48) : x;
}

/* The result has the sign of y. fmod is exact, and so the same in every library. */
CG_INLINE double cg_modulo(double x, double y) {
    const double left = fmod(x, y);
    return left == 0 ? copysign(0.0, y) : (left < 0) != (y < 0) ? left + y : left;
}

/* NaN wins in min and max, and -0 is below +0. */
CG_INLINE double cg_calc_f64(cg_op op, double x, double y) {
    switch (op) {
    case CG_OP_ADD: return x + y;
    case CG_OP_SUBTRACT: return x - y;
    case CG_OP_MULTIPLY: return x * y;
    case CG_OP_DIVIDE: return x / y;
    case CG_OP_NEGATE: return -x;
    case CG_OP_ABS: return fabs(x);
    case CG_OP_MIN: return x == y ? cg_f64_of(cg_f64_bits(x) | cg_f64_bits(y)) : ((x < y) | (x != x)) ? x : y;
    case CG_OP_MAX: return x == y ? cg_f64_of(cg_f64_bits(x) & cg_f64_bits(y)) : ((x > y) | (x != x)) ? x : y;
    case CG_OP_SQRT: return sqrt(x);
    case CG_OP_FLOOR: return floor(x);
    case CG_OP_CEIL: return ceil(x);
    case CG_OP_ROUND: return rint(x);
    case CG_OP_EXP: return cg_exp(x);
    case CG_OP_HYPOT: return cg_hypot(x, y);
    case CG_OP_MODULO: return cg_modulo(x, y);
    case CG_OP_POWER: return cg_pow(x, y);
    case CG_OP_LOG: return cg_log(x);
    case CG_OP_LOG10: return cg_log10(x);
    case CG_OP_SIN: return cg_sin(x);
    case CG_OP_COS: return cg_cos(x);
    case CG_OP_TAN: return cg_tan(x);
    default: return cg_atan2(x, y);
    }
}

/* The long operations are those of f64, rounded. */
CG_INLINE float cg_calc_f32(cg_op op, float x, float y) {
    switch (op) {
    case CG_OP_ADD: return x + y;
    case CG_OP_SUBTRACT: return x - y;
    case CG_OP_MULTIPLY: return x * y;
    case CG_OP_DIVIDE: return x / y;
    case CG_OP_NEGATE: return -x;
    case CG_OP_ABS: return fabsf(x);
    case CG_OP_MIN: return x == y ? cg_f32_of(cg_f32_bits(x) | cg_f32_bits(y)) : ((x < y) | (x != x)) ? x : y;
    case CG_OP_MAX: return x == y ? cg_f32_of(cg_f32_bits(x) & cg_f32_bits(y)) : ((x > y) | (x != x)) ? x : y;
    case CG_OP_SQRT: return sqrtf(x);
    case CG_OP_FLOOR: return floorf(x);
    case CG_OP_CEIL: return ceilf(x);
    case CG_OP_ROUND: return rintf(x);
    case CG_OP_EXP: return cg_exp_f32(x);
    case CG_OP_HYPOT: return cg_hypot_f32(x, y);
    default: return (float)cg_calc_f64(op, x, y);
    }
}

CG_INLINE bool cg_integer_power(int64_t x, int64_t y, int64_t *out) {
    bool fits = true;
    for (*out = 1; y > 0; y >>= 1) {
        if (y & 1)
            fits &= cg_apply_i64(CGDIST_MUL, *out, x, out);
        if (y > 1)
            fits &= cg_apply_i64(CGDIST_MUL, x, x, &x);
    }
    return fits;
}

/* Both give whether the result fits. As in NumPy, x % 0 is 0. */
CG_INLINE bool cg_calc_i64(cg_op op, int64_t x, int64_t y, int64_t *out) {
    switch (op) {
    case CG_OP_ADD: return cg_apply_i64(CGDIST_ADD, x, y, out);
    case CG_OP_SUBTRACT: return cg_apply_i64(CGDIST_SUB, x, y, out);
    case CG_OP_MULTIPLY: return cg_apply_i64(CGDIST_MUL, x, y, out);
    case CG_OP_NEGATE: return cg_apply_i64(CGDIST_SUB, 0, x, out);
    case CG_OP_ABS: return cg_apply_i64(CGDIST_SUB, cg_max(x, 0), cg_min(x, 0), out);
    case CG_OP_MIN: *out = cg_min(x, y); return true;
    case CG_OP_MAX: *out = cg_max(x, y); return true;
    case CG_OP_POWER: return cg_integer_power(x, y, out);
    default:
        *out = y == 0 || y == -1 ? 0 : x % y;
        *out += *out != 0 && (*out < 0) != (y < 0) ? y : 0;
        return true;
    }
}

CG_INLINE bool cg_calc_i32(cg_op op, int32_t x, int32_t y, int32_t *out) {
    int64_t wide = (int64_t)x * y;
    const bool fits = op == CG_OP_MULTIPLY || cg_calc_i64(op, x, y, &wide);
    *out = (int32_t)wide;
    return fits & (*out == wide);
}

/* Where an input holds an element, and for how many elements from there that place moves by the same `step`. */
typedef struct {
    uint32_t offset, step, count;
} cg_stretch_of_input;

CG_INLINE cg_stretch_of_input cg_find_in_input(const cg_calc_args *p, uint32_t repeats, uint32_t element) {
    cg_stretch_of_input found = {element, 1, p->count - element};
    if (!repeats)
        return found;
    found.offset = 0;
    uint32_t stride = 1;
    for (int axis = p->axes - 1; axis >= 0; axis--) {
        const uint32_t length = p->length[axis], before = axis ? element / length : 0;
        const uint32_t index = element - before * length, moves = ~repeats >> axis & 1;
        if (axis == p->axes - 1)
            found.step = moves, found.count = length - index;
        found.offset += moves * index * stride;
        stride *= moves ? length : 1;
        element = before;
    }
    return found;
}

#endif
