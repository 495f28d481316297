/* Per-cell kernels of time stepping. All their fields are f64. */
#ifndef CG_ARGS_STEPS_H
#define CG_ARGS_STEPS_H

#include "kernels/args/regions.h"

/* to = from + by * (other - from) in the free cells, and `from` in the others. `to` may be either. */
typedef struct {
    cg_cells cells;
    const double *from, *other;
    double by;
    double *to;
} cg_blend_args;

/* With r the residual of u over the diagonal, and s what that gains on the way from u to the operator's `past`, the
 * sums of r r, r s, s s and u u, where each factor is times `scale`; and that of |u| times the diagonal. */
enum { CG_TREND_R_R, CG_TREND_R_S, CG_TREND_S_S, CG_TREND_U_U, CG_TREND_WEIGHT, CG_TREND_TOTALS };
typedef struct {
    cg_cells cells;
    const double *u;
    cg_rhs source;
    double scale;
} cg_trend_args;

/* Moves each region that is not anchored by (supplied + released) / storage, which are sums for each piece. */
typedef struct {
    cg_cells cells;
    cg_region_rules rules;
    const double *supplied, *released, *storage;
    double *u;
} cg_level_regions_args;

#endif
