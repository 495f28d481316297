/* The levels of a multigrid hierarchy, as one rank has them; kernels/args/multigrid.h says what is in them. They depend
 * on the operator alone, never on the ranks or the device, and so does every bit of a cycle. */
#ifndef CG_LEVEL_H
#define CG_LEVEL_H

#include "grid/domain.h"
#include "solver/multigrid/spread.h"

enum { CG_MOST_LEVELS = 72 }; /* once a block is the whole grid, every other level at least halves the nodes */

/* The finest level has only `spread`, `parent` and the vectors, which there are fields. */
typedef struct {
    cg_spread spread;
    cg_items made, owned, window;
    cg_exchange from_makers, from_owners; /* each fills the window */
    int64_t edge_count;                   /* on all ranks */
    cg_graph graph;
    cg_site *sites;     /* until the level below is built */
    cg_members members; /* of the nodes that this rank makes, unless those are cells */
    uint32_t *parent;
    int cycles;              /* for each one on the level above: 1 or 2 */
    float *y, *x[2], *spare; /* there is an x for each cycle */
} cg_level;

/* It borrows the domain. The exchanges' plans are the job's. */
typedef struct {
    const cg_domain *domain;
    cg_owner memory;
    cg_stencil stencil;
    double scale; /* of the conductances */
    int count;
    cg_level levels[CG_MOST_LEVELS];
    double *inverse; /* of the last level */
    cg_staging staging;
} cg_hierarchy;

/* Coarsening stops at this many nodes, whose inversion takes a few operations for each cell of the grid. */
static inline int64_t cg_last_level_nodes(const cg_box *whole) {
    int64_t nodes = 16;
    while (nodes < 512 && nodes * nodes * nodes <= cg_box_size(whole))
        nodes *= 2;
    return nodes;
}

/* The quads of the slab, and of that many rows beyond each of its ends. */
static inline cg_items cg_quads_of(const cg_grid *grid, int beyond) {
    const int64_t per_row = grid->plane / CG_QUAD_CELLS;
    return (cg_items){-beyond * per_row, (grid->rows + beyond) * per_row};
}

#endif
