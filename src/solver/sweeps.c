#include "solver/sweeps.h"
#include "solver/spectrum.h"
#include "solver/sweeper.h"
#include "solver/weights.h"

#include <float.h>

/* Looks come at multiples of these, which depend on the grid alone and which most depths of fusion divide. */
enum { EARLY_LOOK = 24, EARLY = 480, SMALL_LOOK = 120, LARGE_LOOK = 240, WINDOW = 1200 };
#define LARGE_GRID (4 * CG_MIB)
#define STILL 1e-10 /* a relative change in a window that counts as none */

/* The residual at the last look for progress, the error of the flows if only they were wanting, and when that was. */
typedef struct {
    double norm, flux_error;
    int64_t at;
    bool warned;
} window;

typedef struct {
    window window;
    cg_sweeper sweeper;
} sweeping;

static cg_rule rule_of(const cg_description *d) {
    const bool has_fields = d->options.coef || d->along[0] || d->along[1] || d->along[2] || d->absorb;
    return d->op.form == CG_PLAIN                       ? CG_PLAIN_RULE
           : has_fields || !cg_weights_are_tame(&d->op) ? CG_LINKED_RULE
                                                        : CG_UNIFORM_RULE;
}

static cg_sweeper sweeper_of(const cg_description *d, cg_rhs source) {
    return (cg_sweeper){rule_of(d), .needs_states = d->options.fixed, .source = source, .omega = d->options.omega,
                        .colour = d->method == CGDIST_GAUSS_SEIDEL ? 0 : CG_EVERY_CELL};
}

static int depth(const cg_system *sys) {
    const cg_description *d = sys->description;
    const cg_sweeper sweeper = sweeper_of(d, (cg_rhs){d->source, d->constant});
    return cg_sweep_depth(&sys->domain, &sweeper);
}

static int64_t lay_out(void *self, cg_system *sys, int rank, cg_arena *arena) {
    (void)rank;
    cg_sweeper *s = &((sweeping *)self)->sweeper;
    *s = sweeper_of(sys->description, sys->source);
    cg_sweeper_lay_out(&sys->domain, s, arena);
    return 0;
}

static void create(void *self, cg_system *sys) {
    cg_sweeper *s = &((sweeping *)self)->sweeper;
    s->needs_states |= sys->idle_cells > 0;
    cg_sweeper_prepare(&sys->domain, s);
}

static cg_saved_state state(void *self, cg_system *sys) {
    window *w = &((sweeping *)self)->window;
    return (cg_saved_state){1,
                            1,
                            {{&sys->u, sys->domain.type}},
                            {[CG_SAVED_MARKED_AT] = &w->at},
                            {[CG_SAVED_NORM_MARK] = &w->norm, [CG_SAVED_SUM_MARK] = &w->flux_error}};
}

static void warn_if_hopeless(const cg_description *d) {
    const double omega = d->options.omega, gap = cg_jacobi_gap(&d->op);
    const double rate = d->method == CGDIST_JACOBI ? omega * gap : fmin(2 * gap * omega / (2 - omega), 2 - omega);
    const double sweeps = log(1 / d->options.rtol) / rate;
    if (d->options.iters < 0 && sweeps > (double)d->options.max_iter)
        cg_say(d->job->context, CGDIST_WARNING,
               "on a grid this large, %s may need about %.2g sweeps to converge, and --max-iter is %lld; "
               "cgdist solve is far faster",
               d->job->what, sweeps, (long long)d->options.max_iter);
}

static int64_t look_interval(const cg_description *d, int64_t iteration) {
    return cg_box_size(&d->first_guess->whole) > LARGE_GRID ? LARGE_LOOK : iteration < EARLY ? EARLY_LOOK : SMALL_LOOK;
}

