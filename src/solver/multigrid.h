/* A geometric multigrid V-cycle, symmetric and so fit to precondition conjugate gradients.
 *
 * A coarse cell joins two cells along each axis whose spacing is near the least, down to a single cell. The levels
 * depend on the grid alone. The finer ones are cut into slabs as the problem is, and from some level on every rank has
 * the whole grid; the arithmetic is the same either way. It borrows the finest domain. */
#ifndef CG_MULTIGRID_H
#define CG_MULTIGRID_H

#include "grid/domain.h"

enum { CG_MOST_LEVELS = 96 };

typedef struct {
    cg_domain domain;
    int shift[3];             /* 1 along the axes that it halves of the level above */
    cg_partition restrictors; /* which rank works out which rows from the level above */
    double *x, *spare, *b;
} cg_level;

typedef struct {
    const cg_domain *finest;
    int count, gathered; /* the levels, and the first that every rank has whole */
    cg_level levels[CG_MOST_LEVELS];
    cg_exchange gather;
    cg_staging staging;
} cg_multigrid;

/* Not collective. The smoother's half-sweeps that one pass takes on a plain domain. */
int cg_multigrid_depth(const cg_domain *finest);

/* Not collective. Slabs must be multiples of so many rows, so that no coarse cell lies across a seam. */
int64_t cg_multigrid_grain(const cg_operator *op, int ranks);

/* Not collective. Takes the coarse levels' fields from the arena, and gives the host memory that building will take. */
int64_t cg_multigrid_lay_out(cg_multigrid *mg, const cg_domain *finest, int rank, cg_arena *arena);

/* Collective. Plans the exchanges and works out the coarse operators. */
void cg_multigrid_build(cg_multigrid *mg);

/* Collective. Leaves in *z an approximate solution of A z = r. The two fields may change places. */
void cg_multigrid_cycle(cg_multigrid *mg, double *r, void **z, void **spare);

#endif
