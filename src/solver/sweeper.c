#include "solver/sweeper.h"

enum { EVENT_BEFORE = CG_EVENT_FREE, EVENT_EDGES };

static cg_sweep_args fused_args(const cg_domain *domain, const cg_sweeper *s, int sweeps, int64_t begin, int64_t end) {
    return (cg_sweep_args){domain->op.grid,
                           domain->type,
                           .begin = begin,
                           .end = end,
                           .sweeps = sweeps,
                           .colour = s->colour,
                           .from = s->u,
                           .to = s->spare,
                           .source = s->source.field,
                           .constant = s->source.constant,
                           .omega = s->omega};
}

int cg_sweep_depth(const cg_domain *domain, const cg_sweeper *s) {
    cg_device *device = domain->job->device;
    cg_sweep_args args = fused_args(domain, s, 0, 0, 0);
    cg_grid_layout(&args.grid, domain->type, 0, 0, 0);
    return (int)cg_min(device->backend->sweep_depth(device, &args), CG_MOST_HALO);
}

static void sweep_rows(const cg_domain *domain, const cg_sweeper *s, cg_stream stream, int sweeps, int64_t begin,
                       int64_t end) {
    if (begin >= end)
        return;
    if (domain->op.form == CG_PLAIN) {
        const cg_sweep_args args = fused_args(domain, s, sweeps, begin, end);
        cg_run_sweep(domain->job->device, stream, &args);
        return;
    }
    assert(sweeps == 1);
    cg_relax_args args = {cg_slab_cells(domain), .from = s->u,      .to = s->spare,
                          .source = s->source,   .omega = s->omega, .colour = s->colour};
    args.cells.begin[0] = domain->op.grid.first + begin;
    args.cells.end[0] = domain->op.grid.first + end;
    cg_run_relax(domain->job->device, stream, &args);
}

/* The rows that the neighbours need go first, on the side stream, and travel while the main one does the rest. */
static void pass(const cg_domain *domain, const cg_sweeper *s, int sweeps) {
    cg_device *device = domain->job->device;
    const int64_t rows = domain->op.grid.rows, depth = domain->depth, size = cg_size_of(domain->type);
    if (domain->whole_halo.count == 0 || device->backend->host_memory || rows <= 2 * depth) {
        sweep_rows(domain, s, CG_MAIN, sweeps, 0, rows);
        cg_fill_halos(domain, s->spare, size, domain->depth);
        return;
    }
    cg_record(device, CG_MAIN, EVENT_BEFORE);
    cg_wait(device, CG_SIDE, EVENT_BEFORE);
    sweep_rows(domain, s, CG_SIDE, sweeps, 0, depth);
    sweep_rows(domain, s, CG_SIDE, sweeps, rows - depth, rows);
    const cg_transit halos = cg_begin_halos(domain, CG_SIDE, s->spare, size, domain->depth);
    sweep_rows(domain, s, CG_MAIN, sweeps, depth, rows - depth);
    cg_exchange_end(&halos);
    cg_record(device, CG_SIDE, EVENT_EDGES);
    cg_wait(device, CG_MAIN, EVENT_EDGES);
}

void cg_sweep(const cg_domain *domain, cg_sweeper *s, int64_t sweeps) {
    for (; sweeps > 0; sweeps -= s->last_sweeps) {
        s->last_sweeps = (int)cg_min(sweeps, domain->depth);
        s->last_colour = s->colour;
        pass(domain, s, s->last_sweeps);
        void *swept = s->spare;
        s->spare = s->u;
        s->u = swept;
        if (s->colour != CG_EVERY_CELL)
            s->colour = (s->colour + s->last_sweeps) % 2;
    }
}
