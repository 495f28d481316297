/* Loading a problem whose arrays lie on the device, without the host. */
#ifndef CG_SOLVER_RESIDENT_H
#define CG_SOLVER_RESIDENT_H

#include "solver/system.h"

typedef struct {
    cg_stats held;
    int lowest_bit; /* of the held values */
    bool voids;
} cg_resident_findings;

/* Collective. Fills this rank's fields, but not their halos. Gives false, on all ranks alike, for a problem that must
 * go through the host: one with other arrays than u, f and k, with a checkpoint, or with a value to refuse. */
bool cg_load_resident(const cg_system *sys, cg_resident_findings *found);

#endif
