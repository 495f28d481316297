/* Jacobi and Gauss-Seidel: sweeps, with a look at the residual now and then. */
#include "kernels/shared/stencil.h"
#include "solver/problem.h"

#include <float.h>

#define PI 3.14159265358979323846
/* Looks come at multiples of these, which depend on the grid alone and which most depths of fusion divide. */
enum { EARLY_LOOK = 24, EARLY = 480, SMALL_LOOK = 120, LARGE_LOOK = 240, WINDOW = 1200 };
#define LARGE_GRID (4 * CG_MIB)

/* One minus the spectral radius of Jacobi's iteration, for k = 1 and no fixed cells. A polynomial stands in for the
 * cosine so that every machine gets the same bits. */
static double jacobi_gap(const cg_problem *p) {
    const cg_operator *op = &p->level.op;
    double sum = 0, weights = 0, slowest = INFINITY;
    for (int a = 0; a < 3; a++) {
        if (p->axis[a] < 0)
            continue;
        int held = 0;
        for (int side = 0; side < 2; side++)
            held += cg_anchors(&op->face[a][side]);
        const double cells = fmax((double)(op->grid.n[a] - (!op->cell_centred && !op->periodic[a])), 2);
        const double x = PI / cells * (held == 1 ? 0.5 : 1),
                     gap = op->weight[a] * x * x / 2 * (1 - x * x / 12 * (1 - x * x / 30));
        sum += held ? gap : 0;
        slowest = fmin(slowest, gap);
        weights += op->weight[a];
    }
    return (sum > 0 ? sum : slowest) / weights;
}

double cg_optimal_omega(const cg_problem *p) {
    const double gap = fmin(jacobi_gap(p), 1);
    return fmin(2 / (1 + sqrt(gap * (2 - gap))), 1.9999);
}

static void warn_if_hopeless(const cg_problem *p) {
    const double omega = p->options.omega, gap = jacobi_gap(p);
    const double rate = p->method == CGDIST_JACOBI ? omega * gap : fmin(2 * gap * omega / (2 - omega), 2 - omega);
    const double sweeps = log(1 / p->options.rtol) / rate;
    if (p->options.iters < 0 && sweeps > (double)p->options.max_iter)
        cg_say(p->job->context, CGDIST_WARNING,
               "on a grid this large, %s may need about %.2g sweeps to converge, and --max-iter is %lld; "
               "cgdist solve needs about ten iterations",
               p->job->what, sweeps, (long long)p->options.max_iter);
}

static int64_t look_interval(const cg_problem *p, int64_t iteration) {
    return cg_box_size(&p->first_guess->whole) > LARGE_GRID ? LARGE_LOOK : iteration < EARLY ? EARLY_LOOK : SMALL_LOOK;
}

/* Once a window: a residual that stands still is a stall, or the rounding floor if it is as small as rounding leaves
 * it. At the floor it may also wander, so there it need only have failed to fall. */
static void look_for_progress(cg_problem *p) {
    cg_progress *s = &p->progress;
    if (s->iteration % WINDOW != 0 || (s->iteration > 0 && s->window_at == s->iteration))
        return;
    const bool still = fabs(p->norm - s->window_norm) <= 1e-10 * s->window_norm;
    if (s->iteration > 0 && (still || p->norm > s->window_norm)) {
        const double size =
            cg_norm_on_level(&p->level, (cg_cells_args){CG_DOT, .u = p->sweeper.u, .source = p->sweeper.u});
        const double noise =
            (p->level.type == CGDIST_F32 ? FLT_EPSILON : DBL_EPSILON) / fmin(p->options.omega, 2 - p->options.omega);
        if (p->norm <= 4 * noise * size)
            p->ending = CG_BY_PRECISION;
        else if (still)
            p->ending = CG_BY_STALL;
    }
    s->window_norm = p->norm;
    s->window_at = s->iteration;
}

/* As many sweeps as take a small part of a second, in whole passes. Nothing but the pace of progress reports and of
 * checkpoints depends on it. */
static int64_t batch_size(const cg_problem *p) {
    const double cells = (double)cg_box_size(&p->first_guess->whole) / p->job->team->size;
    const double budget = (p->job->context->gpu ? 1e11 : 2e8) / (p->level.op.form == CG_PLAIN ? 1 : 20);
    return cg_round_up((int64_t)fmin(budget / cells + 1, 4800), p->level.depth);
}

void cg_run_sweeps(cg_problem *p) {
    const cgdist_solver_options *o = &p->options;
    const bool counted = o->iters >= 0;
    const int64_t last = counted ? o->iters : o->max_iter, batch = batch_size(p);
    int64_t *n = &p->progress.iteration;
    warn_if_hopeless(p);
    while (p->ending == CG_RUNNING) {
        const int64_t interval = look_interval(p, *n);
        if (*n >= last || (!counted && *n % interval == 0)) {
            if (isnan(cg_true_norm(p)))
                return;
            if (!counted && cg_relative(p, p->norm) <= o->rtol)
                p->ending = CG_BY_RTOL;
            else if (*n >= last)
                p->ending = counted ? CG_BY_ITERS : CG_BY_MAX_ITER;
            else
                look_for_progress(p);
        }
        if (p->ending != CG_RUNNING)
            return;
        const int64_t sweeps = cg_min(cg_min(batch, last - *n), counted ? batch : interval - *n % interval);
        cg_sweep(&p->level, &p->sweeper, p->method == CGDIST_GAUSS_SEIDEL ? 2 * sweeps : sweeps);
        *n += sweeps;
        if (counted)
            cg_sync_stream(p->job->device, CG_MAIN);
        if (!cg_problem_step(p, p->norm))
            return;
    }
}
