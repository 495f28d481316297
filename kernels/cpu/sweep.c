/* Several sweeps in one pass over memory.
 *
 * A thread takes a tile of the row and streams through the rows, keeping the last two of every level in a ring that
 * stays in cache. A level's row takes the place of the row before it one level down, which it is the last to need.
 * Tiles overlap by the number of levels, and reach around periodic faces. */
#include "base/decode.h"
#include "kernels/cpu/cpu.h"
#include "kernels/shared/sixth.h"
#include "kernels/shared/spot.h"

#include <omp.h>

enum { TILE_BYTES_2D = 16384, TILE_BYTES_3D = 2048, TILE_LINES = 24, ALIGNED_CELLS = 16, MOST_LEVELS = 32 };

/* The cells that a task writes, by slab row, line and column. */
typedef struct {
    int64_t begin[3], end[3];
} tile;

/* The part of a tile's axis that a level must work out when `later` more levels follow. */
static inline void widen(const cg_sweep_args *a, const tile *t, int axis, int later, int64_t *begin, int64_t *end) {
    const int64_t origin = axis == 0 ? a->grid.first : 0, beyond = a->periodic[axis] ? later : 0;
    *begin = cg_max(t->begin[axis] - later, -origin - beyond);
    *end = cg_min(t->end[axis] + later, a->grid.n[axis] - origin + beyond);
}

/* What lies outside the grid: as long as the widest line of a tile. */
static const double zeros[TILE_BYTES_2D / sizeof(double) + 2 * (size_t)MOST_LEVELS];

static inline int64_t ring_slots(int levels) {
    int64_t slots = 1;
    while (slots < 2 * (int64_t)levels - 1)
        slots *= 2;
    return levels > 1 ? slots : 0;
}

#define T float
#define FMA fmaf
#define SIXTH(s) fmaf(s, CG_SIXTH_HEAD_F32, (s)*CG_SIXTH_TAIL_F32)
#include "kernels/cpu/sweep.inc"

#define T double
#define FMA fma
#define SIXTH(s) fma(s, CG_SIXTH_HEAD_F64, (s)*CG_SIXTH_TAIL_F64)
#include "kernels/cpu/sweep.inc"

void CG_FOR_ISA(cg_cpu_sweep)(cg_device *device, cg_stream stream, const cg_sweep_args *a) {
    (void)stream;
    const cg_grid *grid = &a->grid;
    const int64_t size = cg_size_of(a->type), rows = a->end - a->begin, overlap = 2 * (int64_t)a->sweeps;
    const int threads = cg_threads_for(device, rows * grid->plane * a->sweeps / 4);
    const int64_t cell_bytes = a->rule == CG_LINKED_RULE ? (grid->dims == 2 ? 32 : 8) : size;
    const int64_t widest = a->sweeps == 1 && a->rule == CG_PLAIN_RULE
                               ? grid->n[2]
                               : (grid->dims == 2 ? TILE_BYTES_2D : TILE_BYTES_3D) / cell_bytes;
    assert(a->sweeps <= MOST_LEVELS);
    int64_t count[3] = {1, cg_ceil_div(grid->n[1], TILE_LINES), cg_ceil_div(grid->n[2], widest)};
    if (count[1] * count[2] % threads != 0)
        count[0] = cg_clamp(cg_ceil_div(8 * (int64_t)threads, count[1] * count[2]), 1, cg_min(threads, rows));
    const int64_t extent[3] = {cg_ceil_div(rows, count[0]), cg_ceil_div(grid->n[1], count[1]),
                               cg_ceil_div(grid->n[2], count[2])};
    /* An odd number of cache lines to a line keeps
     * the lines out of each other's cache sets. */
    const int64_t pitch = (cg_ceil_div((extent[2] + overlap + ALIGNED_CELLS) * size, 64) | 1) * 64 / size;
    const int64_t plane = pitch * cg_min(extent[1] + overlap, grid->n[1] + (a->periodic[1] ? overlap : 0));
    const int64_t ring_bytes = cg_max(ring_slots(a->sweeps), 1) * plane * size;
    char *rings = cg_cpu_scratch(device, threads * ring_bytes);
    if (!rings)
        return;
    cg_note_launch(device, "fused sweeps", "%d threads, %d levels, tiles of %lldx%lldx%lld", threads, a->sweeps,
                   (long long)extent[0], (long long)extent[1], (long long)extent[2]);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t task = 0; task < count[0] * count[1] * count[2]; task++) {
        const int64_t index[3] = {task / count[2] / count[1], task / count[2] % count[1], task % count[2]};
        tile t;
        for (int axis = 0; axis < 3; axis++) {
            t.begin[axis] = (axis == 0 ? a->begin : 0) + index[axis] * extent[axis];
            t.end[axis] = cg_min(t.begin[axis] + extent[axis], axis == 0 ? a->end : grid->n[axis]);
        }
        if (t.begin[0] < t.end[0] && t.begin[1] < t.end[1] && t.begin[2] < t.end[2])
            (a->type == CGDIST_F32 ? sweep_tile_float
                                   : sweep_tile_double)(a, &t, rings + omp_get_thread_num() * ring_bytes, pitch, plane);
    }
}
