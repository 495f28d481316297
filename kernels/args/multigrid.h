/* Per-cell kernels of the geometric multigrid cycle, and of conjugate gradients around it. */
#ifndef CG_ARGS_MULTIGRID_H
#define CG_ARGS_MULTIGRID_H

#include "kernels/args/cells.h"

/* Between two levels, cells.op is the finer one's operator, and `shift` is 1 along the axes that the coarser halves. */

/* Over coarse cells: fills in the coarse operator's links, anchors and ground. */
typedef struct {
    cg_cells cells;
    int shift[3];
    double *link[3], *anchor[3], *ground;
} cg_coarsen_args;

/* Over coarse cells: coarse_b = the sum of the children's b - A x. */
typedef struct {
    cg_cells cells;
    int shift[3];
    const double *x, *b;
    double *coarse_b;
} cg_restrict_args;

/* Over fine cells: each free x gains its parent's coarse_x. */
typedef struct {
    cg_cells cells;
    cg_grid coarse;
    int shift[3];
    const double *coarse_x;
    double *x;
} cg_prolong_args;

/* p = z + beta * p */
typedef struct {
    cg_cells cells;
    const double *z;
    double beta;
    double *p;
} cg_direction_args;

/* q = A p, and the sum of p q. */
typedef struct {
    cg_cells cells;
    const double *p;
    double *q;
} cg_apply_args;

/* u += alpha * unit * p and r -= alpha * q in the free cells, and the sum of (r / diagonal)^2. */
typedef struct {
    cg_cells cells;
    const double *p, *q;
    double alpha, unit;
    double *u, *r;
} cg_advance_args;

#endif
