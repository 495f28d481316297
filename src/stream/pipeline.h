/* The loop of the element-wise operations: while the device works on one tile, the host reads the next and writes the
 * one before. Planning and running are collective; the marks are not. The slots' buffers are the job's scratch. */
#ifndef CG_STREAM_H
#define CG_STREAM_H

#include "stream/plan.h"

typedef struct {
    cg_box tile;
    int64_t step;
    cg_stream stream;
    cg_mirror in[2], out, summary;
} cg_slot;

typedef struct {
    const cgdist_array *in[2]; /* the second may be NULL */
    cgdist_dtype type;
    int64_t out_size;      /* bytes that the kernels give for each element, or 0 */
    int64_t summary_bytes; /* and for the tile as a whole; they start as zeros */
    cg_result *result;     /* which takes `out`; or NULL */
    void (*launch)(void *user, const cg_slot *slot);
    void (*collect)(void *user, const cg_slot *slot); /* when the host has `out` and `summary` */
    void *user;
} cg_streamer;

cg_plan cg_stream_plan(cg_job *job, const cg_streamer *streamer);

/* Gives whether all ranks got through. Afterwards all the job's scratch is released. */
bool cg_stream_run(cg_job *job, const cg_streamer *streamer, const cg_plan *plan);

/* Kernels that are queued between the two marks are charged to the compute phase by cg_stream_await, which also waits
 * for all that was queued before cg_stream_mark_done. */
void cg_stream_mark(cg_job *job, cg_stream stream, int slot, bool start);
void cg_stream_mark_done(cg_job *job, cg_stream stream, int slot);
void cg_stream_await(cg_job *job, int slot);
enum { CG_EVENT_AFTER_MARKS = CG_EVENT_FREE + 6 };

#endif
