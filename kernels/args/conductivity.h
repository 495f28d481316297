/* Per-cell kernels that measure a medium. */
#ifndef CG_ARGS_CONDUCTIVITY_H
#define CG_ARGS_CONDUCTIVITY_H

#include "kernels/args/regions.h"

/* The cells with k > 0, and the sum of k. */
enum { CG_MEDIUM_CELLS, CG_MEDIUM_K, CG_MEDIUM_TOTALS };
typedef struct {
    cg_cells cells;
} cg_medium_args;

/* The flow from the cells onward along a periodic axis, in the regions that wind around it. Through a whole face, that
 * of any other region is 0 but for the solve's error. */
typedef struct {
    cg_cells cells;
    const double *u;
    cg_pieces pieces;
    int axis;
} cg_winding_flow_args;

#endif
