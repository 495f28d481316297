/* Pieces on their way to the kernels, which see each as data[outer][length][inner], with a map from the middle axis to
 * bins. That axis stands for all of the input's from the first reduced one to the last, so a bin is a group together
 * with an index on the kept axes among those. A GPU works on one piece while the host reads the next. */
#ifndef CG_REDUCE_FEED_H
#define CG_REDUCE_FEED_H

#include "ops/reduce/piece.h"

typedef struct {
    cg_mirror values; /* each side is taken when it is first needed */
    cg_mirror starts, order, weights;
    /* What the last two were made for. */
    cg_box shape, label_box, weight_box;
    int64_t first_group, group_count;
    bool busy;
} cg_feed_slot;

typedef struct {
    cg_piece piece;
    cg_feed_slot slot[2];
    int current;
    int64_t value_bytes;
    cg_binned on_host, on_device;
} cg_feed;

/* For pieces of at most these lengths, and so many groups. The buffers are the job's scratch. */
int64_t cg_feed_bytes(const cg_reduction *of, const cg_box *largest, int64_t groups);
int64_t cg_feed_side_bytes(const cg_reduction *of, const cg_box *largest, int64_t groups); /* of bins and weights */
void cg_feed_open(cg_feed *feed, const cg_reduction *of, const cg_box *largest, int64_t groups);

/* Collective. Brings a box that is behind some results to the host, the device or both; all ranks must agree whether
 * the host wants it. Gives whether there is anything in it for those results. The piece has no values if they lie on
 * the device and the host does not want them. */
bool cg_feed_next(cg_feed *feed, const cg_box *box, const cg_box *results, bool to_host, bool to_device);

/* The kernels on the piece are queued between these two. */
void cg_feed_mark(cg_feed *feed, bool start);

/* Waits for all that was queued. */
void cg_feed_drain(cg_feed *feed);

#endif
