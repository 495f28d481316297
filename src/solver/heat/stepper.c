#include "solver/heat/stepper.h"

#include <float.h>

enum { STALL_ALLOWANCE = 64 }; /* a solve that stalls within so many floors has met rounding, and not a hard problem */

/* What is known of u before a solve. */
typedef struct {
    double norm;              /* of its residual */
    double towards_past;      /* how far to go from u to `past` for the least residual */
    double floor, flux_floor; /* what the rounding of u leaves of that norm, and of the flows' bound */
} trend;

typedef struct {
    const cg_system *sys;
    double *totals, *scale;
} surveyor;

static double trend_squares(const void *user, double scale) {
    const surveyor *s = user;
    const cg_domain *domain = &s->sys->domain;
    cg_run_trend(domain->job->device, CG_MAIN,
                 &(cg_trend_args){cg_begin_sums(domain, CG_TREND_TOTALS), s->sys->u, s->sys->source, scale});
    cg_end_sums(domain, CG_TREND_TOTALS, s->totals);
    *s->scale = scale;
    return s->totals[CG_TREND_R_R] + s->totals[CG_TREND_U_U];
}

/* A steady trend goes three times as far as `past`. Much more than that would be fitting noise. */
static trend trend_of(const cg_stepper *s) {
    const cg_system *sys = &s->solver->system;
    double of[CG_TREND_TOTALS], scale = 1;
    cg_scaled_norm(trend_squares, &(surveyor){sys, of, &scale});
    const double best = -of[CG_TREND_R_S] / of[CG_TREND_S_S];
    return (trend){sqrt(of[CG_TREND_R_R]) / scale, isfinite(best) ? fmax(-4, fmin(best, 4)) : 0,
                   DBL_EPSILON * sqrt(of[CG_TREND_U_U]) / scale,
                   DBL_EPSILON * of[CG_TREND_WEIGHT] * cg_flow_unit(sys->description)};
}

/* A solve brings the residual down to rtol of U's, and to the root of rtol of the last field's, so that a decay stays
 * accurate as it fades. It need not pass the rounding floor, nor follow a field into the subnormal numbers. */
static cg_goal goal_of(const cg_stepper *s, double norm, const trend *size) {
    const double rtol = s->solver->system.description->options.rtol;
    const double floor = fmax(size->floor, 0x1p-200 * s->first_norm);
    return (cg_goal){fmin(fmax(fmin(s->first_norm, norm / sqrt(rtol)), floor / rtol), DBL_MAX), size->flux_floor};
}

static void blend(const cg_system *sys, const double *other, double by, double *to) {
    cg_run_blend(sys->job->device, CG_MAIN, &(cg_blend_args){cg_slab_cells(&sys->domain), sys->u, other, by, to});
    cg_fill_halos(&sys->domain, to, sizeof(double), sys->domain.depth);
}

bool cg_stepper_create(cg_stepper *s, cg_solver *solver) {
    const cg_system *sys = &solver->system;
    *s = (cg_stepper){solver};
    blend(sys, sys->u, 0, sys->past);
    return cg_balance_create(&s->balance, sys);
}

/* The floor was that of the field before the solve, which may have been far smaller. */
static void judge_stall(const cg_stepper *s) {
    cg_stopping *stop = &s->solver->stop;
    const trend now = trend_of(s);
    if (now.norm <= STALL_ALLOWANCE * now.floor) {
        stop->reference = fmax(stop->reference, now.norm / stop->sys->description->options.rtol);
        stop->ending = CG_BY_RTOL;
    }
}

bool cg_stepper_solve(cg_stepper *s, bool measured) {
    cg_system *sys = &s->solver->system;
    cg_stopping *stop = &s->solver->stop;
    cg_job_phase(sys->job, CG_COMPUTE);
    const trend last = trend_of(s);
    s->first_norm = s->solves == 0 ? last.norm : s->first_norm;
    double *guess = sys->earlier;
    blend(sys, sys->past, last.towards_past, guess);
    sys->earlier = sys->u;
    sys->u = guess;
    trend size = last;
    if (s->balance.has_sources) {
        cg_balance_apply(&s->balance, sys);
        size = trend_of(s);
    }
    if (!cg_solver_step(s->solver, goal_of(s, last.norm, &size)))
        return false;
    if (s->balance.needed)
        cg_balance_apply(&s->balance, sys);
    if (s->balance.needed && measured)
        cg_stopping_measure(stop);
    if (stop->ending == CG_BY_PRECISION)
        judge_stall(s);
    return cg_solver_is_finite(s->solver);
}

void cg_stepper_advance(cg_stepper *s) {
    static const double towards_earlier[] = {0.5, -1, -1.0 / 3};
    const cg_system *sys = &s->solver->system;
    blend(sys, sys->earlier, towards_earlier[cg_min(s->solves, 2)], sys->past);
    s->iterations += s->solver->stop.iteration;
    s->solves++;
}
