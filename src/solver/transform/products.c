#include "solver/transform/products.h"

enum { PANEL_ENTRIES = 1 << 22, TILE = 128 };

void cg_modes_lay_out(cg_modes *modes, cg_arena *arena) {
    modes->sines = cg_take(arena, 8 * modes->length * (int64_t)sizeof(double));
    modes->eigenvalues = cg_take(arena, modes->families * modes->slots * (int64_t)sizeof(double));
}

void cg_modes_tabulate(cg_device *device, const cg_modes *modes) {
    cg_run_tabulate(device, CG_MAIN, &(cg_tabulate_args){{0, 8 * modes->length}, *modes});
}

/* How many slots of the result one panel gives: whole tiles of the product if it can, and always aligned. */
static int64_t panel_width(const cg_modes *modes) {
    const int64_t most = PANEL_ENTRIES / modes->slots, unit = most >= TILE ? TILE : CG_ROW_ALIGN / sizeof(double);
    return cg_min(modes->slots, cg_max(most / unit, 1) * unit);
}

int64_t cg_panel_bytes(const cg_modes *modes) {
    return panel_width(modes) * modes->slots * (int64_t)sizeof(double);
}

void cg_transform_axis(cg_device *device, const cg_spectrum *spectrum, int which, cg_direction direction,
                       const double *from, double *to, double *panel) {
    const cg_modes *modes = &spectrum->axis[which], *other = &spectrum->axis[!which];
    const int64_t slots = modes->slots, width = panel_width(modes);
    const int64_t lines = spectrum->rows * other->families * other->slots;
    /* The matrix stands on the left for the outermost axis, and on the right for the innermost. */
    const bool on_left = which == 0, analysis = direction == CG_TO_WAVES;
    const int64_t step = on_left ? lines : 1, pitch = on_left ? lines : modes->families * slots;
    for (int family = 0; lines > 0 && family < modes->families; family++)
        for (int64_t first = 0; first < slots; first += width) {
            const int64_t count = cg_min(width, slots - first);
            cg_cells block = {.end = {slots, 1, slots}, .op.grid.dims = 2, .type = CGDIST_F64};
            block.begin[on_left ? 0 : 2] = first;
            block.end[on_left ? 0 : 2] = first + count;
            cg_run_wave_matrix(device, CG_MAIN,
                               &(cg_wave_matrix_args){block, *modes, family, on_left == analysis, analysis, panel});
            const double *in = from + family * slots * step;
            double *out = to + (family * slots + first) * step;
            cg_run_matmul(
                device, CG_MAIN,
                on_left ? &(cg_matmul_args){CGDIST_F64, count, lines, slots, slots, pitch, pitch, panel, in, out}
                        : &(cg_matmul_args){CGDIST_F64, lines, count, slots, pitch, count, pitch, in, panel, out});
        }
}
