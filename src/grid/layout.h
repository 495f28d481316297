/* How a rank's slab of a grid, and the fields on it, lie in memory. Nothing here is collective or allocates. */
#ifndef CG_GRID_LAYOUT_H
#define CG_GRID_LAYOUT_H

#include "base/box.h"
#include "kernels/args/grid.h"

/* Lays out a rank's slab of a grid whose `dims` and `n` are set. */
void cg_grid_layout(cg_grid *grid, cgdist_dtype type, int64_t first, int64_t rows, int halo);
int64_t cg_field_bytes(const cg_grid *grid, int64_t element_size);

/* Boxes with the grid's three axes: the whole grid, this rank's slab, and the layout of a field. */
cg_box cg_grid_whole(const cg_grid *grid);
cg_box cg_grid_slab(const cg_grid *grid);
cg_box cg_grid_frame(const cg_grid *grid);

/* Device memory for many fields is taken at once, since each allocation is slow. With no memory behind it, an arena
 * only counts, and gives NULL. */
typedef struct {
    char *memory;
    int64_t used;
} cg_arena;

void *cg_take(cg_arena *arena, int64_t bytes);
void *cg_take_field(cg_arena *arena, const cg_grid *grid, int64_t element_size);

#endif
