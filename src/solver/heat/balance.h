/* The heat of the regions that are not anchored. Only storage ties such a region's mean, and in a long step so weakly
 * that no residual shows an error in it. So the mean is not left to the solver: it is set from exact sums.
 *
 * Calls are collective, and the memory is the job's. */
#ifndef CG_BALANCE_H
#define CG_BALANCE_H

#include "solver/system.h"

typedef struct {
    bool needed, has_sources; /* there are such regions; and heat enters or leaves one */
    cg_regions regions;
    cg_level_regions_args args;
} cg_heat_balance;

/* For a loaded system. This overwrites sys->spare. */
bool cg_balance_create(cg_heat_balance *balance, const cg_system *sys);

/* Shifts u in each such region, so that its heat is that of the operator's `past` plus what the step supplies. */
void cg_balance_apply(cg_heat_balance *balance, const cg_system *sys);

#endif
