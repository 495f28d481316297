/* The terms of one cell's equation, for the files of the serial path alone. */
#ifndef CG_SERIAL_BUDGET_H
#define CG_SERIAL_BUDGET_H

#include "check/place.h"

/* What a cell's source brings in, what comes through each of its sides, and what its sinks add. */
typedef struct {
    double source, inflow[6], absorbed, stored, diagonal;
    double volume;
    double link[6], at_zero[6]; /* to each neighbour; and where there is none, the face's inflow if u were 0 */
} budget;

/* Gives false for a cell whose stencil leaves the window. */
bool cg_serial_budget(const cg_serial_poisson *p, const double *u, const place *c, budget *b);

#endif
