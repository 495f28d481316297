/* The anchoring rule. A region that touches no fixed value has no one solution: beside anchored regions it is left as
 * it is, and where there are none, its sources must balance and its mean is made zero. */
#include "solver/problem.h"
#include "solver/regions.h"

#define BALANCE 1e-10

/* Fields in host memory. */
typedef struct {
    const cg_problem *problem;
    uint8_t *state;
    void *values;
} view;

static void *download(const cg_problem *p, const void *field, int64_t size) {
    const cg_grid *grid = &p->level.op.grid;
    const int64_t halo = grid->halo * grid->plane * size;
    char *copy = cg_job_host(p->job, cg_field_bytes(grid, size));
    cg_copy(p->job->device, CG_MAIN, copy, (const char *)field - halo, cg_field_bytes(grid, size));
    cg_sync_stream(p->job->device, CG_MAIN);
    return copy ? copy + halo : NULL;
}

static void upload(cg_problem *p, const void *field, const void *values, int64_t size, int depth) {
    cg_copy(p->job->device, CG_MAIN, (void *)field, values, p->level.op.grid.rows * p->level.op.grid.plane * size);
    cg_sync_stream(p->job->device, CG_MAIN);
    cg_exchange(&p->level, (void *)field, size, depth);
}

static double anchors_at(const void *user, int64_t at) {
    const view *v = user;
    const cg_operator *op = &v->problem->level.op;
    const cg_cell cell = cg_cell_of_offset(&op->grid, at);
    for (int f = 0; f < 6; f++) {
        const int64_t step = cg_step_to(op, &cell, f / 2, f % 2);
        if (step ? v->state[at + step] == CG_FIXED || v->state[at + step] == CG_WALL
                 : cg_holds_value(&op->face[f / 2][f % 2]))
            return 1;
    }
    return 0;
}

/* What a cell's source and its Neumann faces bring in, or the sum of their magnitudes. */
static double inflow_at(const view *v, int64_t at, bool magnitude) {
    const cg_problem *p = v->problem;
    const cg_operator *op = &p->level.op;
    const cg_cell cell = cg_cell_of_offset(&op->grid, at);
    const double source =
        (v->values ? cg_get_real(v->values, p->level.type, at) : p->sweeper.constant) * cg_share(op, &cell, -1);
    double sum = magnitude ? fabs(source) : source;
    for (int f = 0; f < 6; f++)
        if (op->face[f / 2][f % 2].kind == CGDIST_BC_NEUMANN && cg_at_end(&op->grid, &cell, f / 2, f % 2)) {
            const double inflow = op->face[f / 2][f % 2].value * cg_share(op, &cell, f / 2);
            sum += magnitude ? fabs(inflow) : inflow;
        }
    return sum;
}

static double net_inflow_at(const void *user, int64_t at) {
    return inflow_at(user, at, false);
}
static double gross_inflow_at(const void *user, int64_t at) {
    return inflow_at(user, at, true);
}
static double value_at(const void *user, int64_t at) {
    return cg_get_real(((const view *)user)->values, ((const view *)user)->problem->level.type, at);
}
static double one_at(const void *user, int64_t at) {
    return (void)user, (void)at, 1;
}

static double *sums_of(const cg_problem *p, double (*value)(const void *, int64_t), const view *v) {
    double *sums = cg_job_host(p->job, p->regions->count * (int64_t)sizeof *sums);
    if (cg_agree(p->job->team))
        cg_region_sums(p->regions, value, v, sums);
    return cg_agree(p->job->team) ? sums : NULL;
}

static void refuse_source(const cg_problem *p, int64_t piece, double net, double gross) {
    const cg_cell cell = cg_cell_of_offset(&p->level.op.grid, p->regions->cells[p->regions->first[piece]]);
    if (p->anchored)
        cg_fail(p->job->error,
                "%s: the region around %s has a source but is sealed in: it is not anchored to a fixed cell, a "
                "Dirichlet face or a Robin face, so there is no steady state; remove the source or connect the region",
                p->first_guess->name, cg_cell_text(p, cell.index).text);
    else
        cg_fail(p->job->error,
                "%s: nothing is anchored, so the sources must balance, but in the region around %s the net is %.3g of "
                "their magnitude; balance --rhs and the Neumann values, or add a Dirichlet or Robin face",
                p->first_guess->name, cg_cell_text(p, cell.index).text, net / gross);
}

bool cg_problem_anchor(cg_problem *p) {
    cg_job *job = p->job;
    if (p->anchored && !p->has_voids)
        return true; /* only voids can cut a region off from fixed values */
    view v = {p, download(p, p->level.op.state, 1), NULL};
    if (!cg_agree(job->team) || !(p->regions = cg_find_regions(&p->level, v.state)))
        return false;
    const cg_regions *r = p->regions;
    v.values = p->sweeper.source ? download(p, p->sweeper.source, cg_size_of(p->level.type)) : NULL;
    const double *anchors = sums_of(p, anchors_at, &v), *gross = sums_of(p, gross_inflow_at, &v);
    if (!anchors || !gross)
        return false;
    bool any = false;
    for (int64_t piece = 0; piece < r->count; piece++)
        any |= anchors[piece] > 0;
    p->anchored = cg_combined(job->team, CG_MOST, any);
    job->report->solver.unanchored_regions = cg_count_zero_regions(r, anchors);
    const double *net = p->anchored ? gross : sums_of(p, net_inflow_at, &v);
    for (int64_t piece = 0; net && piece < r->count; piece++) {
        if (anchors[piece] == 0 && fabs(net[piece]) > BALANCE * gross[piece])
            refuse_source(p, piece, net[piece], gross[piece]);
        for (int64_t c = r->first[piece]; p->anchored && anchors[piece] == 0 && c < r->first[piece + 1]; c++)
            v.state[r->cells[c]] = CG_INERT;
    }
    upload(p, p->level.op.state, v.state, 1, 2);
    return cg_agree(job->team);
}

bool cg_problem_needs_finish(const cg_problem *p) {
    return !p->anchored || p->result->dataset.type != p->level.type;
}

void cg_problem_finish(cg_problem *p) {
    const cgdist_dtype type = p->level.type;
    const view v = {p, NULL, download(p, p->sweeper.u, cg_size_of(type))};
    if (!cg_agree(p->job->team) || !v.values)
        return;
    if (!p->anchored) {
        const cg_regions *r = p->regions;
        const double *sums = sums_of(p, value_at, &v), *counts = sums_of(p, one_at, &v);
        for (int64_t piece = 0; sums && counts && piece < r->count; piece++)
            for (int64_t c = r->first[piece]; c < r->first[piece + 1]; c++)
                cg_set_real(v.values, type, r->cells[c], value_at(&v, r->cells[c]) - sums[piece] / counts[piece]);
    }
    for (int64_t at = 0; p->result->dataset.type != type && at < p->level.op.grid.rows * p->level.op.grid.plane; at++)
        cg_set_real(v.values, type, at, (float)value_at(&v, at));
    upload(p, p->sweeper.u, v.values, cg_size_of(type), p->level.depth);
}
