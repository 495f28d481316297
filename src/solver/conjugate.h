/* Preconditioned conjugate gradients, which see the operator and the preconditioner only through a table.
 *
 * There is no recurrence for the residual: each iteration takes the true one, of u in f64, and then the best step in
 * the plane of its correction z and the last step p. So nothing drifts, and all but u and its residual may be rough.
 * They are kept in a power-of-two unit near the residual's size, so that they stay in range. */
#ifndef CG_CONJUGATE_H
#define CG_CONJUGATE_H

#include "solver/stopping.h"

/* Every entry is collective, and gives NaN for a sum that is not finite. */
typedef struct {
    void (*defect)(void *user, double unit, double totals[CG_DEFECT_TOTALS]); /* r = (b - A u) / unit */
    void (*precondition)(void *user);                                         /* z = M r */
    void (*products)(void *user, double products[CG_PRODUCTS]);
    void (*descend)(void *user, double of_z, double of_p, double unit); /* p = of_z z + of_p p, and u += unit p */
} cg_linear_ops;

/* All that a checkpoint must hold of it, beside u and p. */
typedef struct {
    double unit; /* 0 before the first iteration */
    /* The residual's norm and the sum of its magnitudes when each had last halved, and the later of those iterations.
     */
    double norm_mark, sum_mark;
    int64_t marked_at;
} cg_conjugate;

/* Collective. As a method's `iterate`. */
void cg_conjugate_iterate(cg_conjugate *c, const cg_linear_ops *ops, void *user, cg_stopping *stop);

#endif
