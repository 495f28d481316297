/* Who sends which box to whom. Each rank holds a box of an array and wants some others, which are filled from their
 * holders. This is arithmetic alone: nothing here is collective, and nothing allocates. */
#ifndef CG_ROUTES_H
#define CG_ROUTES_H

#include "base/box.h"

/* Every rank must describe all the ranks alike; only `rank` and `frame` are its own. */
typedef struct {
    cg_box whole;
    unsigned periodic; /* a bit for each axis along which a wanted box may reach up to one period beyond the whole */
    int ranks, rank;
    int wants; /* boxes for each rank */
    /* Held boxes do not overlap, nor do one rank's wanted ones; any may be empty. What no rank holds is left alone. */
    cg_box (*held)(const void *user, int rank);
    cg_box (*wanted)(const void *user, int rank, int which);
    const void *user;
    /* The layout of this rank's buffer, whose address is that of frame.start. Along the first axis, boxes may lie
     * outside the frame, if the buffer reaches that far. */
    cg_box frame;
} cg_distribution;

typedef enum { CG_SEND, CG_RECEIVE, CG_WRAP /* from this rank's own box, around a periodic axis */ } cg_way;

typedef struct {
    cg_way way;
    int peer;
    cg_box box;       /* in this rank's buffer */
    cg_box source;    /* of a wrap: the held box that `box` repeats */
    int64_t packed;   /* where a message's elements start, when all the messages are packed in one buffer */
    bool shares_pack; /* a send whose elements another send has packed already */
} cg_route;

/* Gives the number of this rank's routes, and stores them unless `routes` is NULL. Two ranks list the messages between
 * them in the same order. */
int cg_find_routes(const cg_distribution *distribution, cg_route *routes);

/* Sets `packed` and `shares_pack`, and gives the elements that the packed buffer needs. */
int64_t cg_pack_routes(cg_route *routes, int count);

/* Whether every rank wants all of the array, and the ranks hold its rows in order: one MPI collective serves that. */
bool cg_all_want_all(const cg_distribution *distribution);

/* Whether a box is consecutive elements of a buffer that is laid out as `frame`. */
bool cg_is_run(const cg_box *box, const cg_box *frame);

/* A distribution over the rows of a partition, in which each rank wants `depth` rows on each side of its own. An empty
 * slab wants none, nor does one that is the whole, which wraps around by itself. It points to `halos`. */
typedef struct {
    cg_partition partition;
    int depth;
    bool periodic; /* then there are at least `depth` rows */
} cg_halos;

cg_distribution cg_halo_distribution(const cg_halos *halos, int rank);

/* A distribution over 0..length-1, whose buffer starts at element `window`. It points to `ranges`. */
typedef struct {
    int64_t begin, end;
} cg_range;

typedef struct {
    int64_t length;
    bool periodic;
    int ranks, wants;
    const cg_range *held;   /* [ranks] */
    const cg_range *wanted; /* [ranks][wants]; NULL if every rank wants all */
} cg_ranges;

cg_distribution cg_range_distribution(const cg_ranges *ranges, int rank, int64_t window);

#endif
