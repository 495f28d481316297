/* Several sweeps in one pass over memory. docs/solvers.md gives each rule's order of operations. */
#ifndef CG_ARGS_SWEEP_H
#define CG_ARGS_SWEEP_H

#include "kernels/args/operator.h"

/* How a cell's new value follows from its neighbours. One that lies outside the grid counts as +0. */
typedef enum {
    CG_PLAIN_RULE,   /* their mean, inside a fixed outer layer */
    CG_UNIFORM_RULE, /* a weight for each axis, and a correction on the faces */
    CG_LINKED_RULE   /* a conductance for each link, in f64 whatever the field's type */
} cg_rule;

/* What the uniform rule does with the cells at one end of an axis. */
typedef enum { CG_END_HELD, CG_END_ORDINARY, CG_END_CORRECTED } cg_end;

/* A cell's place along an axis is 1 at a corrected low end, 2 at a corrected high end, and else 0. Its place in the
 * grid has those of axes 0, 1 and 2 as its digits in base 3. */
enum { CG_PLACES = 27 };

/* Of the uniform rule, with omega in them. All are values of the field's type. */
typedef struct {
    cg_end end[3][2];
    double along[3][2]; /* a neighbour's weight, by whether the cell's place along the axis is other than 0 */
    double source;
    struct {
        double scale, offset, keep; /* place 0 has 1 and -0, which change nothing */
    } at[CG_PLACES];
} cg_weights;

/* The fields of the linked rule; a 2D grid has all but the last. A link is the one to the next cell along its axis. The
 * scale is omega over the diagonal, 0 in a cell that never changes, and -1 over the diagonal in one that is not to be
 * over-relaxed. */
enum { CG_LINK_0, CG_LINK_SCALE, CG_LINK_2, CG_LINK_INFLOW, CG_LINK_1, CG_LINK_FIELDS };

CG_INLINE int cg_link_fields(int dims) {
    return dims == 3 ? CG_LINK_FIELDS : CG_LINK_1;
}

/* `sweeps` Jacobi sweeps or red-black half-sweeps, from `from` to the slab's rows begin..end-1 of `to`. All fields but
 * `to` must be valid `sweeps` rows beyond those, unless the slab is the whole grid. A single sweep by the linked rule
 * is the job of the `relax` kernel. */
typedef struct {
    cg_grid grid;
    cgdist_dtype type;
    int64_t begin, end;
    int sweeps;
    int colour; /* of the first half-sweep, or CG_EVERY_CELL */
    const void *from;
    void *to;
    const void *source; /* h^2 f; without it, `constant`. The linked rule has both in its inflow */
    double constant;    /* -0.0 for no source: adding that changes nothing */
    double omega;
    cg_rule rule;
    bool periodic[3];
    bool inflow_on_rim;   /* the inflow is +0 in the cells that lie on no face, so it need not be read there */
    const uint8_t *state; /* for the uniform rule; NULL if the ends alone say which cells are free */
    const double *links[CG_LINK_FIELDS];
    cg_weights weights;
} cg_sweep_args;

/* A per-cell kernel that fills the fields of the linked rule. */
typedef struct {
    cg_cells cells;
    cg_rhs source;
    double omega;
    double *links[CG_LINK_FIELDS];
} cg_fill_links_args;

#endif
