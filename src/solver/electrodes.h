/* Electrodes: the connected groups of fixed cells. */
#ifndef CG_ELECTRODES_H
#define CG_ELECTRODES_H

#include "solver/system.h"

/* Collective. Warns of those that touch only voids, in a system that is loaded and not yet anchored. This uses
 * sys->spare, and gives the agreed status. */
bool cg_check_electrodes(const cg_system *sys);

#endif
