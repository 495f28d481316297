/* Drawing a small grid of values with its axes and a colour bar. Not collective. */
#ifndef CG_HEAT_MAP_H
#define CG_HEAT_MAP_H

#include "io/write/picture.h"

typedef struct {
    const double *values; /* NaN is missing */
    int64_t bins[2];      /* rows and columns of `values` */
    int64_t cells[2];     /* of the array, which the labels count */
    int64_t block[2];     /* cells to a bin; the last bin may have fewer */
    int size[2];          /* of the map in pixels: height and width */
    double low, high;
    const char *units; /* or NULL */
} cg_heat_map;

/* The picture's pixels are for free(); they are NULL on failure. */
cg_picture cg_draw_heat_map(const cg_heat_map *map, cg_error *error);

#endif
