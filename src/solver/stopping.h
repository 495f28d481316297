/* Where one solve stands and why it ends. A method's iteration keeps it up to date; it is the same on all ranks, and
 * borrows what it points to. */
#ifndef CG_STOPPING_H
#define CG_STOPPING_H

#include "solver/checkpoint.h"

typedef enum {
    CG_RUNNING,
    CG_BY_ITERS,
    CG_BY_RTOL,
    CG_BY_MAX_ITER,
    CG_BY_PRECISION,
    CG_BY_STALL,
    CG_BY_SIGNAL
} cg_ending;

/* What a time step must reach: its residual is measured against `reference`, and its flows need be no better than
 * `flux_floor`. */
typedef struct {
    double reference, flux_floor;
} cg_goal;

typedef struct {
    cg_system *sys;
    int64_t iteration, last; /* the iterations done, and the most that may be */
    bool counted;            /* --iters: the tolerance does not end it */
    double norm, reference;  /* of the last true residual, and what that is measured against */
    double flux_floor;
    cg_flows flows;
    bool flows_known; /* those are of u as it was last measured */
    cg_ending ending;
    cg_saved_state state;
    double last_saved; /* by this rank's clock */
} cg_stopping;

/* Collective. Starts a solve in place: from the checkpoint if there is one, and else from u, with zeros in the numbers
 * that `state` names. Gives whether there is a finite reference, and no failure. */
bool cg_stopping_start(cg_stopping *stop, cg_system *sys, cg_saved_state state);

/* Not collective. The same for a time step, which starts from u, and leaves progress and checkpoints to its caller. */
void cg_stopping_start_step(cg_stopping *stop, cg_system *sys, cg_saved_state state, cg_goal goal);

/* Collective. Takes the true residual's norm, and gives whether it is finite. */
bool cg_stopping_measure(cg_stopping *stop);

/* Not collective. A norm relative to the reference, and whether it would end the solve by the tolerance. */
double cg_relative(const cg_stopping *stop, double norm);
bool cg_within_tolerance(const cg_stopping *stop, double norm);

/* Not collective. The most that the error of known flows may be in a converged solve. */
double cg_allowed_flux_error(const cg_stopping *stop);

/* Collective. Sets the ending if the iterations are used up, or if the true norm is within the tolerance and, where
 * they must be, the flows are too. Those take a pass over u, whose halos must be valid, only once the norm is. */
void cg_stopping_decide(cg_stopping *stop);

/* Collective. Between iterations: agrees, reports progress by `norm`, and checkpoints. Gives whether to go on. */
bool cg_stopping_step(cg_stopping *stop, double norm);

/* Collective. Puts the ending and, unless that is a signal, the flows in the report. An ending that is no success also
 * goes into the job's outcome. */
void cg_stopping_report(cg_stopping *stop);

/* Collective. The flows alone. This overwrites sys->spare. */
void cg_stopping_report_flows(cg_stopping *stop);

#endif
