/* Kernels that find the connected regions of a slab's free cells, sum over each, and apply the rules for them. */
#ifndef CG_ARGS_REGIONS_H
#define CG_ARGS_REGIONS_H

#include "kernels/args/items.h"
#include "kernels/args/operator.h"

/* ---- Labelling ----
 * A piece is what hangs together within the slab, without going around a periodic axis. A cell's label is first the
 * offset of a lower cell of its piece, and in the end CG_NUMBERED plus the piece's number. Which piece gets which
 * number depends on who was first, so no result may. */
#define CG_NUMBERED 0x80000000U
#define CG_BEING_NUMBERED 0xfffffffeU
#define CG_NO_PIECE 0xffffffffU

typedef struct {
    cg_cells cells;
    uint32_t *labels;
} cg_start_runs_args, cg_join_runs_args, cg_spread_numbers_args;

/* A contact is a cell of a face of the slab through which its piece meets one beyond. Of a patch of them only a corner
 * counts, and it is the same one from both sides. The pieces that have one in `face` are numbered first. */
typedef struct {
    cg_cells cells;
    uint32_t *labels, *count;
    int face; /* 2 * axis + side */
} cg_number_ports_args;

typedef struct {
    cg_cells cells;
    uint32_t *labels, *count;
} cg_number_roots_args;

/* For each cell of the face, in order: the piece if it is a contact, and else CG_NO_PIECE. */
typedef struct {
    cg_cells cells;
    const uint32_t *labels;
    uint32_t *pieces;
    int face;
} cg_list_contacts_args;

/* A piece's marks: bit a if its region winds around periodic axis a, and this one in all but one piece of a region. */
enum { CG_REPEAT = 8 };

typedef struct {
    const uint32_t *labels; /* NULL where all free cells are piece 0 */
    const uint8_t *marks;   /* of the ports */
    int64_t ports, count;   /* the ports are the first pieces: those with a contact */
} cg_pieces;

/* ---- Exact sums ---- */

typedef enum {
    CG_TERM_ONE,
    CG_TERM_VALUE,
    CG_TERM_NET,     /* what a cell's source and its Neumann faces bring in */
    CG_TERM_GROSS,   /* the sum of their magnitudes */
    CG_TERM_STORAGE, /* its conductance to the past */
    CG_TERM_RELEASED /* what flows through that */
} cg_term_kind;

typedef struct {
    cg_term_kind kind;
    cg_rhs field; /* u, or the source */
} cg_terms;

/* Raises reach[0] to CG_EXACT_WORDS less the lowest word of a cg_exact that a term touches, and reach[1] to the word
 * after the highest. */
typedef struct {
    cg_cells cells;
    cg_terms terms;
    uint32_t *reach;
} cg_reach_of_terms_args;

/* The sums of a batch of pieces, each as `count` words of a cg_exact from word `first`. */
typedef struct {
    cg_items pieces;
    int first, count;
    int64_t *words;
} cg_piece_sums;

/* An item adds up every `lanes`th cell of `lines` lines before it touches the sums, which many items share. */
typedef struct {
    cg_items items;
    cg_operator op;
    cgdist_dtype type;
    const uint32_t *labels;
    cg_terms terms;
    cg_piece_sums sums;
    int64_t lanes, lines;
} cg_add_terms_args;

typedef struct {
    cg_items items;
    cg_piece_sums sums;
    double *rounded; /* for each piece */
} cg_round_sums_args;

/* ---- The rules ---- */

/* What a region touches. Zeros are nothing, and two combine by the greater of each word. */
typedef struct {
    uint64_t lowest, highest; /* of the fixed values: the complement of one's key, and the other's key */
    uint64_t has_source;
} cg_region_facts;

typedef struct {
    cg_pieces pieces;
    cg_region_facts *facts; /* for each piece */
    bool anchored;          /* some region is */
    bool exact;             /* a region with no drive takes its value */
    unsigned jumps;         /* a bit for each periodic axis across which u jumps */
} cg_region_rules;

typedef struct {
    cg_cells cells;
    cg_region_rules rules;
    const void *u;
    cg_rhs source;
} cg_survey_cells_args;

/* Counts regions of each kind. */
enum {
    CG_ANCHORED_REGIONS,
    CG_LOOSE_REGIONS, /* not anchored */
    CG_LOOSE_SOURCES,
    CG_UNDRIVEN_ANCHORED,
    CG_UNDRIVEN_LOOSE,
    CG_REGION_COUNTS
};
typedef struct {
    cg_items items;
    cg_region_rules rules;
    uint32_t *counts;
} cg_count_regions_args;

/* Gives the regions with no drive their value, and makes inert, and counts, the cells that need no iteration. A loose
 * region with a source stays, to be refused. */
typedef struct {
    cg_cells cells;
    cg_region_rules rules;
    void *u;
} cg_idle_regions_args;

/* Raises *first to INT64_MAX less the place in the grid of each cell whose region has no steady state: by `net` and
 * `gross` if there are those, and else by the facts. */
#define CG_BALANCE 1e-10
typedef struct {
    cg_cells cells;
    cg_region_rules rules;
    const double *net, *gross;
    uint64_t *first;
} cg_find_unsteady_args;

/* Subtracts its region's mean from each free cell, if there are sums, and rounds all cells to `result_type`. Raises
 * `range` as the first two words of cg_region_facts, by the means. */
typedef struct {
    cg_cells cells;
    const uint32_t *labels;
    const double *sums, *counts;
    cgdist_dtype result_type;
    void *u;
    cg_region_facts *range;
} cg_settle_cells_args;

#endif
