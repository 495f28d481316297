/* The zero from which a system's values are counted. An iterate that is held relative to the mean fixed value spends no
 * digits on an offset. u, but for its inert cells, and the values of the faces are relative to sys->origin. */
#ifndef CG_ORIGIN_H
#define CG_ORIGIN_H

#include "solver/system.h"

/* Not collective. The mean fixed value, cut to 20 bits of the range of those values, if each of them can be taken there
 * and back without rounding. Otherwise 0: the range is then over half the largest, so that costs at most two bits. */
double cg_best_origin(const cg_system *sys);

/* Collective. */
void cg_move_origin(cg_system *sys, double origin);

/* Collective. Gives u's free cells the values of a field that is relative to `origin`. */
void cg_take_free_cells(cg_system *sys, const void *field, double origin);

#endif
