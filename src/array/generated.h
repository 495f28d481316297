/* Arrays whose values are computed from a seed and the index alone. Nothing here is collective, not even reading. */
#ifndef CG_GENERATED_H
#define CG_GENERATED_H

#include "array/array.h"

typedef struct {
    cgdist_array array;
    cgdist_pattern pattern;
    uint64_t seed;
} cg_generated;

/* An array for the stack, which holds nothing and is not freed. */
cg_generated cg_generated_array(cgdist_context *context, const cg_box *whole, cgdist_dtype type, cgdist_pattern pattern,
                                uint64_t seed);

#endif
