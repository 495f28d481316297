#include "base/box.h"

cg_box cg_box_of(int axes, const int64_t *lengths) {
    cg_box box = {.axes = axes ? axes : 1, .count = {1}};
    for (int a = 0; a < axes; a++)
        box.count[a] = lengths[a];
    return box;
}

cg_box cg_box_2d(int64_t row, int64_t rows, int64_t column, int64_t columns) {
    return (cg_box){.axes = 2, .start = {row, column}, .count = {rows, columns}};
}

cg_box cg_box_empty(int axes) {
    return (cg_box){.axes = axes};
}

int64_t cg_box_size(const cg_box *box) {
    int64_t size = 1;
    for (int a = 0; a < box->axes; a++)
        size *= box->count[a];
    return size;
}

bool cg_box_same_shape(const cg_box *a, const cg_box *b) {
    return a->axes == b->axes && memcmp(a->count, b->count, (size_t)a->axes * sizeof a->count[0]) == 0;
}

cg_box cg_box_intersect(const cg_box *a, const cg_box *b) {
    cg_box both = {.axes = a->axes};
    for (int i = 0; i < a->axes; i++) {
        both.start[i] = cg_max(a->start[i], b->start[i]);
        both.count[i] = cg_max(0, cg_min(a->start[i] + a->count[i], b->start[i] + b->count[i]) - both.start[i]);
    }
    return both;
}

bool cg_shape_valid(int axes, const int64_t *lengths) {
    if (axes < 0 || axes > CGDIST_MAX_AXES)
        return false;
    int64_t size = 1;
    for (int a = 0; a < axes; a++) {
        if (lengths[a] < 1 || lengths[a] > CG_MAX_ELEMENTS / size)
            return false;
        size *= lengths[a];
    }
    return true;
}

void cg_box_index(const cg_box *box, int64_t offset, int64_t *index) {
    for (int a = box->axes - 1; a >= 0; a--) {
        index[a] = box->start[a] + offset % box->count[a];
        offset /= box->count[a];
    }
}

int64_t cg_box_offset(const cg_box *box, const int64_t *index) {
    int64_t offset = 0;
    for (int a = 0; a < box->axes; a++)
        offset = offset * box->count[a] + index[a] - box->start[a];
    return offset;
}

int cg_split_axis(const cg_box *whole) {
    for (int a = 0; a < whole->axes; a++)
        if (whole->count[a] > 1)
            return a;
    return 0;
}

cg_runs cg_runs_of(const cg_box *region, const cg_box *frame0, const cg_box *frame1) {
    cg_runs runs = {.groups = 1, .lines = 1, .length = 1, .stride = {1, 1}, .region = region};
    runs.frame[0] = frame0;
    runs.frame[1] = frame1;
    int a = region->axes - 1;
    for (bool joined = true; a >= 0 && joined; a--) {
        runs.length *= region->count[a];
        runs.stride[0] *= frame0->count[a];
        runs.stride[1] *= frame1->count[a];
        joined = region->count[a] == frame0->count[a] && region->count[a] == frame1->count[a];
    }
    for (bool joined = true; a >= 0 && joined; a--) {
        runs.lines *= region->count[a];
        joined = region->count[a] == frame0->count[a] && region->count[a] == frame1->count[a];
    }
    for (runs.outer = a + 1; a >= 0; a--)
        runs.groups *= region->count[a];
    if (runs.length == 0 || runs.lines == 0)
        runs.groups = 0;
    return runs;
}

void cg_runs_group(const cg_runs *runs, int64_t group, int64_t offset[2]) {
    int64_t index[CGDIST_MAX_AXES] = {0};
    for (int a = runs->region->axes - 1; a >= 0; a--) {
        index[a] = runs->region->start[a];
        if (a < runs->outer) {
            index[a] += group % runs->region->count[a];
            group /= runs->region->count[a];
        }
    }
    for (int f = 0; f < 2; f++)
        offset[f] = cg_box_offset(runs->frame[f], index);
}

static inline void copy_lines(char *to, int64_t to_stride, const char *from, int64_t from_stride, size_t bytes,
                              int64_t lines) {
    for (int64_t line = 0; line < lines; line++)
        memcpy(to + line * to_stride, from + line * from_stride, bytes);
}

