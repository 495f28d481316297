/* Drawing a small grid of values with its axes and a colour bar. Not collective. */
#ifndef CG_HEAT_MAP_H
#define CG_HEAT_MAP_H

#include "plot/canvas.h"

typedef struct {
    const double *values; /* NaN is missing */
    int64_t bins[2];      /* rows and columns of `values` */
    int64_t cells[2];     /* of the array */
    int64_t block[2];     /* cells to a bin; the last bin may have fewer */
} cg_heat_map;

/* The picture's pixels are for free(); they are NULL on failure. */
cg_picture cg_draw_heat_map(cg_frame *frame, const cg_heat_map *map, const double range[2], const char *units,
                            cg_error *error);

#endif
