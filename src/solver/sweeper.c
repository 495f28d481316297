#include "solver/sweeper.h"
#include "runtime/turns.h"
#include "solver/weights.h"

enum { EVENT_BEFORE = CG_EVENT_FREE, EVENT_EDGES };

static cg_sweep_args fused_args(const cg_domain *domain, const cg_sweeper *s, int sweeps, int64_t begin, int64_t end) {
    const cg_operator *op = &domain->op;
    cg_sweep_args args = {op->grid,
                          domain->type,
                          .begin = begin,
                          .end = end,
                          .sweeps = sweeps,
                          .colour = s->colour,
                          .from = s->u,
                          .to = s->spare,
                          .source = s->source.field,
                          .constant = s->source.constant,
                          .omega = s->omega,
                          .rule = s->rule,
                          .periodic = {op->periodic[0], op->periodic[1], op->periodic[2]},
                          .inflow_on_rim = !s->source.field && s->source.constant == 0,
                          .state = s->needs_states ? op->state : NULL,
                          .weights = s->weights};
    memcpy(args.links, s->links, sizeof args.links);
    return args;
}

/* A halo goes around a periodic axis once at most. */
int cg_sweep_depth(const cg_domain *domain, const cg_sweeper *s) {
    cg_device *device = domain->job->device;
    cg_sweep_args args = fused_args(domain, s, 0, 0, 0);
    const uint8_t any = CG_FREE;
    args.state = s->needs_states ? &any : NULL;
    cg_grid_layout(&args.grid, domain->type, 0, 0, 0);
    const int64_t depth = cg_min(device->backend->sweep_depth(device, &args), CG_MOST_HALO);
    return (int)(args.periodic[0] ? cg_min(depth, args.grid.n[0]) : depth);
}

static int link_fields(const cg_domain *domain, const cg_sweeper *s) {
    return s->rule == CG_LINKED_RULE && domain->depth > 1 ? cg_link_fields(domain->op.grid.dims) : 0;
}

void cg_sweeper_lay_out(const cg_domain *domain, cg_sweeper *s, cg_arena *arena) {
    for (int f = 0; f < link_fields(domain, s); f++)
        s->links[f] = cg_take_field(arena, &domain->op.grid, sizeof(double));
}

/* The need for states may be news since the domain got its depth, and call for a shallower kernel. */
void cg_sweeper_prepare(const cg_domain *domain, cg_sweeper *s) {
    s->depth = (int)cg_combined(domain->job->team, CG_LEAST, cg_min(domain->depth, cg_sweep_depth(domain, s)));
    if (s->rule == CG_UNIFORM_RULE)
        s->weights = cg_weights_of(&domain->op, domain->type, s->omega);
    if (s->rule == CG_UNIFORM_RULE && s->needs_states)
        cg_fill_halos(domain, (void *)domain->op.state, 1, domain->depth);
    if (link_fields(domain, s) == 0)
        return;
    cg_fill_links_args args = {cg_slab_cells(domain), s->source, .omega = s->omega};
    memcpy(args.links, s->links, sizeof args.links);
    cg_run_fill_links(domain->job->device, CG_MAIN, &args);
    for (int f = 0; f < link_fields(domain, s); f++)
        cg_fill_halos(domain, s->links[f], sizeof(double), domain->depth);
}

static void sweep_rows(const cg_domain *domain, const cg_sweeper *s, cg_stream stream, int sweeps, int64_t begin,
                       int64_t end) {
    if (begin >= end)
        return;
    if (s->rule != CG_LINKED_RULE || sweeps > 1) {
        const cg_sweep_args args = fused_args(domain, s, sweeps, begin, end);
        cg_run_sweep(domain->job->device, stream, &args);
        return;
    }
    cg_relax_args args = {cg_slab_cells(domain), .from = s->u,      .to = s->spare,
                          .source = s->source,   .omega = s->omega, .colour = s->colour};
    args.cells.begin[0] = domain->op.grid.first + begin;
    args.cells.end[0] = domain->op.grid.first + end;
    cg_run_relax(domain->job->device, stream, &args);
}

/* The rows that the neighbours need go first, on the side stream, and travel while the main one does the rest. Where
 * ranks share a GPU, a pass is one turn on it. */
static void pass(const cg_domain *domain, const cg_sweeper *s, int sweeps, bool first, bool last) {
    cg_device *device = domain->job->device;
    const int64_t rows = domain->op.grid.rows, depth = domain->depth, size = cg_size_of(domain->type);
    cg_begin_turn(domain->job, first);
    if (domain->whole_halo.count == 0 || device->backend->host_memory || rows <= 2 * depth) {
        sweep_rows(domain, s, CG_MAIN, sweeps, 0, rows);
        cg_end_turn(domain->job, last);
        cg_fill_halos(domain, s->spare, size, domain->depth);
        return;
    }
    cg_record(device, CG_MAIN, EVENT_BEFORE);
    cg_wait(device, CG_SIDE, EVENT_BEFORE);
    sweep_rows(domain, s, CG_SIDE, sweeps, 0, depth);
    sweep_rows(domain, s, CG_SIDE, sweeps, rows - depth, rows);
    const cg_transit halos = cg_begin_halos(domain, CG_SIDE, s->spare, size, domain->depth);
    sweep_rows(domain, s, CG_MAIN, sweeps, depth, rows - depth);
    cg_end_turn(domain->job, last);
    cg_exchange_end(&halos);
    cg_record(device, CG_SIDE, EVENT_EDGES);
    cg_wait(device, CG_MAIN, EVENT_EDGES);
}

void cg_sweep(const cg_domain *domain, cg_sweeper *s, int64_t sweeps) {
    for (int64_t left = sweeps; left > 0; left -= s->last_sweeps) {
        s->last_sweeps = (int)cg_min(left, s->depth);
        s->last_colour = s->colour;
        pass(domain, s, s->last_sweeps, left == sweeps, left == s->last_sweeps);
        void *swept = s->spare;
        s->spare = s->u;
        s->u = swept;
        if (s->colour != CG_EVERY_CELL)
            s->colour = (s->colour + s->last_sweeps) % 2;
    }
}
