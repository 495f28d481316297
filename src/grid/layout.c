#include "grid/layout.h"

void cg_grid_layout(cg_grid *grid, cgdist_dtype type, int64_t first, int64_t rows, int halo) {
    const int64_t bytes = grid->n[2] * cg_size_of(type) >= CG_KIB ? 128 : CG_ROW_ALIGN;
    grid->pitch = cg_round_up(grid->n[2], cg_max(bytes / cg_size_of(type), CG_QUAD_CELLS));
    grid->plane = grid->pitch * grid->n[1];
    grid->first = first;
    grid->rows = rows;
    grid->halo = halo;
}

int64_t cg_field_bytes(const cg_grid *grid, int64_t element_size) {
    return (grid->rows + 2 * (int64_t)grid->halo) * grid->plane * element_size;
}

cg_box cg_grid_whole(const cg_grid *grid) {
    return cg_box_of(3, grid->n);
}

cg_box cg_grid_slab(const cg_grid *grid) {
    return (cg_box){3, {grid->first}, {grid->rows, grid->n[1], grid->n[2]}};
}

cg_box cg_grid_frame(const cg_grid *grid) {
    return (cg_box){3, {grid->first}, {grid->rows, grid->n[1], grid->pitch}};
}

void *cg_take(cg_arena *arena, int64_t bytes) {
    const int64_t start = arena->used;
    arena->used += cg_round_up(bytes, 256);
    return arena->memory ? arena->memory + start : NULL;
}

void *cg_take_field(cg_arena *arena, const cg_grid *grid, int64_t element_size) {
    char *start = cg_take(arena, cg_field_bytes(grid, element_size));
    return start ? start + grid->halo * grid->plane * element_size : NULL;
}
