#include "solver/conjugate.h"

enum { PATIENCE = 20 }; /* iterations in which the residual must halve, unless it is at the rounding floor */

static double unit_near(double norm) {
    return norm > 0 ? ldexp(1, (int)cg_clamp(ilogb(norm), -1000, 1000)) : 1;
}

/* Sets the true norm, and gives the sum of the residual's magnitudes. The last iteration's unit serves, unless the
 * squares leave the range in it. */
static double measure(cg_conjugate *c, const cg_linear_ops *ops, void *user, cg_stopping *stop) {
    double totals[CG_DEFECT_TOTALS] = {0};
    if (c->unit > 0)
        ops->defect(user, c->unit, totals);
    if (totals[CG_DEFECT_SQUARES] > 0x1p-60 && totals[CG_DEFECT_SQUARES] < 0x1p60) {
        stop->norm = c->unit * sqrt(totals[CG_DEFECT_SQUARES]);
    } else if (cg_stopping_measure(stop)) {
        c->unit = unit_near(stop->norm);
        ops->defect(user, c->unit, totals);
    }
    return totals[CG_DEFECT_MAGNITUDES];
}

/* The norm is set by the cells that conduct least, and the sum by those that conduct best, so either counts. */
static bool has_stalled(cg_conjugate *c, const cg_stopping *stop, double sum) {
    double *const marks[] = {&c->norm_mark, &c->sum_mark};
    const double now[] = {stop->norm, sum};
    for (int i = 0; i < 2; i++)
        if (now[i] > 0 && (*marks[i] == 0 || now[i] < *marks[i] / 2)) {
            *marks[i] = now[i];
            c->marked_at = stop->iteration;
        }
    return stop->iteration - c->marked_at >= PATIENCE;
}

/* Minimises the error's energy over z and p; over z alone if p is zero, or too nearly a multiple of z. */
static void step(const cg_linear_ops *ops, void *user, double unit) {
    double of[CG_PRODUCTS];
    ops->precondition(user);
    ops->products(user, of);
    const double beta = of[CG_Z_A_P] / of[CG_P_A_P], curvature = of[CG_Z_A_Z] - beta * of[CG_Z_A_P];
    if (curvature > 1e-4 * of[CG_Z_A_Z]) {
        const double alpha = (of[CG_Z_R] - beta * of[CG_P_R]) / curvature;
        ops->descend(user, alpha, of[CG_P_R] / of[CG_P_A_P] - alpha * beta, unit);
    } else if (of[CG_Z_A_Z] > 0) {
        ops->descend(user, of[CG_Z_R] / of[CG_Z_A_Z], 0, unit);
    }
}

void cg_conjugate_iterate(cg_conjugate *c, const cg_linear_ops *ops, void *user, cg_stopping *stop) {
    for (;;) {
        const double sum = measure(c, ops, user, stop);
        if (isnan(stop->norm) || stop->ending == CG_BY_SIGNAL)
            return;
        cg_stopping_decide(stop);
        if (stop->ending == CG_RUNNING && has_stalled(c, stop, sum) && !stop->counted)
            stop->ending = CG_BY_PRECISION;
        if (stop->ending != CG_RUNNING)
            return;
        step(ops, user, c->unit);
        c->unit = unit_near(stop->norm);
        stop->iteration++;
        if (!cg_stopping_step(stop, stop->norm) && stop->ending != CG_BY_SIGNAL)
            return;
    }
}
