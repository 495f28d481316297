/* The flow into each electrode, which is all the fixed cells that have one value in --fixed. */
#ifndef CG_FIXED_FLUX_H
#define CG_FIXED_FLUX_H

#include "grid/domain.h"

typedef struct {
    int count; /* of the values, or one more than there is room for */
    double values[CGDIST_MOST_LABELS];
    /* On the host, and laid out as the slab: the place of each fixed cell's value in that list. It starts as zeros, and
     * with one value it is never touched. */
    uint8_t *places;
} cg_electrodes;

/* Not collective. Takes in a tile of --fixed. */
void cg_electrodes_note(cg_electrodes *electrodes, const cg_grid *grid, const cg_box *tile, const double *mask);

/* Collective. After the last tile: gives all ranks one list, in rising order. */
void cg_electrodes_settle(cg_electrodes *electrodes, const cg_domain *domain);

/* Collective. Puts the flows of u in the report, in which flux_fixed must be set. `spare` is a field to overwrite. */
void cg_electrodes_report(const cg_electrodes *electrodes, const cg_domain *domain, const void *u, void *spare,
                          double unit);

#endif
