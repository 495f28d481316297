/* Grids, and the discrete operator on one. */
#ifndef CG_ARGS_GRID_H
#define CG_ARGS_GRID_H

#include "kernels/args/memory.h"

/* One rank's slab of a 2D or 3D grid. A field points at the slab's first row and has `halo` more rows on each side. */
typedef struct {
    int dims;
    int64_t n[3];         /* of the whole grid; in 2D n[1] is 1 */
    int64_t pitch, plane; /* elements from line to line, a multiple of CG_ROW_ALIGN bytes, and from row to row */
    int64_t first, rows;
    int halo;
} cg_grid;

enum { CG_QUAD_CELLS = 4 }; /* a pitch is a multiple of these too */

enum { CG_EVERY_CELL = -1 }; /* in place of a colour: 0 is the cells whose index sum is even, 1 the others */

/* The operator sigma - div(k grad), multiplied through by (first spacing)^2 / (cell volume). */
typedef enum {
    CG_PLAIN,  /* nodes, k = 1, equal spacing, a fixed outer layer and nothing else */
    CG_GENERAL /* from k, the states and the faces */
} cg_form;
typedef enum { CG_FREE, CG_FIXED, CG_WALL, CG_INERT } cg_state; /* a wall is a node on a Dirichlet face */

typedef struct {
    cgdist_bc_kind kind;
    double value;    /* V, or for Neumann the scaled G */
    double transfer; /* the scaled H */
    int precedence;  /* where faces meet, the higher one owns the node */
} cg_face;

/* A conductance from each whole cell to a value outside the grid: a field or, without one, a constant. */
typedef struct {
    const double *field;
    double constant;
} cg_sink;

typedef struct {
    cg_grid grid;
    cg_form form;
    bool periodic[3], cell_centred;
    double weight[3]; /* a whole link's conductance at k = 1; it may be 0 */
    double jump[3];   /* along a periodic axis, u one period on is u plus this */
    cg_face face[3][2];
    bool one_division;  /* harmonic means take the faster formula, and not the one whose bits the sweeps keep */
    bool cut_links;     /* some cell that is no void has k = 0 along an axis */
    const double *k[3]; /* along each axis, where NULL is 1; axes may share a field */
    const uint8_t *state;
    cg_sink absorb; /* sigma, which draws u to `ambient`: the user's 0 */
    double ambient;
    cg_sink storage; /* a time step's capacity over its length, which draws u to the field `past` */
    const double *past;
} cg_operator;

#endif
