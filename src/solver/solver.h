/* A solver: a system and a method, which last for any number of solves within one job. All calls are collective.
 *
 * Between solves the caller may change the system's u and source, as solver/system.h says; the operator stays. */
#ifndef CG_SOLVER_H
#define CG_SOLVER_H

#include "solver/method.h"
#include "stream/result.h"

/* It must stay in its place. It borrows the description, and owns all that the job takes from its creation on. */
typedef struct {
    cg_system system;
    cg_stopping stop; /* of the last solve */
    const cg_method *method;
    void *self;
    cg_mark mark;
} cg_solver;

/* Takes the memory, loads and anchors the system, and builds the method. Gives false after a failure and in a dry
 * run; cg_solver_destroy is due either way. */
bool cg_solver_create(cg_solver *solver, const cg_description *description);

/* Iterates from the system's u, or from the checkpoint if there is one. Gives whether that ended, for the reason in
 * solver->stop, with a finite field and no failure. */
bool cg_solver_solve(cg_solver *solver);

/* Makes a solve's field a result: checks it, settles it, and puts the flows and the ending in the report. One that has
 * not converged is checkpointed. Gives whether there is a result, which there is not after a signal. */
bool cg_solver_conclude(cg_solver *solver);

/* Puts a concluded field, with its ending, in a result. Wait for that before the solver is destroyed. */
void cg_solver_write(const cg_solver *solver, cg_result *result);

void cg_solver_destroy(cg_solver *solver);

#endif
