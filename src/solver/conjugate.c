/* Conjugate gradients with a multigrid preconditioner.
 *
 * The recurrence's residual only says when to look at the true one. If that is not small enough, the iteration starts
 * afresh from it, until that stops helping. r and p are kept in a power-of-two unit near the residual's size, so that
 * their products stay in range. */
#include "solver/multigrid.h"

#define RECURRENCE_FLOOR 1e-17 /* of the residual at the restart: below it, the recurrence says nothing true */

/* Needs the true norm in p->norm. */
static void restart(cg_problem *p) {
    cg_progress *s = &p->progress;
    s->restart_norm = p->norm;
    s->rho = 0;
    s->unit = p->norm > 0 ? ldexp(1, (int)cg_clamp(ilogb(p->norm), -1000, 1000)) : 1;
    cg_run_on_level(&p->level, (cg_cells_args){CG_RESIDUAL, .u = p->sweeper.u, .source = p->sweeper.source,
                                               .constant = p->sweeper.constant, .out = p->r, .scale = 1 / s->unit});
}

/* Gives the norm of the recurrence's residual, or 0 if there is no step left to take. */
static double iterate(cg_problem *p) {
    cg_level *level = &p->level;
    cg_progress *s = &p->progress;
    cg_multigrid_cycle(p->multigrid, p->r, &p->z, &p->sweeper.spare);
    const double rho = cg_sum_on_level(level, (cg_cells_args){CG_DOT, .u = p->r, .source = p->z, .scale = 1});
    if (!(rho > 0))
        return 0;
    cg_run_on_level(level,
                    (cg_cells_args){CG_DIRECTION, .out = p->p, .p = p->z, .factor = s->rho > 0 ? rho / s->rho : 0});
    cg_exchange(level, p->p, sizeof(double), level->depth);
    const double curvature =
        cg_sum_on_level(level, (cg_cells_args){CG_APPLY, .correction = true, .u = p->p, .out = p->z});
    if (!(curvature > 0))
        return 0;
    s->rho = rho;
    return s->unit *
           sqrt(cg_sum_on_level(level, (cg_cells_args){CG_STEP, .out = p->sweeper.u, .r = p->r, .p = p->p, .q = p->z,
                                                       .factor = rho / curvature, .scale = s->unit}));
}

static double measure(cg_problem *p) {
    cg_exchange(&p->level, p->sweeper.u, sizeof(double), p->level.depth);
    return cg_true_norm(p);
}

void cg_run_conjugate_gradients(cg_problem *p) {
    const cgdist_solver_options *o = &p->options;
    cg_progress *s = &p->progress;
    const bool counted = o->iters >= 0;
    const int64_t last = counted ? o->iters : o->max_iter;
    cg_multigrid_build(p->multigrid);
    if (s->unit == 0) {
        if (isnan(measure(p)))
            return;
        restart(p);
        p->ending = !counted && cg_relative(p, p->norm) <= o->rtol ? CG_BY_RTOL : CG_RUNNING;
    }
    while (p->ending == CG_RUNNING && s->iteration < last) {
        double norm = iterate(p);
        s->iteration++;
        if (!(norm > RECURRENCE_FLOOR * s->restart_norm) || (!counted && cg_relative(p, norm) <= o->rtol)) {
            if (isnan(norm = measure(p)))
                return;
            if (!counted && cg_relative(p, norm) <= o->rtol)
                p->ending = CG_BY_RTOL;
            else if (!counted && norm > s->restart_norm / 2)
                p->ending = CG_BY_PRECISION;
            if (p->ending != CG_BY_RTOL)
                restart(p);
        }
        if (p->ending == CG_RUNNING && !cg_problem_step(p, norm))
            break;
    }
    if (p->ending == CG_RUNNING && cg_agree(p->job->team) && !isnan(measure(p)))
        p->ending = counted ? CG_BY_ITERS : cg_relative(p, p->norm) <= o->rtol ? CG_BY_RTOL : CG_BY_MAX_ITER;
    else if (p->ending == CG_BY_SIGNAL)
        measure(p);
}
