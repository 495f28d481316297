/* The levels of the multigrid, and the kernels of its cycle and of the iteration around it.
 *
 * Every level is a network of conductances, in f32 and scaled by one power of two. Its equations are divided by their
 * diagonals: B x = y, where (B x)_i = (ground_i x_i + sum of c (x_i - x_j)) / d_i, and d_i is ground_i plus the sum of
 * the c. Flows are taken from differences, which is what lets f32 serve at contrasts far beyond 1 / its epsilon. */
#ifndef CG_ARGS_MULTIGRID_H
#define CG_ARGS_MULTIGRID_H

#include "kernels/args/items.h"
#include "kernels/args/operator.h"

/* The upper half of an f32. A preconditioner needs the range of a conductance, but few of its digits. */
typedef uint16_t cg_short_real;

/* The finest level. Its fields have one row of halo on each side, which is zeros where there is no neighbour, and its
 * kernels take four cells of a line at a time: a quad. */
typedef struct {
    cg_grid grid;
    bool wraps[3];          /* the axis is periodic, and all of it is in this slab */
    cg_short_real *link[3]; /* to the next cell along each axis, if both are free */
    cg_short_real *ground;  /* to fixed values */
} cg_stencil;

/* A coarse level. Node 0 stands for none, and is 0 in every vector. An edge leads `offset` nodes on, so it means the
 * same on whichever rank holds it. */
typedef struct __attribute__((aligned(8))) {
    int32_t offset;
    float conductance;
} cg_edge;

typedef struct {
    uint32_t *first_edge; /* node i has the edges from first_edge[i] up to first_edge[i + 1] */
    cg_edge *edges;
    float *ground;
    float *per_diagonal;
} cg_graph;

/* The nodes of the level above that make up each node, in rising order. */
typedef struct {
    uint32_t *first, *nodes;
} cg_members;

/* out = keep * x + omega * (y - scale * B x). With keep = scale, that is a Jacobi sweep of scale * x. */
typedef struct {
    const float *x, *y;
    float *out; /* may be y, if that is not x */
    float keep, scale, omega;
} cg_smoothing;

typedef struct {
    cg_items items; /* quads */
    cg_stencil stencil;
    cg_smoothing step;
} cg_smooth_quads_args;

typedef struct {
    cg_items items;
    cg_graph graph;
    cg_smoothing step;
} cg_smooth_nodes_args;

/* values /= d */
typedef struct {
    cg_items items; /* quads */
    cg_stencil stencil;
    float *values;
} cg_divide_quads_args;

/* coarse_y = the sum of d (y - B x) over a coarse node's cells, over its own diagonal. */
typedef struct {
    cg_items items; /* quads of the even lines of the even rows, each with the three quads beside it */
    cg_stencil stencil;
    const float *x, *y;
    const uint32_t *parent;
    const float *coarse_per_diagonal;
    float *coarse_y;
} cg_restrict_quads_args;

/* residual = d (y - B x) */
typedef struct {
    cg_items items;
    cg_graph graph;
    const float *x, *y;
    float *residual;
} cg_node_residual_args;

/* y = the sum of the members' residuals, over the diagonal. */
typedef struct {
    cg_items items;
    cg_members members;
    const float *residual, *per_diagonal;
    float *y;
} cg_restrict_nodes_args;

/* x += the weighted sum of the parent's values in two coarse vectors. */
typedef struct {
    cg_items items; /* groups of four cells or nodes */
    const uint32_t *parent;
    const float *coarse[2];
    float weight[2];
    float *x;
} cg_prolong_args;

/* x = B^-1 y on the last level. */
typedef struct {
    cg_items items; /* all the nodes, counted from 0 */
    const double *inverse;
    const float *y; /* from the first node */
    float *x;
} cg_apply_inverse_args;

/* defect = the residual of u in the problem itself, in f64, times both factors: together they may be out of range.
 * The totals are those of the squares of r / d, in units of 1 / per_unit, and of the magnitudes of r. */
enum { CG_DEFECT_SQUARES, CG_DEFECT_MAGNITUDES, CG_DEFECT_TOTALS };
typedef struct {
    cg_cells cells;
    const double *u;
    cg_rhs source;
    double per_unit, scale;
    float *defect;
} cg_defect_args;

/* The products of a new correction z, the last step p and the residual r = d y, with the stencil as the matrix A. */
enum { CG_Z_A_Z, CG_Z_A_P, CG_P_A_P, CG_Z_R, CG_P_R, CG_PRODUCTS };
typedef struct {
    cg_cells cells; /* a line for each row of the slab, and in it a cell for each quad */
    cg_stencil stencil;
    const float *z, *p, *y;
} cg_products_args;

/* p = of_z * z + of_p * p, and u += unit * p */
typedef struct {
    cg_items items; /* quads */
    const float *z;
    float *p;
    double *u;
    float of_z, of_p;
    double unit;
} cg_descend_args;

#endif