/* A column's lines are single elements, which a constant size turns from calls into moves. */
void cg_copy_lines(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t bytes, int64_t lines) {
    if (bytes == 4)
        copy_lines(to, to_stride, from, from_stride, 4, lines);
    else if (bytes == 8)
        copy_lines(to, to_stride, from, from_stride, 8, lines);
    else
        copy_lines(to, to_stride, from, from_stride, (size_t)bytes, lines);
}

void cg_box_copy(const cg_box *region, void *to, const cg_box *to_frame, const void *from, const cg_box *from_frame,
                 int64_t element_size) {
    cg_runs runs = cg_runs_of(region, to_frame, from_frame);
    for (int64_t group = 0; group < runs.groups; group++) {
        int64_t at[2];
        cg_runs_group(&runs, group, at);
        cg_copy_lines((char *)to + at[0] * element_size, runs.stride[0] * element_size,
                      (const char *)from + at[1] * element_size, runs.stride[1] * element_size,
                      runs.length * element_size, runs.lines);
    }
}

int64_t cg_first_row(const cg_partition *partition, int rank) {
    if (partition->starts)
        return partition->starts[rank];
    int64_t grains = cg_ceil_div(partition->rows, partition->grain);
    int64_t before = grains / partition->ranks * rank + cg_min(rank, grains % partition->ranks);
    return cg_min(before * partition->grain, partition->rows);
}

int64_t cg_row_count(const cg_partition *partition, int rank) {
    return cg_first_row(partition, rank + 1) - cg_first_row(partition, rank);
}

cg_box cg_slab_of(const cg_box *whole, const cg_partition *partition, int rank) {
    cg_box slab = *whole;
    int axis = cg_split_axis(whole);
    slab.start[axis] += cg_first_row(partition, rank);
    slab.count[axis] = cg_row_count(partition, rank);
    return slab;
}

void cg_tile_shape(const cg_box *whole, const int64_t *grain, int64_t budget, int64_t *tile) {
    budget = cg_max(budget, 1);
    int64_t size = 1;
    for (int a = 0; a < whole->axes; a++) {
        tile[a] = grain ? cg_clamp(grain[a], 1, whole->count[a]) : 1;
        size *= tile[a];
    }
    if (size > budget) {
        for (int a = 0; a < whole->axes && size > budget; a++) {
            size /= tile[a];
            tile[a] = cg_max(1, budget / size);
            size *= tile[a];
        }
        return;
    }
    for (int a = whole->axes - 1; a >= 0; a--) {
        size /= tile[a];
        int64_t most = budget / size;
        tile[a] = most >= whole->count[a] ? whole->count[a] : most / tile[a] * tile[a];
        size *= tile[a];
        if (tile[a] < whole->count[a])
            break;
    }
}

static int64_t tiles_along(const cg_tiling *tiling, int a) {
    const cg_box *region = &tiling->region;
    return cg_ceil_div(region->start[a] + region->count[a], tiling->tile[a]) - region->start[a] / tiling->tile[a];
}

cg_tiling cg_tiling_of(const cg_box *region, const int64_t *tile) {
    cg_tiling tiling = {.region = *region, .count = cg_box_size(region) > 0};
    for (int a = 0; a < region->axes; a++) {
        tiling.tile[a] = tile[a];
        tiling.count *= tiles_along(&tiling, a);
    }
    return tiling;
}

cg_box cg_tile_at(const cg_tiling *tiling, int64_t index) {
    int axes = tiling->region.axes;
    cg_box tile = cg_box_empty(axes);
    if (index < 0 || index >= tiling->count)
        return tile;
    for (int i = 0; i < axes; i++) {
        int a = tiling->first_axis_fastest ? i : axes - 1 - i;
        int64_t along = tiles_along(tiling, a);
        tile.start[a] = (tiling->region.start[a] / tiling->tile[a] + index % along) * tiling->tile[a];
        tile.count[a] = tiling->tile[a];
        index /= along;
    }
    return cg_box_intersect(&tile, &tiling->region);
}
