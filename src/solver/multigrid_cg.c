#include "solver/multigrid_cg.h"
#include "solver/conjugate.h"
#include "solver/multigrid.h"

typedef struct {
    cg_system *sys;
    cg_conjugate conjugate;
    cg_multigrid multigrid;
} method;

static double apply(void *user, void *p, void *q) {
    const cg_domain *domain = &((method *)user)->sys->domain;
    cg_fill_halos(domain, p, sizeof(double), domain->depth);
    cg_run_apply(domain->job->device, CG_MAIN, &(cg_apply_args){cg_begin_sums(domain, 1), .p = p, .q = q});
    return cg_end_sum(domain);
}

static void precondition(void *user, void *r, void **z) {
    method *m = user;
    cg_multigrid_cycle(&m->multigrid, r, z, &m->sys->spare);
}

static double dot(void *user, const void *x, const void *y) {
    return cg_dot(&((method *)user)->sys->domain, x, y);
}

static void direction(void *user, const void *z, double beta, void *p) {
    const cg_domain *domain = &((method *)user)->sys->domain;
    cg_run_direction(domain->job->device, CG_MAIN,
                     &(cg_direction_args){cg_slab_cells(domain), .z = z, .beta = beta, .p = p});
}

static double advance(void *user, double alpha, double unit, const void *p, const void *q, void *r) {
    const cg_system *sys = ((method *)user)->sys;
    cg_run_advance(sys->job->device, CG_MAIN,
                   &(cg_advance_args){cg_begin_sums(&sys->domain, 1), .p = p, .q = q, .alpha = alpha, .unit = unit,
                                      .u = sys->u, .r = r});
    return sqrt(cg_end_sum(&sys->domain));
}

static bool measure(void *user, cg_stopping *stop) {
    const cg_system *sys = ((method *)user)->sys;
    cg_fill_halos(&sys->domain, sys->u, sizeof(double), sys->domain.depth);
    return cg_stopping_measure(stop);
}

static void residual(void *user, double scale, void *r) {
    cg_residual(((method *)user)->sys, scale, r);
}

static int depth(const cg_system *sys) {
    return cg_multigrid_depth(&sys->domain);
}

static int64_t grain(const cg_system *sys, int ranks) {
    return cg_multigrid_grain(&sys->domain.op, ranks);
}

static int64_t lay_out(void *self, cg_system *sys, int rank, cg_arena *arena) {
    method *m = self;
    const cg_grid *grid = &sys->domain.op.grid;
    m->conjugate.r = cg_take_field(arena, grid, sizeof(double));
    m->conjugate.p = cg_take_field(arena, grid, sizeof(double));
    m->conjugate.z = cg_take_field(arena, grid, sizeof(double));
    return cg_multigrid_lay_out(&m->multigrid, &sys->domain, rank, arena);
}

static void create(void *self, cg_system *sys) {
    method *m = self;
    m->sys = sys;
    cg_multigrid_build(&m->multigrid);
}

static cg_saved_state state(void *self, cg_system *sys) {
    return cg_conjugate_state(&((method *)self)->conjugate, &sys->u);
}

static void iterate(void *self, cg_system *sys, cg_stopping *stop) {
    static const cg_linear_ops ops = {.apply = apply,
                                      .precondition = precondition,
                                      .dot = dot,
                                      .direction = direction,
                                      .advance = advance,
                                      .measure = measure,
                                      .residual = residual};
    (void)sys;
    cg_conjugate_iterate(&((method *)self)->conjugate, &ops, self, stop);
}

const cg_method cg_multigrid_method = {sizeof(method),     .totals = 1,      .depth = depth, .grain = grain,
                                       .lay_out = lay_out, .create = create, .state = state, .iterate = iterate};
