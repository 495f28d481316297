/* An array for the stack whose values fall evenly along one axis, as they would in a uniform medium. */
#ifndef CG_RAMP_H
#define CG_RAMP_H

#include "array/array.h"

typedef struct {
    cgdist_array array;
    const cgdist_array *model;
    int axis;
    double drop; /* from half a cell before the first, to 0 half a cell after the last */
} cg_ramp;

/* Not collective. It has the name, the shape and the chunks of `model`, which it borrows. */
cg_ramp cg_ramp_like(const cgdist_array *model, int axis, double drop);

#endif
