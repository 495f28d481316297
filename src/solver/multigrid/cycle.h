/* The multigrid cycle. It is linear, symmetric and positive, and has no sums over a level, so the host waits for
 * nothing in it but the neighbours' halos. */
#ifndef CG_CYCLE_H
#define CG_CYCLE_H

#include "solver/multigrid/level.h"

/* Collective. From the finest level's y, leaves an approximate solution of B x = y in its x[0], halos and all. */
void cg_cycle(const cg_hierarchy *h);

#endif
