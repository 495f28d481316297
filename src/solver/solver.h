/* A solver: a system and a method, which last for any number of solves within one job. All calls are collective.
 *
 * Between solves the caller may change the system's u and source, as solver/system.h says; the operator stays. */
#ifndef CG_SOLVER_H
#define CG_SOLVER_H

#include "solver/flux_output.h"
#include "solver/method.h"
#include "stream/result.h"

/* It must stay in its place. It borrows the description, and owns all that the job takes from its creation on. */
typedef struct {
    cg_system system;
    cg_stopping stop; /* of the last solve */
    const cg_method *method;
    void *self;
    cg_mark mark;
    cg_flux_output *flux; /* the caller may set this before concluding */
} cg_solver;

/* Before any work: describes the result, by `describe` if it is not the field itself, and refuses files that may not be
 * written. */
bool cg_solver_outputs_allowed(const cg_description *description, cg_result *result, cg_flux_output *flux,
                               void (*describe)(cg_result *result, const cg_description *description));

/* Ends the job and both outputs; after a success, removes the checkpoint that has this fingerprint. `description` is
 * NULL if there is none. */
cgdist_status cg_solver_end(const cg_description *description, cg_result *result, cg_flux_output *flux,
                            int64_t fingerprint);

/* Takes the memory, loads and anchors the system, and builds the method. Gives false after a failure and in a dry
 * run; cg_solver_destroy is due either way. */
bool cg_solver_create(cg_solver *solver, const cg_description *description);

/* Iterates from the system's u, or from the checkpoint if there is one. Gives whether that ended, for the reason in
 * solver->stop, with a finite field and no failure. */
bool cg_solver_solve(cg_solver *solver);

/* The same for a time step, from the system's u. */
bool cg_solver_step(cg_solver *solver, cg_goal goal);

/* Fails, naming a cell, unless the last norms were finite. Gives the agreed status. */
bool cg_solver_is_finite(const cg_solver *solver);

/* Makes a solve's field a result: checks it, settles it, and puts the flows and the ending in the report. One that has
 * not converged is checkpointed. Gives whether there is a result, which there is not after a signal. */
bool cg_solver_conclude(cg_solver *solver);

/* Not collective. How a run ended, as attributes that point into the report and into this struct. */
typedef struct {
    cg_attribute list[5];
    int64_t converged;
} cg_ending_attributes;
void cg_describe_ending(cg_ending_attributes *ending, const cgdist_report *report);

/* Puts a concluded field, with its ending, in a result. Wait for that before the solver is destroyed. */
void cg_solver_write(const cg_solver *solver, cg_result *result);

void cg_solver_destroy(cg_solver *solver);

#endif
