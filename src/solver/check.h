/* The serial check of a solver, in the mode that the report names. Collective; what it takes is the job's.
 *
 * full: rank 0 repeats every sweep of a repeatable method, or else the way from the iterate to the result; then the
 * residual, the flows and their bound. sample: rank 0 repeats the last pass, or the residual, in a window across each
 * seam. Both read the inputs again, so they hold only for a system whose fields came from those. */
#ifndef CG_CHECK_H
#define CG_CHECK_H

#include "solver/stopping.h"

/* For sweeps: while sys->spare is as they left it; and once the system is settled and the flows are known. */
void cg_check_last_pass(const cg_system *sys);
void cg_check_sweeps(const cg_system *sys, const cg_stopping *stop);

/* For other methods, before and after u is shifted back and settled. The first may overwrite sys->spare, and gives the
 * copy of u that the second needs, with the origin that it had. */
const double *cg_check_iterate(const cg_system *sys);
void cg_check_result(const cg_system *sys, const cg_stopping *stop, const double *iterate, double origin);

#endif
