/* The steps of heat. Each solves c (u - past) / tau = div(k grad u) - sigma u + f, where tau is always 2/3 of the step,
 * so that one operator, and one hierarchy, serves the whole run. Only `past` differs:
 *
 *     solve 0   past = U                          gives y, a backward Euler step to 2/3 dt
 *     solve 1   past = (U + y) / 2                gives u1, the mean of y and of a second such step
 *     solve 2   past = 2 u1 - y                   gives u2, a third
 *     solve n   past = (4 u(n-1) - u(n-2)) / 3    is BDF2
 *
 * The start cannot overshoot, and damps what BDF2 would. Calls are collective. */
#ifndef CG_STEPPER_H
#define CG_STEPPER_H

#include "solver/heat/balance.h"
#include "solver/solver.h"

typedef struct {
    cg_solver *solver;
    cg_heat_balance balance;
    /* With u and `past`, these are all the state between two solves. */
    int64_t solves, iterations;
    double first_norm; /* the residual of U */
} cg_stepper;

static inline int64_t cg_steps_after(int64_t solves) {
    return cg_max(solves - 1, 0);
}

/* For a solver that was just created. */
bool cg_stepper_create(cg_stepper *stepper, cg_solver *solver);

/* Does the next solve, which ends as solver->stop says. Until cg_stepper_advance, the state from before it stands, with
 * its u in sys->earlier. With `measured`, the norm in solver->stop is that of u as it is left. Gives false after a
 * failure. */
bool cg_stepper_solve(cg_stepper *stepper, bool measured);
void cg_stepper_advance(cg_stepper *stepper);

#endif
