/* The serial check of a solver, in the mode that the report names. Collective; it releases what it takes.
 *
 * full: rank 0 repeats every sweep of a repeatable method, or else recomputes the residual and the cells that must not
 * move. sample: rank 0 repeats the last pass, or the residual, in a window across each seam. Both read the inputs
 * again, so they hold only for a system whose fields came from those. */
#ifndef CG_CHECK_H
#define CG_CHECK_H

#include "solver/stopping.h"

/* Before the system is settled, while sys->spare is as the method left it. */
void cg_check_last_pass(const cg_system *sys);

/* After it. This may overwrite sys->spare. */
void cg_check_solution(const cg_system *sys, const cg_stopping *stop, bool repeatable);

#endif
