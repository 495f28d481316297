/* The kernels that build the multigrid's levels.
 *
 * A coarse node is a connected piece of a block: of 2 cells a side for the first coarse level, 4 for the next, and so
 * on. A link joins its ends if it is strong for both, so a piece never spans a void or a jump in k. A node that no link
 * joins follows its strongest neighbour in the block, if that link is strong for the node itself. A node that is mostly
 * tied to ground needs no coarse correction and has no parent; its links become its neighbours' ground. */
#ifndef CG_ARGS_COARSEN_H
#define CG_ARGS_COARSEN_H

#include "kernels/args/multigrid.h"

#define CG_STRONG 0.1F    /* of a node's strongest link */
#define CG_GROUNDED 0.25F /* a node is, if its links come to no more than this of its ground */

/* One value cannot stand for a piece of more nodes, such as a channel that winds to and fro across the middle of the
 * block, or lines that have just shrunk to points. There, each node keeps only its strongest link. */
enum { CG_LARGEST_PIECE = 12 };

/* A node whose conductance is a smaller part of its mass floats, as far as f32 can tell: its correction would be
 * rounding error, magnified. It is tied to ground, which also deals with regions that are not anchored. */
#define CG_FLOATING 0x1p-44F

/* What only the building needs to know of a node. */
typedef struct __attribute__((aligned(16))) {
    uint32_t index[3]; /* of its first cell */
    float mass;        /* the sum of its cells' links */
} cg_site;

/* Raises *exponent to the biased exponent of the largest diagonal. */
typedef struct {
    cg_cells cells;
    uint32_t *exponent;
} cg_largest_diagonal_args;

/* Fills a stencil, which starts as zeros, with the operator's conductances times `scale`. */
typedef struct {
    cg_cells cells;
    cg_stencil stencil;
    double scale;
} cg_fill_stencil_args;

/* Gives each cell the number of its piece in the block, from 1, and each block its count of pieces. */
typedef struct {
    cg_items items; /* blocks of 2 cells a side */
    cg_stencil stencil;
    uint32_t *parent, *pieces;
} cg_split_blocks_args;

/* Turns those numbers into nodes, and gives the nodes their sites. */
typedef struct {
    cg_items items; /* blocks */
    cg_stencil stencil;
    const uint32_t *pieces_before;
    uint32_t first_node;
    uint32_t *parent;
    cg_site *sites;
} cg_number_pieces_args;

/* Without coarse.edges, leaves each node's count of edges in first_edge, and fills in its ground and its mass;
 * with them, lists its edges. */
typedef struct {
    cg_items items; /* coarse nodes */
    cg_stencil stencil;
    const uint32_t *parent;
    cg_site *sites;
    cg_graph coarse;
} cg_link_pieces_args;

/* What the steps that group a graph's nodes share. All the vectors start as zeros. */
typedef struct {
    cg_items items;
    cg_graph graph;
    const cg_site *sites;
    int block_bits;          /* blocks have 2^block_bits cells a side */
    float *strongest;        /* link; stays 0 for a node that is grounded, or is another rank's */
    uint32_t *pieces, *sets; /* as in shared/atomic.h: what strong links join, and what becomes a coarse node */
    uint32_t *sizes;         /* of the pieces, at their first nodes */
    uint32_t *leads;         /* 1 for the first node of each set */
} cg_weigh_nodes_args;
typedef cg_weigh_nodes_args cg_find_pieces_args, cg_size_pieces_args, cg_join_nodes_args, cg_find_leads_args;

/* Gives each node its parent, and counts the members of each parent. */
typedef struct {
    cg_items items;
    const float *strongest;
    uint32_t *sets;
    const uint32_t *leads_before;
    uint32_t first_node;
    uint32_t *parent, *members;
} cg_number_sets_args;

/* Lists each node among its parent's members, in no order. `listed` starts as zeros. */
typedef struct {
    cg_items items;
    const uint32_t *parent;
    cg_members members;
    uint32_t *listed;
} cg_list_members_args;

/* Adds `by` to each parent that is not 0, modulo 2^32. */
typedef struct {
    cg_items items;
    uint32_t *parent;
    uint32_t by;
} cg_shift_parents_args;

/* Sorts a coarse node's members, gives it its site, and counts the members' edges that lead to other coarse nodes. */
typedef struct {
    cg_items items; /* coarse nodes */
    cg_graph graph;
    const cg_site *sites;
    const uint32_t *parent;
    cg_members members;
    cg_site *coarse_sites;
    uint32_t *outward;
} cg_survey_members_args;

/* Adds up those edges by where they lead. A coarse node has as much of `merged`, and of `slots`, which start as zeros,
 * as it has outward edges. Its count of edges is left in first_edge. */
typedef struct {
    cg_items items; /* coarse nodes */
    cg_graph graph;
    const uint32_t *parent;
    cg_members members;
    const uint32_t *outward_before;
    cg_edge *merged;
    uint32_t *slots;
    cg_graph coarse;
} cg_merge_edges_args;

typedef struct {
    cg_items items; /* coarse nodes */
    const uint32_t *outward_before;
    const cg_edge *merged;
    cg_graph coarse;
} cg_pack_edges_args;

/* Grounds the nodes that float, and fills in per_diagonal. */
typedef struct {
    cg_items items;
    cg_graph graph;
    const cg_site *sites;
} cg_finish_nodes_args;

/* Writes B of a whole graph to a matrix of zeros, and for each node the least pivot that means anything. */
typedef struct {
    cg_items items; /* all the nodes, counted from 0 */
    cg_graph graph;
    const cg_site *sites;
    double *matrix, *least_pivot;
} cg_fill_matrix_args;

/* One step of Gauss and Jordan's inversion. */
typedef struct {
    cg_items items; /* all the elements */
    uint32_t size, pivot;
    const double *from, *least_pivot;
    double *to;
} cg_eliminate_args;

#endif
