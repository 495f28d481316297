#include "solver/transform/transform.h"
#include "solver/transform/axes.h"
#include "solver/transform/chains.h"
#include "solver/transform/products.h"

typedef struct {
    cg_spectrum spectrum;
    cg_chains chains;
    double *work[2], *panel;
} method;

static int depth(const cg_system *sys) {
    (void)sys;
    return 1;
}

static int64_t lay_out(void *self, cg_system *sys, int rank, cg_arena *arena) {
    (void)rank;
    method *m = self;
    const cg_operator *op = &sys->domain.op;
    const cg_grid *grid = &op->grid;
    const cg_chain chain = cg_chain_of(op);
    cg_spectrum *s = &m->spectrum;
    *s = (cg_spectrum){{cg_modes_of(op, 1), cg_modes_of(op, 2)}, .first = cg_max(grid->first, chain.first)};
    s->rows = cg_max(cg_min(grid->first + grid->rows, chain.last + 1) - s->first, 0);
    int64_t columns = 1;
    for (int which = 0; which < 2; which++) {
        cg_modes_lay_out(&s->axis[which], arena);
        columns *= s->axis[which].families * s->axis[which].slots;
    }
    const int64_t bytes = grid->rows * columns * (int64_t)sizeof(double);
    m->panel = cg_take(arena, cg_max(cg_panel_bytes(&s->axis[0]), cg_panel_bytes(&s->axis[1])));
    m->work[0] = cg_take(arena, bytes);
    m->work[1] = columns <= grid->plane ? sys->spare : cg_take(arena, bytes);
    cg_chains_lay_out(&m->chains, &sys->domain, &chain, s, bytes, arena);
    return 0;
}

static void create(void *self, cg_system *sys) {
    method *m = self;
    cg_modes_tabulate(sys->job->device, &m->spectrum.axis[0]);
    cg_modes_tabulate(sys->job->device, &m->spectrum.axis[1]);
    cg_chains_connect(&m->chains);
}

/* u += the solution for its residual, which is taken in units of 2^exponent. */
static void refine(const method *m, cg_system *sys, int exponent) {
    cg_device *device = sys->job->device;
    const cg_spectrum *s = &m->spectrum;
    const int outermost = sys->domain.op.grid.dims == 3 ? 0 : 1;
    const cg_cells slots = {
        {s->first}, {s->first + s->rows, s->axis[0].slots, s->axis[1].slots}, sys->domain.op, CGDIST_F64};
    int now = 0;
    cg_residual(sys, ldexp(1, -exponent), sys->spare);
    cg_run_fold(device, CG_MAIN, &(cg_fold_args){slots, *s, sys->spare, m->work[now]});
    for (int which = 1; which >= outermost; which--, now = !now)
        cg_transform_axis(device, s, which, CG_TO_WAVES, m->work[now], m->work[!now], m->panel);
    cg_chains_solve(&m->chains, m->work[now], m->work[!now]);
    for (int which = outermost; which <= 1; which++, now = !now)
        cg_transform_axis(device, s, which, CG_TO_CELLS, m->work[now], m->work[!now], m->panel);
    cg_run_unfold(device, CG_MAIN, &(cg_unfold_args){slots, *s, m->work[now], ldexp(1, exponent), sys->u});
    cg_fill_halos(&sys->domain, sys->u, sizeof(double), sys->domain.depth);
}

static cg_saved_state state(void *self, cg_system *sys) {
    (void)self;
    return (cg_saved_state){1, 1, {{&sys->u, CGDIST_F64}}};
}

static void iterate(void *self, cg_system *sys, cg_stopping *stop) {
    double before = INFINITY;
    while (cg_stopping_measure(stop)) {
        cg_stopping_decide(stop);
        /* Short of the rounding floor, a pass gains many digits. */
        if (stop->ending == CG_RUNNING && !stop->counted && !(stop->norm < 0.5 * before))
            stop->ending = CG_BY_PRECISION;
        if (stop->ending != CG_RUNNING || (before < INFINITY && !cg_stopping_step(stop, stop->norm)))
            return;
        before = stop->norm;
        refine(self, sys, before > 0 ? (int)cg_clamp(ilogb(before), -1000, 1000) : 0);
        stop->iteration++;
    }
}

const cg_method cg_transform_method = {sizeof(method),   .totals = 1,    .depth = depth,    .lay_out = lay_out,
                                       .create = create, .state = state, .iterate = iterate};
