#include "solver/conjugate.h"

#define RECURRENCE_FLOOR 1e-17 /* of the residual at the restart: below it, the recurrence says nothing true */

cg_saved_state cg_conjugate_state(cg_conjugate *c, void **u) {
    return (cg_saved_state){
        3,
        {u, &c->r, &c->p},
        .scalars = {[CG_SAVED_RHO] = &c->rho, [CG_SAVED_UNIT] = &c->unit, [CG_SAVED_RESTART_NORM] = &c->restart_norm}};
}

static void restart(cg_conjugate *c, const cg_linear_ops *ops, void *user, double true_norm) {
    c->restart_norm = true_norm;
    c->rho = 0;
    c->unit = true_norm > 0 ? ldexp(1, (int)cg_clamp(ilogb(true_norm), -1000, 1000)) : 1;
    ops->residual(user, 1 / c->unit, c->r);
}

/* Gives the norm of the recurrence's residual, or 0 if there is no step left to take. */
static double step(cg_conjugate *c, const cg_linear_ops *ops, void *user) {
    ops->precondition(user, c->r, &c->z);
    const double rho = ops->dot(user, c->r, c->z);
    if (!(rho > 0))
        return 0;
    ops->direction(user, c->z, c->rho > 0 ? rho / c->rho : 0, c->p);
    void *q = c->z; /* which has served */
    const double curvature = ops->apply(user, c->p, q);
    if (!(curvature > 0))
        return 0;
    c->rho = rho;
    return c->unit * ops->advance(user, rho / curvature, c->unit, c->p, q, c->r);
}

void cg_conjugate_iterate(cg_conjugate *c, const cg_linear_ops *ops, void *user, cg_stopping *stop) {
    if (c->unit == 0) {
        if (!ops->measure(user, stop))
            return;
        restart(c, ops, user, stop->norm);
        if (cg_within_tolerance(stop, stop->norm))
            stop->ending = CG_BY_RTOL;
    }
    while (stop->ending == CG_RUNNING && stop->iteration < stop->last) {
        double norm = step(c, ops, user);
        stop->iteration++;
        if (!(norm > RECURRENCE_FLOOR * c->restart_norm) || cg_within_tolerance(stop, norm)) {
            if (!ops->measure(user, stop))
                return;
            norm = stop->norm;
            if (cg_within_tolerance(stop, norm))
                stop->ending = CG_BY_RTOL;
            else if (!stop->counted && norm > c->restart_norm / 2)
                stop->ending = CG_BY_PRECISION;
            if (stop->ending != CG_BY_RTOL)
                restart(c, ops, user, norm);
        }
        if (stop->ending == CG_RUNNING && !cg_stopping_step(stop, norm))
            break;
    }
    if (stop->ending == CG_RUNNING && cg_agree(stop->sys->job->team) && ops->measure(user, stop))
        cg_stopping_decide(stop);
    else if (stop->ending == CG_BY_SIGNAL)
        ops->measure(user, stop);
}
