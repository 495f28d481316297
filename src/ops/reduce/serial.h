/* Reducing one value at a time, with long accumulators. This is the serial check, and it mends spoilt records too. It
 * finds each cell's result by the cell's index, and so shares neither bins nor records with the kernels. */
#ifndef CG_REDUCE_SERIAL_H
#define CG_REDUCE_SERIAL_H

#include "ops/reduce/piece.h"

/* Tallies for so many results, each with a claim for every quantile. The buffers are the job's scratch. */
typedef struct {
    const cg_reduction *of;
    cg_stats *stats;
    cg_weighted *weighted;
    cg_claim *claims;
} cg_tallies;

int64_t cg_tally_bytes(const cg_reduction *of);
cg_tallies cg_tallies_new(const cg_reduction *of, int64_t count);

static inline cg_tally cg_tally_at(const cg_tallies *t, int64_t i) {
    return (cg_tally){t->stats + i, t->weighted ? t->weighted + i : NULL};
}

/* Not collective. Adds the piece's cells behind the result at `index`, and behind those of the next `groups` - 1
 * groups, to the tallies from `first` on. With `claims`, those see the values too. Fails on a valid cell whose weight
 * is NaN. */
void cg_tally_column(const cg_tallies *tallies, int64_t first, const cg_piece *piece, const int64_t *index,
                     int64_t groups, bool claims);

/* The serial path goes through the results in windows, and through a window's input in pieces. */
typedef struct {
    const cg_reduction *of;
    int64_t window[CGDIST_MAX_AXES];
    cg_box largest; /* piece */
    int64_t window_size, tally_count, bytes;
    bool one_piece; /* holds all of a window's input, so one column's tallies serve all */
    /* Set by cg_serial_open. */
    cg_tallies tallies;
    cg_piece piece;
    void *values;
} cg_serial;

/* Plans for about so many bytes, counting `per_result` of the caller's for each result of a window. */
cg_serial cg_serial_plan(const cg_reduction *of, int64_t bytes, int64_t per_result);
void cg_serial_open(cg_serial *serial);

/* Each of these is laid out as `frame`. */
typedef struct {
    const cg_box *frame;
    void *const *out;     /* for each statistic */
    const bool *wanted;   /* or NULL for all */
    void *const *claimed; /* the quantiles to test, by statistic; or NULL to leave those out */
} cg_serial_task;

/* Collective. Works out a window of results, which may be empty. The last one's tally stays. */
void cg_serial_reduce(cg_serial *serial, const cg_box *window, const cg_serial_task *task);

#endif
