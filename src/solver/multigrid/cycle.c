#include "solver/multigrid/cycle.h"

/* Jacobi's weights for two sweeps: Chebyshev's, for the upper three quarters of the spectrum. */
#define FIRST_SWEEP 0.5695F
#define SECOND_SWEEP 1.7319F

/* The weights of two cycles in turn on a coarse level: Chebyshev's again, for eigenvalues from 0.2 to 1.38. They map
 * all of 0..1.4 into itself, so the cycle stays positive however many levels repeat it. */
#define FIRST_CYCLE 0.8284F
#define SECOND_CYCLE 2.6824F

static void fill_window(const cg_hierarchy *h, const cg_level *level, float *vector) {
    if (level == h->levels)
        cg_fill_halos(h->domain, vector, sizeof *vector, 1);
    else
        cg_exchange_run(&level->from_owners, &h->staging, vector + 1, sizeof *vector);
}

static void smooth(const cg_hierarchy *h, const cg_level *level, cg_smoothing step) {
    cg_device *device = h->domain->job->device;
    if (level == h->levels)
        cg_run_smooth_quads(device, CG_MAIN,
                            &(cg_smooth_quads_args){cg_quads_of(&h->stencil.grid, 0), h->stencil, step});
    else
        cg_run_smooth_nodes(device, CG_MAIN, &(cg_smooth_nodes_args){level->owned, level->graph, step});
    fill_window(h, level, step.out);
}

static void restrict_residual(const cg_hierarchy *h, const cg_level *level, const float *x) {
    cg_device *device = h->domain->job->device;
    const cg_level *coarse = level + 1;
    if (level == h->levels) {
        const cg_grid *grid = &h->stencil.grid;
        const cg_items items = {0,
                                cg_ceil_div(grid->rows, 2) * cg_ceil_div(grid->n[1], 2) * grid->pitch / CG_QUAD_CELLS};
        cg_run_restrict_quads(device, CG_MAIN,
                              &(cg_restrict_quads_args){items, h->stencil, x, level->y, level->parent,
                                                        coarse->graph.per_diagonal, coarse->y});
    } else {
        cg_run_node_residual(device, CG_MAIN,
                             &(cg_node_residual_args){level->owned, level->graph, x, level->y, level->spare});
        cg_run_restrict_nodes(device, CG_MAIN,
                              &(cg_restrict_nodes_args){coarse->made, coarse->members, level->spare,
                                                        coarse->graph.per_diagonal, coarse->y});
    }
    cg_exchange_run(&coarse->from_makers, &h->staging, coarse->y + 1, sizeof *coarse->y);
}

/* The halos are corrected in place as well, which saves an exchange. A rank that owns no band has no coarse window. */
static void prolong(const cg_hierarchy *h, const cg_level *level, float *x) {
    const cg_level *coarse = level + 1;
    const cg_range owned = cg_bands_of(&level->spread, CG_OWNED);
    const cg_items items = level == h->levels ? cg_quads_of(&h->stencil.grid, 1)
                                              : (cg_items){0, cg_ceil_div(level->window.end, CG_QUAD_CELLS)};
    const bool twice = coarse->cycles == 2;
    if (owned.begin < owned.end)
        cg_run_prolong(h->domain->job->device, CG_MAIN,
                       &(cg_prolong_args){items,
                                          level->parent,
                                          {coarse->x[0], coarse->x[1]},
                                          {twice ? FIRST_CYCLE : 1, twice ? SECOND_CYCLE : 0},
                                          x});
}

static void solve_coarse(const cg_hierarchy *h, const cg_level *level);

static void cycle(const cg_hierarchy *h, const cg_level *level, float *x) {
    const float *y = level->y;
    /* From zero, the first sweep gives a multiple of y. */
    smooth(h, level, (cg_smoothing){y, y, x, FIRST_SWEEP, FIRST_SWEEP, SECOND_SWEEP});
    restrict_residual(h, level, x);
    solve_coarse(h, level + 1);
    prolong(h, level, x);
    smooth(h, level, (cg_smoothing){x, y, level->spare, 1, 1, SECOND_SWEEP});
    smooth(h, level, (cg_smoothing){level->spare, y, x, 1, 1, FIRST_SWEEP});
}

static void solve_coarse(const cg_hierarchy *h, const cg_level *level) {
    if (level == h->levels + h->count - 1) {
        cg_run_apply_inverse(
            h->domain->job->device, CG_MAIN,
            &(cg_apply_inverse_args){{0, cg_node_count(&level->spread)}, h->inverse, level->y + 1, level->x[0] + 1});
        return;
    }
    cycle(h, level, level->x[0]);
    if (level->cycles == 2) {
        smooth(h, level, (cg_smoothing){level->x[0], level->y, level->y, 0, FIRST_CYCLE, 1}); /* what is left to do */
        cycle(h, level, level->x[1]);
    }
}

void cg_cycle(const cg_hierarchy *h) {
    fill_window(h, h->levels, h->levels->y);
    cycle(h, h->levels, h->levels->x[0]);
}
