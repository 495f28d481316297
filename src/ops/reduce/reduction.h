/* What a reduction is asked to do, and how its results lie to its input. It borrows all that it points to. Nothing here
 * is collective.
 *
 * The input's axes are kept or reduced. One index on the kept axes is a *column*, which gives one result, or one for
 * each group. The results' axes are the kept ones, with the groups where the first reduced axis stood. */
#ifndef CG_REDUCTION_H
#define CG_REDUCTION_H

#include "check/tally.h"
#include "ops/reduce/groups.h"

typedef struct {
    cg_job *job;
    const cgdist_array *a;
    const cgdist_array *weights; /* on the axes of `a`, with length 1 where they are broadcast; or NULL */
    const cg_groups *groups;     /* or NULL */
    const cgdist_statistic *statistics;
    int statistic_count;
    cg_rules rules;
    uint64_t reduced; /* a bit for each axis */
    bool reported;    /* there is one result, which goes to the report */
    /* Set by cg_reduction_lay_out. */
    int first, last; /* of the reduced axes */
    int result_axis[CGDIST_MAX_AXES];
    cg_box results;
    bool scalar;
    int quantiles;
    int64_t column_cells, most_cells; /* behind a column, and behind the result that has most */
} cg_reduction;

void cg_reduction_lay_out(cg_reduction *r);

static inline bool cg_is_reduced(const cg_reduction *r, int axis) {
    return r->reduced >> axis & 1;
}

/* The groups of a box of results; without groups there is one. */
static inline int64_t cg_first_group(const cg_reduction *r, const cg_box *results) {
    return r->groups ? results->start[r->first] : 0;
}
static inline int64_t cg_group_count(const cg_reduction *r, const cg_box *results) {
    return r->groups ? results->count[r->first] : 1;
}

/* How many cells lie behind a result of a group, and behind element `i` of a box of results. */
int64_t cg_cells_of_group(const cg_reduction *r, int64_t group);
int64_t cg_cells_of_result(const cg_reduction *r, const cg_box *results, int64_t i);

/* A part of the input that holds all the cells behind some results. */
cg_box cg_input_of(const cg_reduction *r, const cg_box *results);

/* The part of the weights or the labels that goes with a box of the input. */
cg_box cg_companion_box(const cgdist_array *companion, const cg_box *box);

/* The lengths of a tile of results with so many groups and at most so many columns, which follows the input's chunks.
 */
void cg_results_tile(const cg_reduction *r, int64_t columns, int64_t groups, int64_t *tile);

/* The lengths of a piece of the input that spans such a tile, with at most `depth` cells of each column. */
void cg_input_tile(const cg_reduction *r, const int64_t *results_tile, int64_t depth, int64_t *tile);

/* The input's chunk, cut down to the kept or to the reduced axes; all ones if it has none. */
cg_box cg_chunk_along(const cg_reduction *r, bool reduced);

/* Records that the integer sum for element `i` of `results` does not fit, unless it goes to the report, which holds
 * any.
 */
void cg_sum_overflowed(const cg_reduction *r, const cg_box *results, int64_t i);

#endif
