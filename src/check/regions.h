/* The serial path of the rules for connected regions, by flooding. It needs the whole grid, with its roles, and `queue`
 * has room for an index for each cell. */
#ifndef CG_SERIAL_REGIONS_H
#define CG_SERIAL_REGIONS_H

#include "check/poisson.h"

/* Idles the regions that are not anchored, unless none is, and gives whether one is. With `exact`, it also idles those
 * that nothing drives, with their value in u. It overwrites `spare`. */
bool cg_serial_anchor(cg_serial_poisson *p, bool exact, int64_t *queue);

void cg_serial_remove_means(cg_serial_poisson *p, int64_t *queue);

#endif
