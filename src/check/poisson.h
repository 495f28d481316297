/* The serial path of the solvers: the problem as docs/solvers.md states it, on one thread, with no slabs, halos or
 * fused passes. It works on the whole grid or on a window of it. */
#ifndef CG_SERIAL_POISSON_H
#define CG_SERIAL_POISSON_H

#include "base/base.h"

typedef struct {
    int dims;
    int64_t n[3];               /* in 2D, n[1] is 1 */
    int64_t start[3], count[3]; /* the window, which may wrap around a periodic axis */
    bool single;                /* values are rounded to f32 */
    bool plain, cell_centred, one_division;
    double spacing[3], jump[3];
    double uniform_k; /* the equations are divided by it */
    cgdist_bc face[3][2];
    int precedence[3][2];
    double omega;
    /* A value for each cell of the window. `f`, `k` and `fixed` may be NULL; `constant` stands in for f. */
    double *u, *spare, *f, *k, *fixed;
    double constant;
    bool has_source;
    char *role;
    /* An axis with its own k has `k_along` times its field, or that alone. */
    bool own_k[3];
    double k_along[3], *along[3];
    double *sigma, absorption, ambient; /* `absorption` stands in for sigma, which draws u to `ambient` */
    /* In a time step, `past` is set, and the capacity, for which `storage` stands in, draws u to it. */
    double dt, *capacity, storage, *past;
} cg_serial_poisson;

enum { CG_SERIAL_FREE, CG_SERIAL_HELD, CG_SERIAL_IDLE };

/* Gives each cell its role and scales the sources. With `set_walls`, u gets the values of the Dirichlet faces. */
void cg_serial_prepare(cg_serial_poisson *p, bool set_walls);

/* Counts the values of the faces from `origin`. */
void cg_serial_shift_faces(cg_serial_poisson *p, double origin);

/* One sweep of all cells (colour -1) or of one colour. A cell with a neighbour outside the window stays as it is. */
void cg_serial_sweep(cg_serial_poisson *p, int colour);

/* Leaves each cell's residual in `spare`. */
void cg_serial_residuals(cg_serial_poisson *p);

/* Leaves each cell's -k grad u along an axis in `spare`, but for cells with a neighbour outside the window. */
void cg_serial_flux(cg_serial_poisson *p, int axis);

/* The rest need the whole grid. */

/* The norm of the scaled residual of a field, and the norm that it is measured against, given the first guess in u. */
long double cg_serial_norm(const cg_serial_poisson *p, const double *field);
long double cg_serial_reference(cg_serial_poisson *p);

/* The flows of u in the user's units, with the faces by 2 * axis + side. */
typedef struct {
    double through[6], fixed, error, gross;
    double rounding,
        underflow; /* how far another order of operations may take a flow, and the part of that from underflow */
    bool may_overflow;
} cg_serial_flows;
cg_serial_flows cg_serial_flows_of(const cg_serial_poisson *p);

/* The flow into the fixed cells of each value, in rising order. Gives their number, or -1 if there are too many. */
int cg_serial_fixed_flux(const cg_serial_poisson *p, cgdist_fixed_flux list[CGDIST_MOST_LABELS]);

/* Sets `past` for the solve after that of this number, whose result is u, and which started from `earlier`. */
void cg_serial_advance(cg_serial_poisson *p, const double *earlier, int64_t solve);

#endif
