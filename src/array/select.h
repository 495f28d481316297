/* A part of an array, chosen by index or by coordinate. */
#ifndef CG_SELECT_H
#define CG_SELECT_H

#include "array/array.h"

/* Not collective. `text` is what stands between the brackets. Gives a view, or NULL; takes a NULL array. */
cgdist_array *cg_array_select(const cgdist_array *array, const char *text);

#endif
