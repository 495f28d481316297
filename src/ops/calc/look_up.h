/* c[time.month]: a table by month, year or another part of the date, spread along a time axis. */
#ifndef CG_CALC_LOOK_UP_H
#define CG_CALC_LOOK_UP_H

#include "array/array.h"
#include "base/calendar.h"

/* Not collective. A view of `table` in which that axis of `dated` stands in the place of the table's own, with the
 * matching entry for each step. Gives NULL after a failure. */
cgdist_array *cg_look_up(const cgdist_array *table, const cgdist_array *dated, int axis, cg_part part);

#endif
