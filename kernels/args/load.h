/* Filling a solver's fields from arrays that lie on the device. */
#ifndef CG_ARGS_LOAD_H
#define CG_ARGS_LOAD_H

#include "kernels/args/cells.h"

/* An array's values from the slab's first row on, or without `data` a constant. */
typedef struct {
    const void *data;
    cgdist_element element;
    int64_t stride[3];
    double constant;
} cg_given;

/* What some of the cells have found. Cells share a few of these, so that few wait for one another. */
typedef struct {
    cg_exact sum; /* of the values that cells or faces hold */
    int64_t held;
    uint64_t extreme[2]; /* as in cg_stats */
    uint32_t fineness;   /* CG_COARSEST less the exponent of their lowest bit, or 0 */
    uint32_t voids, forbidden;
} cg_sighting;

enum { CG_COARSEST = 1024 };

/* Sets u, and f, k and the states where there are such fields. All axes share k. */
typedef struct {
    cg_cells cells;
    cg_given guess, source, coef;
    double source_scale;
    void *u, *f;
    double *k;
    uint8_t *state;
    cg_sighting *sightings;
    int sighting_count; /* a power of two */
} cg_load_args;

#endif
