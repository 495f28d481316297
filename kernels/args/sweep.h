/* Several sweeps in one pass over memory. */
#ifndef CG_ARGS_SWEEP_H
#define CG_ARGS_SWEEP_H

#include "kernels/args/grid.h"

/* `sweeps` Jacobi sweeps or red-black half-sweeps of the plain problem, whose outer layer is fixed, from `from` to the
 * slab's rows begin..end-1 of `to`. `from` and `source` must be valid `sweeps` rows beyond those. */
typedef struct {
    cg_grid grid;
    cgdist_dtype type;
    int64_t begin, end;
    int sweeps;
    int colour; /* of the first half-sweep, or CG_EVERY_CELL */
    const void *from;
    void *to;
    const void *source; /* h^2 f; without it, `constant` */
    double constant;    /* -0.0 for no source: adding that changes nothing */
    double omega;
} cg_sweep_args;

#endif
