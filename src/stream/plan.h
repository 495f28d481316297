/* Cutting an operation into slabs and tiles. A plan owns nothing. Making one is collective, and goes only by figures
 * that all ranks share. `result` is NULL for an operation that has none; otherwise it has been described, and the plan
 * sets the size of its tiles and chunks. */
#ifndef CG_PLAN_H
#define CG_PLAN_H

#include "stream/result.h"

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
cg_plan cg_plan_with(cg_job *job, cg_result *result, const cg_box *whole, const int64_t *wanted);

/* Chooses the lengths too, for inputs of the shape of `whole`, whose chunks they follow. One element of a tile takes
 * `bytes` over all of the driver's buffers. Fills in the report's plan. */
cg_plan cg_plan_stream(cg_job *job, cg_result *result, const cg_box *whole, int64_t bytes);

/* The shape that holds a chunk of each input that has the shape of `whole`. */
cg_box cg_input_grain(const cg_job *job, const cg_box *whole);

/* That grain, or a wider one where tiles of `budget` elements would have lines too short for a contiguous file. */
cg_box cg_grain_for_file(const cg_box *grain, const cg_box *whole, int64_t budget);

/* What the writer's own buffers take for one element of a tile. */
int64_t cg_result_bytes(const cg_result *result);

/* Fails, naming --memory, unless `bytes` fit; notes them and the steps in the report. */
bool cg_plan_fits(cg_job *job, int64_t bytes, int64_t steps);

#endif
