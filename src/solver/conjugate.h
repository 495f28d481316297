/* Preconditioned conjugate gradients, which see the operator and the preconditioner only through a table.
 *
 * The recurrence's residual only says when to look at the true one. If that is not small enough, the iteration starts
 * afresh from it, until that stops helping. r and p are kept in a power-of-two unit near the residual's size, so that
 * their products stay in range. */
#ifndef CG_CONJUGATE_H
#define CG_CONJUGATE_H

#include "solver/stopping.h"

/* Every entry is collective. Vectors are device fields that only these entries look into. */
typedef struct {
    double (*apply)(void *user, void *p, void *q);       /* q = A p; gives p . q */
    void (*precondition)(void *user, void *r, void **z); /* *z = M r; it may swap *z for another field */
    double (*dot)(void *user, const void *x, const void *y);
    void (*direction)(void *user, const void *z, double beta, void *p); /* p = z + beta p */
    /* u += alpha unit p and r -= alpha q; gives the new r's norm, as the stopping rule takes norms. */
    double (*advance)(void *user, double alpha, double unit, const void *p, const void *q, void *r);
    bool (*measure)(void *user, cg_stopping *stop);      /* cg_stopping_measure, once u is fit for it */
    void (*residual)(void *user, double scale, void *r); /* r = scale (b - A u), after `measure` */
} cg_linear_ops;

/* It borrows the vectors. */
typedef struct {
    void *r, *p, *z;
    double rho;          /* r . z, or 0 at a restart */
    double unit;         /* of r and p; 0 before the first restart */
    double restart_norm; /* the true residual there */
} cg_conjugate;

/* Not collective. What a checkpoint must hold of it, after u. */
cg_saved_state cg_conjugate_state(cg_conjugate *c, void **u);

/* Collective. As a method's `iterate`. */
void cg_conjugate_iterate(cg_conjugate *c, const cg_linear_ops *ops, void *user, cg_stopping *stop);

#endif
