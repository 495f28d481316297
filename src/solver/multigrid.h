/* A geometric multigrid V-cycle, symmetric and so fit to precondition conjugate gradients.
 *
 * A coarse cell joins two cells along each axis whose spacing is near the least, down to a single cell. The levels
 * depend on the grid alone. The finer ones are cut into slabs as the problem is, and from some level on every rank has
 * the whole grid; the arithmetic is the same either way. */
#ifndef CG_MULTIGRID_H
#define CG_MULTIGRID_H

#include "solver/problem.h"

enum { CG_SMOOTHING = 4 }; /* half-sweeps before a coarse correction, and again after it */

#define CG_SMOOTHING_OMEGA 1.15 /* a little over-relaxation smooths better */

typedef struct cg_multigrid cg_multigrid;

/* Slabs must be multiples of so many rows, so that no coarse cell lies across a seam. */
int64_t cg_multigrid_grain(const cg_operator *op, int ranks);

cg_multigrid *cg_multigrid_new(cg_job *job);

/* Takes the coarse levels' fields from the arena, and gives the host memory that cg_multigrid_ready will take. */
int64_t cg_multigrid_lay_out(cg_multigrid *mg, cg_level *finest, int rank, cg_arena *arena);
void cg_multigrid_ready(cg_multigrid *mg);

/* Collective: works out the coarse operators. */
void cg_multigrid_build(cg_multigrid *mg);

/* Collective: leaves in *z an approximate solution of A z = r. The two fields may change places. */
void cg_multigrid_cycle(cg_multigrid *mg, double *r, double **z, void **spare);

#endif
