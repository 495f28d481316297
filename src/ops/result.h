/* Cutting an operation into tiles, and taking its result to a file or to memory. All calls are collective. */
#ifndef CG_RESULT_H
#define CG_RESULT_H

#include "ops/job.h"

typedef struct {
    cg_partition partition;
    cg_tiling tiling;  /* of this rank's slab */
    int64_t tile_size; /* the most elements in a tile of any rank */
    int64_t steps;     /* the most tiles that any rank has; all ranks take that many steps */
} cg_plan;

/* The size in which it pays to move data to this device. */
int64_t cg_tile_bytes(const cg_job *job);

/* Deals `whole` to the ranks in tiles of the given lengths. For a compressed output it also picks the chunks, and
 * trims the tiles and slabs to them. */
cg_plan cg_plan_with(cg_job *job, const cg_box *whole, const int64_t *wanted);

/* Chooses the lengths too, for inputs of the shape of `whole`, whose chunks they follow. One element of a tile takes
 * `bytes` over all of the driver's buffers. Fills in the report's plan. */
cg_plan cg_plan_stream(cg_job *job, const cg_box *whole, int64_t bytes);

/* What the writer's own buffers take for one element of a tile. */
int64_t cg_result_bytes(const cg_job *job);

/* Fails, naming --memory, unless `bytes` fit; notes them and the steps in the report. */
bool cg_plan_fits(cg_job *job, int64_t bytes, int64_t steps);

/* Refuses, before any work, an output that may not be written. `hdf5` is false for a picture. */
bool cg_result_allowed(cg_job *job, bool hdf5);

/* Lets each axis of the result have the dimension scale of the same axis of the first input that is a file. */
void cg_result_like_inputs(cg_job *job);
void cg_result_attribute(cg_job *job, cg_attribute attribute);

/* Gives false after a failure and in a dry run. */
bool cg_result_open(cg_job *job, const cg_plan *plan);

/* `data` must stay as it is until cg_result_wait or the next put. */
void cg_result_put(cg_job *job, const cg_box *tile, const void *data);
void cg_result_wait(cg_job *job);

/* After the last put: gives the result as an array, read back from the disk if it went there, or NULL on failure. */
const cgdist_array *cg_result_finish(cg_job *job);

/* Writes an array of the result's shape as the result, and checks what was written in the job's check mode. */
void cg_result_copy(cg_job *job, const cgdist_array *from, int64_t memory);

/* For cg_job_end: commits the file and hands the array to the caller, or throws both away. */
void cg_result_deliver(cg_job *job);

#endif
