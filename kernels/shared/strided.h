/* One run of a strided copy. */
#ifndef CG_SHARED_STRIDED_H
#define CG_SHARED_STRIDED_H

#include "kernels/args/strided.h"

CG_INLINE int64_t cg_integer_element(const void *data, cgdist_element element, int64_t at) {
    switch (element) {
    case CGDIST_INT8: return ((const int8_t *)data)[at];
    case CGDIST_UINT8: return ((const uint8_t *)data)[at];
    case CGDIST_BOOL: return ((const uint8_t *)data)[at] != 0;
    case CGDIST_INT16: return ((const int16_t *)data)[at];
    case CGDIST_UINT16: return ((const uint16_t *)data)[at];
    case CGDIST_INT32: return ((const int32_t *)data)[at];
    case CGDIST_UINT32: return ((const uint32_t *)data)[at];
    default: return ((const int64_t *)data)[at];
    }
}

CG_INLINE double cg_real_of_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? (double)NAN : (double)INFINITY)
                        : exponent == 0 ? fraction * 0x1p-24
                                        : (1024 + fraction) * 0x1p-25 * (double)(1U << exponent);
    return bits >> 15 ? -size : size;
}

CG_INLINE double cg_real_of_bfloat(uint16_t bits) {
    const uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

CG_INLINE double cg_real_element(const void *data, cgdist_element element, int64_t at) {
    switch (element) {
    case CGDIST_FLOAT64: return ((const double *)data)[at];
    case CGDIST_FLOAT32: return ((const float *)data)[at];
    case CGDIST_FLOAT16: return cg_real_of_half(((const uint16_t *)data)[at]);
    case CGDIST_BFLOAT16: return cg_real_of_bfloat(((const uint16_t *)data)[at]);
    default: return (double)cg_integer_element(data, element, at);
    }
}

/* All the loads come before the stores, which they might else have to wait for. */
#define CG_MOVE_RUN(value_type, load, target_type)                              \
    do {                                                                        \
        value_type run[CG_STRIDED_RUN];                                         \
        for (int r = 0; r < CG_STRIDED_RUN; r++) {                              \
            const int64_t at = from + cg_min(r, length - 1) * from_step;        \
            run[r] = load;                                                      \
        }                                                                       \
        for (int r = 0; r < CG_STRIDED_RUN; r++)                                \
            if (r < length)                                                     \
                ((target_type *)a->to)[to + r * to_step] = (target_type)run[r]; \
    } while (0)

CG_INLINE void cg_copy_strided_item(const cg_copy_strided_args *a, int64_t i) {
    const int64_t from_step = a->from_stride[a->run_axis], to_step = a->to_stride[a->run_axis];
    int64_t from = 0, to = 0, length = 0;
    for (int axis = a->axes - 1; axis >= 0; axis--) {
        const bool runs = axis == a->run_axis;
        const int64_t places = runs ? cg_ceil_div(a->count[axis], CG_STRIDED_RUN) : a->count[axis];
        const int64_t rest = axis ? i / places : 0, index = (i - rest * places) * (runs ? CG_STRIDED_RUN : 1);
        length = runs ? a->count[axis] - index : length;
        from += index * a->from_stride[axis];
        to += index * a->to_stride[axis];
        i = rest;
    }
    if (a->element == CGDIST_FLOAT64)
        CG_MOVE_RUN(double, ((const double *)a->from)[at], double);
    else if (a->element == CGDIST_FLOAT32 && a->type == CGDIST_F32)
        CG_MOVE_RUN(float, ((const float *)a->from)[at], float);
    else
        for (int64_t r = 0; r < cg_min(length, CG_STRIDED_RUN); r++, from += from_step, to += to_step)
            if (cg_is_float(a->type))
                cg_set_real(a->to, a->type, to, cg_real_element(a->from, a->element, from));
            else
                cg_set_integer(a->to, a->type, to, cg_integer_element(a->from, a->element, from));
}
#undef CG_MOVE_RUN

#endif
