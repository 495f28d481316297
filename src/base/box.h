/* Rectangular parts of arrays, the split into slabs, and tiles. */
#ifndef CG_BOX_H
#define CG_BOX_H

#include "base/base.h"

/* No array has more elements, so that byte offsets and exact sums cannot overflow. */
#define CG_MAX_ELEMENTS ((int64_t)1 << 48)

/* A part of an array; the whole array is the box that starts at 0. A scalar is one axis of length 1. */
typedef struct {
    int axes;
    int64_t start[CGDIST_MAX_AXES], count[CGDIST_MAX_AXES];
} cg_box;

cg_box cg_box_of(int axes, const int64_t *lengths);
cg_box cg_box_2d(int64_t row, int64_t rows, int64_t column, int64_t columns);
cg_box cg_box_empty(int axes);
int64_t cg_box_size(const cg_box *box);
bool cg_box_same_shape(const cg_box *a, const cg_box *b);
cg_box cg_box_intersect(const cg_box *a, const cg_box *b);

/* Whether every length is at least 1 and their product at most CG_MAX_ELEMENTS. */
bool cg_shape_valid(int axes, const int64_t *lengths);

/* The index in the whole array of the box's element number `offset`, and the way back. */
void cg_box_index(const cg_box *box, int64_t offset, int64_t *index);
int64_t cg_box_offset(const cg_box *box, const int64_t *index);

/* The first axis longer than 1, or 0. */
int cg_split_axis(const cg_box *whole);

/* A region seen in two buffers, each laid out as a box (its frame) that contains the region. The region falls into
 * `groups` of `lines` of `length` consecutive elements; lines lie `stride` elements apart in each frame. */
typedef struct {
    int64_t groups, lines, length, stride[2];
    int outer; /* the axes before this one count groups */
    const cg_box *region, *frame[2];
} cg_runs;

cg_runs cg_runs_of(const cg_box *region, const cg_box *frame0, const cg_box *frame1);
void cg_runs_group(const cg_runs *runs, int64_t group, int64_t offset[2]);
void cg_copy_lines(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t bytes, int64_t lines);
void cg_box_copy(const cg_box *region, void *to, const cg_box *to_frame, const void *from, const cg_box *from_frame,
                 int64_t element_size);

/* Rows dealt to ranks in order, in whole grains and as evenly as those allow. Late ranks may get none. */
typedef struct {
    int64_t rows, grain;
    int ranks;
    const int64_t *starts; /* or else, if this is not NULL, each rank's first row and the end */
} cg_partition;

int64_t cg_first_row(const cg_partition *partition, int rank); /* rank == ranks gives the row count */
int64_t cg_row_count(const cg_partition *partition, int rank);
cg_box cg_slab_of(const cg_box *whole, const cg_partition *partition, int rank);

/* Tile lengths of at most `budget` elements: whole multiples of `grain` (NULL for none) where one fits, and as long
 * in the last axes as can be. */
void cg_tile_shape(const cg_box *whole, const int64_t *grain, int64_t budget, int64_t *tile);

/* The cells of a lattice of tiles that starts at index 0, clipped to a region. */
typedef struct {
    cg_box region;
    int64_t tile[CGDIST_MAX_AXES];
    int64_t count;
    bool first_axis_fastest;
} cg_tiling;

cg_tiling cg_tiling_of(const cg_box *region, const int64_t *tile);
cg_box cg_tile_at(const cg_tiling *tiling, int64_t index); /* empty outside 0..count-1 */

#endif