static void warn_if_flows_lag(window *w, const cg_stopping *stop) {
    const cg_description *d = stop->sys->description;
    const double sweeps = (double)stop->iteration + WINDOW * log(stop->flows.error / cg_allowed_flux_error(stop)) /
                                                        log(w->flux_error / stop->flows.error);
    if (w->warned || !(sweeps > (double)stop->last))
        return;
    w->warned = true;
    cg_say(d->job->context, CGDIST_WARNING,
           "at this contrast in k, %s may need about %.2g sweeps for its flows to converge, and --max-iter is %lld; "
           "cgdist solve is far faster",
           d->job->what, sweeps, (long long)stop->last);
}

/* Once a window: a residual that stands still is a stall, or the rounding floor if it is as small as rounding leaves
 * it. At the floor it may also wander, so there it need only have failed to fall. Its norm can get there while the
 * error of the flows still falls, so that counts as progress too. */
static void look_for_progress(window *w, const cg_system *sys, cg_stopping *stop) {
    if (stop->iteration % WINDOW != 0 || (stop->iteration > 0 && w->at == stop->iteration))
        return;
    const double flux_error = stop->flows_known ? stop->flows.error : 0;
    const bool still = fabs(stop->norm - w->norm) <= STILL * w->norm;
    if (flux_error > 0 && (w->flux_error == 0 || flux_error < (1 - STILL) * w->flux_error)) {
        warn_if_flows_lag(w, stop);
    } else if (stop->iteration > 0 && (still || stop->norm > w->norm)) {
        const double size = cg_norm(&sys->domain, sys->u), omega = sys->description->options.omega;
        const double noise = (sys->domain.type == CGDIST_F32 ? FLT_EPSILON : DBL_EPSILON) / fmin(omega, 2 - omega);
        if (stop->norm <= 4 * noise * size)
            stop->ending = CG_BY_PRECISION;
        else if (still)
            stop->ending = CG_BY_STALL;
    }
    *w = (window){stop->norm, flux_error, stop->iteration, w->warned};
}

/* As many sweeps as take a small part of a second, in whole passes. Nothing but the pace of progress reports and of
 * checkpoints depends on it. */
static int64_t batch_size(const cg_system *sys, const cg_sweeper *s) {
    const double cells = (double)cg_box_size(&sys->description->first_guess->whole) / sys->job->team->size;
    const double budget = (sys->job->context->gpu ? 1e11 : 2e8) / (s->rule == CG_LINKED_RULE ? 5 : 1);
    return cg_round_up((int64_t)fmin(budget / cells + 1, 4800), s->depth);
}

static void sweep(cg_system *sys, cg_sweeper *s, int64_t sweeps) {
    s->u = sys->u;
    s->spare = sys->spare;
    cg_sweep(&sys->domain, s, s->colour == CG_EVERY_CELL ? sweeps : 2 * sweeps);
    sys->u = s->u;
    sys->spare = s->spare;
    sys->last_pass = (cg_pass){s->last_sweeps, s->last_colour};
}

static void iterate(void *self, cg_system *sys, cg_stopping *stop) {
    sweeping *own = self;
    const int64_t batch = batch_size(sys, &own->sweeper);
    warn_if_hopeless(sys->description);
    do {
        const int64_t done = stop->iteration, interval = look_interval(sys->description, done);
        if (done >= stop->last || (!stop->counted && done % interval == 0)) {
            if (!cg_stopping_measure(stop))
                return;
            cg_stopping_decide(stop);
            if (stop->ending == CG_RUNNING)
                look_for_progress(&own->window, sys, stop);
            if (stop->ending != CG_RUNNING)
                return;
        }
        const int64_t sweeps =
            cg_min(cg_min(batch, stop->last - done), stop->counted ? batch : interval - done % interval);
        sweep(sys, &own->sweeper, sweeps);
        stop->iteration += sweeps;
        if (stop->counted && stop->iteration < stop->last)
            cg_sync_stream(sys->job->device, CG_MAIN);
    } while (cg_stopping_step(stop, stop->norm));
    if (stop->ending == CG_BY_SIGNAL)
        cg_stopping_measure(stop);
}

const cg_method cg_sweeps_method = {sizeof(sweeping), .repeatable = true, .depth = depth,    .lay_out = lay_out,
                                    .create = create, .state = state,     .iterate = iterate};
