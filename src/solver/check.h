/* The serial check of a solver, in the mode that the report names. Collective; what it takes is the job's.
 *
 * full: rank 0 repeats every sweep of a repeatable method, or else the way from the iterate to the result; then the
 * residual, the flows and their bound. sample: rank 0 repeats the last pass, or the residual, in a window across each
 * seam. Both read the inputs again, so they hold only for a system whose fields came from those. */
#ifndef CG_CHECK_H
#define CG_CHECK_H

#include "check/poisson.h"
#include "solver/stopping.h"

/* The whole problem, with the first guess in u, and what follows from that alone. It is of use on rank 0 only. */
typedef struct {
    cg_serial_poisson s;
    const double *result;
    int64_t *queue;
    bool on_root, anchored;
    long double reference;
} cg_replica;

/* For sweeps: while sys->spare is as they left it; and once the system is settled and the flows are known. */
void cg_check_last_pass(const cg_system *sys);
void cg_check_sweeps(const cg_system *sys, const cg_stopping *stop);

/* For other methods, before and after u is shifted back and settled. The first may overwrite sys->spare, and gives the
 * copy of u that the second needs, with the origin that it had. */
const double *cg_check_iterate(const cg_system *sys);
void cg_check_result(const cg_system *sys, const cg_stopping *stop, const double *iterate, double origin);

/* For heat. In full, rank 0 follows the run: it takes each solve's free cells on trust, works out by itself the `past`
 * that they must answer to, and repeats the residual; at the end, the flows too. A sample is of the last residual. */
cg_replica cg_check_start_steps(const cg_system *sys, int64_t solves_done);
void cg_check_step(const cg_system *sys, const cg_stopping *stop, cg_replica *replica, int64_t solve);
void cg_check_last_step(const cg_system *sys, const cg_stopping *stop, const cg_replica *replica);

/* Holds what was written of the flux of u along one of the grid's axes against the serial path. */
void cg_check_flux(const cg_system *sys, int axis, const cgdist_array *written, const cg_partition *partition);

#endif
