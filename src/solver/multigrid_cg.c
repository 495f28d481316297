#include "solver/multigrid_cg.h"
#include "solver/conjugate.h"
#include "solver/multigrid/cycle.h"
#include "solver/multigrid/hierarchy.h"
#include "solver/multigrid/workshop.h"

/* The residual is the finest level's y, and its correction z that level's x. */
typedef struct {
    cg_system *sys;
    cg_conjugate conjugate;
    cg_hierarchy hierarchy;
    void *p;
} method;

static void defect(void *user, double unit, double totals[CG_DEFECT_TOTALS]) {
    const method *m = user;
    const cg_system *sys = m->sys;
    cg_run_defect(sys->job->device, CG_MAIN,
                  &(cg_defect_args){cg_begin_sums(&sys->domain, CG_DEFECT_TOTALS), sys->u, sys->source, 1 / unit,
                                    m->hierarchy.scale, m->hierarchy.levels->y});
    cg_end_sums(&sys->domain, CG_DEFECT_TOTALS, totals);
}

static void precondition(void *user) {
    const cg_hierarchy *h = &((const method *)user)->hierarchy;
    cg_run_divide_quads(h->domain->job->device, CG_MAIN,
                        &(cg_divide_quads_args){cg_quads_of(&h->stencil.grid, 0), h->stencil, h->levels->y});
    cg_cycle(h);
}

static void products(void *user, double sums[CG_PRODUCTS]) {
    const method *m = user;
    const cg_hierarchy *h = &m->hierarchy;
    cg_products_args args = {cg_begin_sums(h->domain, CG_PRODUCTS), h->stencil, h->levels->x[0], m->p, h->levels->y};
    cg_grid *quads = &args.cells.op.grid;
    quads->dims = 2;
    args.cells.end[1] = quads->n[1] = 1;
    args.cells.end[2] = quads->n[2] = quads->pitch = quads->plane /= CG_QUAD_CELLS;
    cg_run_products(h->domain->job->device, CG_MAIN, &args);
    cg_end_sums(h->domain, CG_PRODUCTS, sums);
}

/* z comes with its halos, so p and u keep one row of theirs without an exchange. */
static void descend(void *user, double of_z, double of_p, double unit) {
    const method *m = user;
    const cg_hierarchy *h = &m->hierarchy;
    cg_run_descend(h->domain->job->device, CG_MAIN,
                   &(cg_descend_args){cg_quads_of(&h->stencil.grid, 1), h->levels->x[0], m->p, m->sys->u, (float)of_z,
                                      (float)of_p, unit});
}

static int depth(const cg_system *sys) {
    (void)sys;
    return 1;
}

/* No block may lie across a seam. */
static int64_t grain(const cg_system *sys, int ranks) {
    (void)sys, (void)ranks;
    return 2;
}

static int64_t lay_out(void *self, cg_system *sys, int rank, cg_arena *arena) {
    (void)rank;
    cg_hierarchy_lay_out(&((method *)self)->hierarchy, &sys->domain, arena);
    return 0;
}

static int64_t later_bytes(const cg_system *sys) {
    return cg_hierarchy_bytes(&sys->domain.op) + 2 * cg_field_bytes(&sys->domain.op.grid, sizeof(float));
}

/* y and p are taken once the building has given its scraps back. */
static void create(void *self, cg_system *sys) {
    method *m = self;
    cg_hierarchy *h = &m->hierarchy;
    const cg_grid *grid = &h->stencil.grid;
    const int64_t length = cg_field_bytes(grid, 1);
    float *y, *p;
    m->sys = sys;
    if (!cg_hierarchy_build(h) || !CG_TAKE_ZEROS(sys->job, &h->memory, CG_CLAIM(y, length), CG_CLAIM(p, length)))
        return;
    h->levels->y = y + grid->plane;
    m->p = p + grid->plane;
}

static cg_saved_state state(void *self, cg_system *sys) {
    method *m = self;
    cg_conjugate *c = &m->conjugate;
    return (cg_saved_state){
        2,
        2,
        {{&sys->u, CGDIST_F64}, {&m->p, CGDIST_F32}},
        {[CG_SAVED_MARKED_AT] = &c->marked_at},
        {[CG_SAVED_NORM_MARK] = &c->norm_mark, [CG_SAVED_SUM_MARK] = &c->sum_mark, [CG_SAVED_UNIT] = &c->unit}};
}

static void iterate(void *self, cg_system *sys, cg_stopping *stop) {
    static const cg_linear_ops ops = {defect, precondition, products, descend};
    method *m = self;
    const cg_grid *grid = &sys->domain.op.grid;
    /* The system's spare field has room for two of the cycle's. */
    float *spare = (float *)((double *)sys->spare - grid->plane);
    cg_zero(sys->job->device, CG_MAIN, spare, cg_field_bytes(grid, sizeof(double)));
    cg_level *finest = m->hierarchy.levels;
    finest->x[0] = spare + grid->plane;
    finest->spare = finest->x[0] + cg_field_bytes(grid, 1);
    if (m->conjugate.unit == 0) /* there is no last step */
        cg_zero(sys->job->device, CG_MAIN, (float *)m->p - grid->plane, cg_field_bytes(grid, sizeof(float)));
    cg_fill_halos(&sys->domain, m->p, sizeof(float), 1);
    cg_conjugate_iterate(&m->conjugate, &ops, m, stop);
}

static void destroy(void *self) {
    cg_hierarchy_destroy(&((method *)self)->hierarchy);
}

const cg_method cg_multigrid_method = {
    sizeof(method), .totals = CG_PRODUCTS, .needs_halo = true,         .depth = depth,
    .grain = grain, .lay_out = lay_out,    .later_bytes = later_bytes, .create = create,
    .state = state, .iterate = iterate,    .destroy = destroy};
