/* The loop of the element-wise operations: while the device works on one tile, the host reads the next and writes the
 * one before. Planning and running are collective; the marks are not. The slots' buffers are the job's scratch. */
#ifndef CG_STREAM_H
#define CG_STREAM_H

#include "stream/plan.h"

/* Where the inputs lie on the device, the host sees none of their values unless a launch copies them; and that
 * only without a result, and no more than so many. */
enum { CG_GLIMPSE = 32768 };
#define CG_LARGEST_IN_PLACE (INT64_C(1) << 29) /* elements: the most that every kernel takes at once */

typedef struct {
    cg_box tile;
    int64_t step;
    cg_stream stream;
    cg_mirror in[CG_MOST_INPUTS], result[CGDIST_MAX_RESULTS], out, summary;
    cg_box held[CG_MOST_INPUTS]; /* of each input; see cg_part_of_input */
} cg_slot;

typedef struct {
    /* Up to the first NULL. They have the shape of the result, or else of the first; but may be 1 long along axes
     * where they repeat. The kernels must not change them. */
    const cgdist_array *in[CG_MOST_INPUTS];
    cgdist_dtype type;     /* in which they are read, or CGDIST_DTYPE_AUTO for each one's own */
    int64_t out_size;      /* bytes that the kernels give to `collect` for each element, or 0 */
    int64_t summary_bytes; /* and for the tile as a whole; they start as zeros */
    cg_result *result;     /* the first of those that take the slots' `result`; or NULL */
    void (*launch)(void *user, const cg_slot *slot);
    void (*collect)(void *user, const cg_slot *slot); /* when the host has `out` and `summary` */
    void *user;
} cg_streamer;

/* The box of an input that a tile needs: the same, but 1 long where the input repeats. */
cg_box cg_part_of_input(const cgdist_array *input, const cg_box *tile);

/* The most elements of such a box, for tiles of up to `tile_size`. */
static inline int64_t cg_part_size(const cgdist_array *input, int64_t tile_size) {
    return cg_min(tile_size, cg_box_size(&input->whole));
}

cg_plan cg_stream_plan(cg_job *job, const cg_streamer *streamer);

/* Where all inputs and results lie on the device, the kernels work on them in place, in tiles that may be larger than
 * the plan's. Gives whether all ranks got through. Afterwards all the job's scratch is released. */
bool cg_stream_run(cg_job *job, const cg_streamer *streamer, const cg_plan *plan);

/* Kernels that are queued between the two marks are charged to the compute phase by cg_stream_await, which also waits
 * for all that was queued before cg_stream_mark_done. */
void cg_stream_mark(cg_job *job, cg_stream stream, int slot, bool start);
void cg_stream_mark_done(cg_job *job, cg_stream stream, int slot);
void cg_stream_await(cg_job *job, int slot);
enum { CG_EVENT_AFTER_MARKS = CG_EVENT_FREE + 6 };

#endif
