/* The kernels of the direct solver, but for its matrix products. */
#ifndef CG_ARGS_TRANSFORM_H
#define CG_ARGS_TRANSFORM_H

#include "kernels/args/cells.h"
#include "kernels/args/items.h"

/* Standing waves along an axis. Wave m has lowest + m * step quarters of a period over the axis's length. */
typedef struct {
    int64_t count, lowest, step;
    bool sine; /* else a cosine; of the distance from the low end */
} cg_waves;

/* The eigenvectors of the second difference along one axis. Where its two ends are alike they come in two families,
 * even and odd about the middle, and each needs only half of the unknowns: their sums with their mirror images, or the
 * differences. A family has `slots` places, for those or for its waves, and the places left over hold zeros. Waves
 * stand from the shortest to the longest, so that a sum over them takes its large terms last. */
typedef struct {
    int64_t first, unknowns; /* the free cells */
    int64_t length;          /* in cells */
    int offset;              /* of the first unknown from the low end, in half cells */
    int families;
    int64_t slots;
    cg_waves waves[2];
    double weight;       /* a link's conductance */
    double *sines;       /* one period, in 8 * length steps */
    double *eigenvalues; /* [families][slots], with the weight */
} cg_modes;

/* Fills in both tables; the items are those of the first. */
typedef struct {
    cg_items items;
    cg_modes modes;
} cg_tabulate_args;

/* A block of one family's matrix, with no gaps between its rows. The cells' first index is the row, and their last the
 * column. */
typedef struct {
    cg_cells cells;
    cg_modes modes;
    int family;
    bool wave_a_row; /* else a wave a column */
    bool analysis;   /* each wave is divided by its squared norm */
    double *matrix;
} cg_wave_matrix_args;

/* A slab's unknowns in the order [slot of axis 1][row][slot of axis 2], which makes the transform along either axis a
 * plain matrix product. A column is the values of one pair of slots, and is numbered by them in that order. */
typedef struct {
    cg_modes axis[2];
    int64_t first, rows; /* this slab's rows of unknowns */
} cg_spectrum;

/* Takes a field apart into its families. The cells are the rows, and one family's slots along each other axis. */
typedef struct {
    cg_cells cells;
    cg_spectrum spectrum;
    const double *field;
    double *folded;
} cg_fold_args;

/* The way back, over the same cells: field += scale * the sum of the families. */
typedef struct {
    cg_cells cells;
    cg_spectrum spectrum;
    const double *folded;
    double scale;
    double *field;
} cg_unfold_args;

/* The equations along the split axis: a chain of cells for each column, in which each cell is also grounded by its
 * share of the column's eigenvalue. */
typedef struct {
    int64_t first, last; /* the rows of unknowns in the whole grid */
    bool ring;           /* the last is linked to the first */
    double link;
    double contact[2], share[2]; /* the first and the last cell's ground through its face, and its part of a cell */
    double absorption;           /* adds to every eigenvalue */
    double least_pivot;          /* a smaller one counts as no ground at all */
} cg_chain;

/* What a column carries from one row to the next, and so from rank to rank. Only a ring has those from CG_CHORD on. */
enum { CG_GROUND, CG_INFLOW, CG_CHORD, CG_LAST_GROUND, CG_LAST_INFLOW, CG_RING_CARRIES };
enum { CG_NEXT_VALUE, CG_LAST_VALUE }; /* on the way back */

/* Gaussian elimination down rows begin..end-1 of the columns that are the items, or the substitution back up them.
 * Rows may be cut into calls anywhere without a change in the bits. */
typedef struct {
    cg_items items;
    cg_spectrum spectrum;
    cg_chain chain;
    int64_t begin, end;
    double *values;            /* the right-hand side, which becomes the solution */
    double *to_next, *to_last; /* how each cell follows the next one and, in a ring, the last */
    double *carries;           /* [column][CG_CHORD, or in a ring CG_RING_CARRIES] */
} cg_chain_down_args, cg_chain_up_args;

#endif
