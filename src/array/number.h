/* A number, where an operation takes one in place of an array. Any box of it is full of that number. */
#ifndef CG_NUMBER_ARRAY_H
#define CG_NUMBER_ARRAY_H

#include "array/array.h"

/* Not collective. The number, which the array owns; NULL for any other array, and for NULL. */
const cg_number *cg_array_number(const cgdist_array *array);

typedef struct {
    cgdist_array array;
    cg_number number;
} cg_number_array;

/* Not collective. A number for the stack, with the name, the shape and the order of another array. */
cg_number_array cg_number_like(const cgdist_array *number, const cgdist_array *model);

#endif
