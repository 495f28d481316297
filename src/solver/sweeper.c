#include "solver/sweeper.h"
#include "runtime/turns.h"
#include "solver/weights.h"

enum { EVENT_BEFORE = CG_EVENT_FREE, EVENT_EDGES };
enum { MOST_PASSES = 4, ROWS_TO_A_HALO = 64 };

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
static int fused_depth(const cg_domain *domain, const cg_sweeper *s) {
    cg_device *device = domain->job->device;
    cg_sweep_args args = fused_args(domain, s, 0, 0, 0);
    const uint8_t any = CG_FREE;
    args.state = s->needs_states ? &any : NULL;
    cg_grid_layout(&args.grid, domain->type, 0, 0, 0);
    const int64_t depth = cg_min(device->backend->sweep_depth(device, &args), CG_MOST_HALO);
    return (int)(args.periodic[0] ? cg_min(depth, args.grid.n[0]) : depth);
}

/* A GPU is idle while it changes hands. So where ranks take turns, a turn is several passes between two exchanges. All
 * but the last go over a part of the halos too, which must be a small share of the slab. */
static int passes_to_a_turn(const cg_domain *domain, int depth) {
    if (!domain->job->context->turns || domain->op.periodic[0] || depth == 1)
        return 1;
    return (int)cg_clamp(domain->op.grid.n[0] / domain->job->team->size / ROWS_TO_A_HALO / depth, 1, MOST_PASSES);
}

int cg_sweep_depth(const cg_domain *domain, const cg_sweeper *s) {
    const int depth = fused_depth(domain, s);
    return depth * passes_to_a_turn(domain, depth);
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
    s->depth = (int)cg_combined(domain->job->team, CG_LEAST, cg_min(domain->depth, fused_depth(domain, s)));
    s->turn = s->depth * (int)cg_min(passes_to_a_turn(domain, s->depth), domain->depth / s->depth);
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

static void *rows_before(const void *field, const cg_grid *grid, int64_t rows, int64_t element_size) {
    return field ? (char *)field - rows * grid->plane * element_size : NULL;
}

/* A pass with no exchange, after which `margin` rows of the halos are valid. To the kernel, they are of the slab. */
static void wide_pass(const cg_domain *domain, const cg_sweeper *s, int sweeps, int margin) {
    const cg_grid *grid = &domain->op.grid;
    const int64_t size = cg_size_of(domain->type), before = cg_min(margin, grid->first);
    const int64_t rows = before + cg_min(grid->rows + margin, grid->n[0] - grid->first);
    cg_sweep_args args = fused_args(domain, s, sweeps, 0, rows);
    cg_grid_layout(&args.grid, domain->type, grid->first - before, rows, grid->halo - margin);
    args.from = rows_before(args.from, grid, before, size);
    args.to = rows_before(args.to, grid, before, size);
    args.source = rows_before(args.source, grid, before, size);
    args.state = rows_before(args.state, grid, before, 1);
    for (int f = 0; f < CG_LINK_FIELDS; f++)
        args.links[f] = rows_before(args.links[f], grid, before, sizeof(double));
    cg_run_sweep(domain->job->device, CG_MAIN, &args);
}

/* The pass that ends a turn. The rows that the neighbours need go first, on the side stream, and travel while the main
 * one does the rest. */
static void pass(const cg_domain *domain, const cg_sweeper *s, int sweeps, bool last) {
    cg_device *device = domain->job->device;
    const int64_t rows = domain->op.grid.rows, depth = domain->depth, size = cg_size_of(domain->type);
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
    for (int64_t done = 0; done < sweeps; done += s->last_sweeps) {
        if (done % s->turn == 0)
            cg_begin_turn(domain->job, done == 0);
        const int to_exchange = (int)cg_min(sweeps - done, s->turn - done % s->turn);
        s->last_sweeps = (int)cg_min(to_exchange, s->depth);
        s->last_colour = s->colour;
        if (to_exchange > s->last_sweeps)
            wide_pass(domain, s, s->last_sweeps, to_exchange - s->last_sweeps);
        else
            pass(domain, s, s->last_sweeps, done + to_exchange == sweeps);
        void *swept = s->spare;
        s->spare = s->u;
        s->u = swept;
        if (s->colour != CG_EVERY_CELL)
            s->colour = (s->colour + s->last_sweeps) % 2;
    }
}
