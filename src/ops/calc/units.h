/* Which of the inputs' units and descriptions are still true of an expression's results. */
#ifndef CG_CALC_UNITS_H
#define CG_CALC_UNITS_H

#include "base/expression.h"
#include "stream/result.h"

/* Gives them to `first` and the results that follow it, and warns once where units do not agree. A sum with a
 * number keeps its units only with `shifts_keep_units`, which is what add and sub promise. */
void cg_settle_units(const cg_expression *expression, const cgdist_array *const *inputs, bool shifts_keep_units,
                     cg_result *first);

#endif
