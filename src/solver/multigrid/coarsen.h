/* Building one level from the one above; kernels/args/coarsen.h has the rule. Collective; both give the agreed status.
 */
#ifndef CG_COARSEN_H
#define CG_COARSEN_H

#include "solver/multigrid/workshop.h"

/* Level 1, from the stencil. */
bool cg_coarsen_cells(cg_workshop *w);

/* Level `number`, from the graph above it. */
bool cg_coarsen_nodes(cg_workshop *w, int number);

#endif
