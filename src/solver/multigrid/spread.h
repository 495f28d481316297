/* How the nodes of one coarse level are spread over the ranks. This is arithmetic alone: nothing here is collective.
 *
 * Nodes are numbered band by band, where a band is the nodes that come from one layer of blocks. Edges stay in a band
 * or lead to the next, so a level is cut as a grid is, with bands for rows. A rank makes the bands that lie under its
 * own of the level above. It then owns those, give or take the first, so that it has whole pairs to coarsen in its
 * turn; ranks drop out as the bands get few. Its vectors cover a window: all those, and a band more at each end. */
#ifndef CG_SPREAD_H
#define CG_SPREAD_H

#include "runtime/exchange.h"

/* The job owns the tables, which are the same on all ranks. */
typedef struct {
    int ranks, rank; /* 1 and 0 below a gathered level, where every rank does everything */
    bool periodic;
    bool gathered; /* every rank owns all of it */
    int64_t bands;
    int64_t *first_made; /* [ranks + 1] bands */
    int64_t *first_node; /* [bands + 1] */
} cg_spread;

typedef enum { CG_MADE, CG_OWNED, CG_WINDOW } cg_part;

/* The finest level, whose rows are its bands; it has no nodes. Slabs must start on even rows. */
cg_spread cg_finest_spread(cg_job *job, const cg_partition *partition, bool periodic);

/* The level below, with its nodes still to be counted. */
cg_spread cg_spread_below(cg_job *job, const cg_spread *above);

static inline int64_t cg_node_count(const cg_spread *s) {
    return s->first_node[s->bands];
}

/* This rank's bands. Around a periodic axis, a window goes on counting beyond the ends. */
cg_range cg_bands_of(const cg_spread *s, cg_part part);

/* This rank's nodes, by their places in its vectors. A window starts at place 1. */
cg_items cg_places_of(const cg_spread *s, cg_part part);
int64_t cg_place_of_band(const cg_spread *s, int64_t band);

/* What to add to a place in the vectors of the rank that made the band before this rank's (side 0), or after them. */
int64_t cg_place_shift(const cg_spread *s, int side);

/* Plans an exchange from each rank's `from` to each rank's `to`, for a buffer that starts with the window; agree
 * before it is run. */
cg_exchange cg_plan_nodes(cg_job *job, const cg_spread *s, cg_part from, cg_part to);

/* The same from the makers to the owners, for what lies by bands as `first` says, in a buffer that starts with the
 * first band that this rank makes or owns. */
cg_exchange cg_plan_delivery(cg_job *job, const cg_spread *s, const int64_t *first);

#endif
