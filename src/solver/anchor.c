#include "solver/anchor.h"

#define BALANCE 1e-10

/* Fields in host memory. */
typedef struct {
    const cg_system *sys;
    uint8_t *state;
    void *values;
} view;

static void *download(const cg_system *sys, const void *field, int64_t size) {
    const cg_grid *grid = &sys->domain.op.grid;
    const int64_t halo = grid->halo * grid->plane * size;
    char *copy = cg_job_host(sys->job, cg_field_bytes(grid, size));
    cg_copy(sys->job->device, CG_MAIN, copy, (const char *)field - halo, cg_field_bytes(grid, size));
    cg_sync_stream(sys->job->device, CG_MAIN);
    return copy ? copy + halo : NULL;
}

static void upload(cg_system *sys, const void *field, const void *values, int64_t size, int depth) {
    cg_copy(sys->job->device, CG_MAIN, (void *)field, values,
            sys->domain.op.grid.rows * sys->domain.op.grid.plane * size);
    cg_sync_stream(sys->job->device, CG_MAIN);
    cg_fill_halos(&sys->domain, (void *)field, size, depth);
}

static double anchors_at(const void *user, int64_t at) {
    const view *v = user;
    const cg_operator *op = &v->sys->domain.op;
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
    const cg_system *sys = v->sys;
    const cg_operator *op = &sys->domain.op;
    const cg_cell cell = cg_cell_of_offset(&op->grid, at);
    const double source =
        (v->values ? cg_get_real(v->values, sys->domain.type, at) : sys->source.constant) * cg_share(op, &cell, -1);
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
    return cg_get_real(((const view *)user)->values, ((const view *)user)->sys->domain.type, at);
}
static double one_at(const void *user, int64_t at) {
    return (void)user, (void)at, 1;
}

static double *sums_of(const cg_system *sys, double (*value)(const void *, int64_t), const view *v) {
    double *sums = cg_job_host(sys->job, sys->regions->count * (int64_t)sizeof *sums);
    if (cg_agree(sys->job->team))
        cg_region_sums(sys->regions, value, v, sums);
    return cg_agree(sys->job->team) ? sums : NULL;
}

static void refuse_source(const cg_system *sys, int64_t piece, double net, double gross) {
    const cg_cell cell = cg_cell_of_offset(&sys->domain.op.grid, sys->regions->cells[sys->regions->first[piece]]);
    if (sys->anchored)
        cg_fail(sys->job->error,
                "%s: the region around %s has a source but is sealed in: it is not anchored to a fixed cell, a "
                "Dirichlet face or a Robin face, so there is no steady state; remove the source or connect the region",
                sys->description->first_guess->name, cg_cell_text(sys->description, cell.index).text);
    else
        cg_fail(sys->job->error,
                "%s: nothing is anchored, so the sources must balance, but in the region around %s the net is %.3g of "
                "their magnitude; balance --rhs and the Neumann values, or add a Dirichlet or Robin face",
                sys->description->first_guess->name, cg_cell_text(sys->description, cell.index).text, net / gross);
}

bool cg_system_anchor(cg_system *sys) {
    cg_job *job = sys->job;
    if (sys->anchored && !sys->has_voids)
        return true; /* only voids can cut a region off from fixed values */
    view v = {sys, download(sys, sys->domain.op.state, 1), NULL};
    if (!cg_agree(job->team) || !(sys->regions = cg_find_regions(&sys->domain, v.state)))
        return false;
    const cg_regions *r = sys->regions;
    v.values = sys->source.field ? download(sys, sys->source.field, cg_size_of(sys->domain.type)) : NULL;
    const double *anchors = sums_of(sys, anchors_at, &v), *gross = sums_of(sys, gross_inflow_at, &v);
    if (!anchors || !gross)
        return false;
    bool any = false;
    for (int64_t piece = 0; piece < r->count; piece++)
        any |= anchors[piece] > 0;
    sys->anchored = cg_combined(job->team, CG_MOST, any);
    job->report->solver.unanchored_regions = cg_count_zero_regions(r, anchors);
    const double *net = sys->anchored ? gross : sums_of(sys, net_inflow_at, &v);
    for (int64_t piece = 0; net && piece < r->count; piece++) {
        if (anchors[piece] == 0 && fabs(net[piece]) > BALANCE * gross[piece])
            refuse_source(sys, piece, net[piece], gross[piece]);
        for (int64_t c = r->first[piece]; sys->anchored && anchors[piece] == 0 && c < r->first[piece + 1]; c++)
            v.state[r->cells[c]] = CG_INERT;
    }
    upload(sys, sys->domain.op.state, v.state, 1, 1);
    return cg_agree(job->team);
}

static void settle(cg_system *sys) {
    const cgdist_dtype type = sys->domain.type;
    const view v = {sys, NULL, download(sys, sys->u, cg_size_of(type))};
    if (!cg_agree(sys->job->team) || !v.values)
        return;
    if (!sys->anchored) {
        const cg_regions *r = sys->regions;
        const double *sums = sums_of(sys, value_at, &v), *counts = sums_of(sys, one_at, &v);
        for (int64_t piece = 0; sums && counts && piece < r->count; piece++)
            for (int64_t c = r->first[piece]; c < r->first[piece + 1]; c++)
                cg_set_real(v.values, type, r->cells[c], value_at(&v, r->cells[c]) - sums[piece] / counts[piece]);
    }
    for (int64_t at = 0;
         sys->description->result_type != type && at < sys->domain.op.grid.rows * sys->domain.op.grid.plane; at++)
        cg_set_real(v.values, type, at, (float)value_at(&v, at));
    upload(sys, sys->u, v.values, cg_size_of(type), sys->domain.depth);
}

bool cg_system_settle(cg_system *sys) {
    if (sys->anchored && sys->description->result_type == sys->domain.type)
        return false;
    const cg_mark mark = cg_job_mark(sys->job);
    settle(sys);
    cg_job_release_to(sys->job, mark);
    return true;
}
