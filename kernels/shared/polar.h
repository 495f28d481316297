/* The length and the angle of a point, with the special cases of C's hypot and atan2, and the same bits everywhere. */
#ifndef CG_SHARED_POLAR_H
#define CG_SHARED_POLAR_H

#include "kernels/shared/sine.h"

CG_INLINE double cg_hypot(double x, double y) {
    x = fabs(x), y = fabs(y);
    const double large = x < y ? y : x, small = x < y ? x : y;
    const double scale = large > 0x1p500 ? 0x1p-600 : large < 0x1p-450 ? 0x1p700 : 1;
    const double back = large > 0x1p500 ? 0x1p600 : large < 0x1p-450 ? 0x1p-700 : 1;
    const double a = large * scale, b = small * scale, value = sqrt(fma(a, a, b * b)) * back;
    return ((x == (double)INFINITY) | (y == (double)INFINITY)) ? (double)INFINITY : value;
}

CG_INLINE float cg_hypot_f32(float x, float y) {
    const float value = (float)sqrt(fma((double)x, (double)x, (double)y * (double)y));
    return ((fabsf(x) == INFINITY) | (fabsf(y) == INFINITY)) ? INFINITY : value;
}

/* atan(t + tail) for t in [0, 1], as atan(c) + atan((t - c) / (1 + c t)), where c is the nearest of 0, 1/2 and 1. */
CG_INLINE cg_pair cg_small_arctangent(double t, double tail) {
    const double c = t <= 0.25 ? 0 : t <= 0.75 ? 0.5 : 1;
    const double known = t <= 0.25 ? 0 : t <= 0.75 ? 0x1.dac670561bb4fp-2 : CG_HALF_PI_HEAD / 2;
    const double known_tail = t <= 0.25 ? 0 : t <= 0.75 ? 0x1.a2b7f222f65e2p-56 : CG_HALF_PI_TAIL / 2;
    const double under = fma(c, t, 1.0), u = (t - c) / under, z = u * u;
    const double u_tail = (fma(-u, fma(c, t, 1 - under), fma(-u, under, t - c)) + tail * fma(-u, c, 1.0)) / under;
    double p = -1 / 27.0;
    p = fma(p, z, 1 / 25.0);
    p = fma(p, z, -1 / 23.0);
    p = fma(p, z, 1 / 21.0);
    p = fma(p, z, -1 / 19.0);
    p = fma(p, z, 1 / 17.0);
    p = fma(p, z, -1 / 15.0);
    p = fma(p, z, 1 / 13.0);
    p = fma(p, z, -1 / 11.0);
    p = fma(p, z, 1 / 9.0);
    p = fma(p, z, -1 / 7.0);
    p = fma(p, z, 1 / 5.0);
    p = fma(p, z, -1 / 3.0);
    const double head = known + u;
    const cg_pair angle = {head, fma(u * z, p, known - head + u + fma(u_tail, 1 - z, known_tail))};
    return angle;
}

CG_INLINE double cg_atan2(double y, double x) {
    const bool steep = fabs(y) > fabs(x), left = copysign(1.0, x) < 0;
    const double small = steep ? fabs(x) : fabs(y), large = steep ? fabs(y) : fabs(x);
    /* The quotient's remainder must not underflow. */
    const double scale = ((small < 0x1p-900) & (large < 0x1p900)) ? 0x1p110 : 1;
    const double t = large == 0 ? 0 : small == large ? 1 : small / large;
    const double tail = fma(-t, large * scale, small * scale) / (large * scale);
    const cg_pair a = cg_small_arctangent(t, tail == tail ? tail : 0);
    const double right_angles = steep ? 1 : left ? 2 : 0, sign = steep == left ? 1 : -1;
    const double head = fma(sign, a.head, right_angles * CG_HALF_PI_HEAD);
    const double lost = fma(sign, a.head, right_angles * CG_HALF_PI_HEAD - head);
    const double value = copysign(head + (lost + fma(sign, a.tail, right_angles * CG_HALF_PI_TAIL)), y);
    return ((x == x) & (y == y)) ? value : (double)NAN;
}

#endif
