/* The transform along one axis of a slab, as products with the matrices of its eigenvectors. These are made from a
 * table as they are needed, a panel at a time, so that memory does not grow with the square of an axis's length.
 * Nothing here is collective. */
#ifndef CG_TRANSFORM_PRODUCTS_H
#define CG_TRANSFORM_PRODUCTS_H

#include "grid/layout.h"
#include "kernels/device.h"

void cg_modes_lay_out(cg_modes *modes, cg_arena *arena);
void cg_modes_tabulate(cg_device *device, const cg_modes *modes);

int64_t cg_panel_bytes(const cg_modes *modes);

typedef enum { CG_TO_WAVES, CG_TO_CELLS } cg_direction;

/* Queues the transform along spectrum->axis[which]. */
void cg_transform_axis(cg_device *device, const cg_spectrum *spectrum, int which, cg_direction direction,
                       const double *from, double *to, double *panel);

#endif
