/* What attributes leave open about a file's values, and a look at the values settles. */
#ifndef CG_DOUBTS_H
#define CG_DOUBTS_H

#include "array/array.h"

enum {
    CG_SOME_MISSING = 1,
    CG_SOME_VALID = 2,
    CG_SOME_WIDE = 4 /* so large that f64 may have rounded them */
};

/* Collective. Reads an array of files until it has seen each kind of cell that is `wanted`, and gives those seen. */
unsigned cg_look_for(const cgdist_array *array, unsigned wanted);

#endif
