/* The tables of an axis's eigenvectors, their matrices, and the folding of a field into their families. */
#ifndef CG_SHARED_TRANSFORM_MODES_H
#define CG_SHARED_TRANSFORM_MODES_H

#include "kernels/args/transform.h"
#include "kernels/shared/sine.h"
#include "kernels/shared/stencil.h"

/* The quarter periods of the wave in a slot, or -1 where there is none. */
CG_INLINE int64_t cg_quarters_of(const cg_modes *modes, int family, int64_t slot) {
    const cg_waves *waves = &modes->waves[family];
    return slot < waves->count ? waves->lowest + (waves->count - 1 - slot) * waves->step : -1;
}

CG_INLINE void cg_tabulate_item(const cg_tabulate_args *a, int64_t i) {
    const cg_modes *modes = &a->modes;
    modes->sines[i] = cg_sin_pi_ratio(i, 4 * modes->length);
    if (i < modes->families * modes->slots) {
        const int64_t quarters = cg_quarters_of(modes, (int)(i / modes->slots), i % modes->slots);
        const double sine = quarters < 0 ? 1 : cg_sin_pi_ratio(quarters, 4 * modes->length);
        modes->eigenvalues[i] = 4 * modes->weight * (sine * sine);
    }
}

CG_INLINE void cg_wave_matrix_cell(const cg_wave_matrix_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_modes *modes = &a->modes;
    const cg_waves *waves = &modes->waves[a->family];
    const int64_t row = cell->index[0], column = cell->index[2], length = modes->length;
    const int64_t unknown = a->wave_a_row ? column : row;
    const int64_t quarters = cg_quarters_of(modes, a->family, a->wave_a_row ? row : column);
    double value = 0;
    if (quarters >= 0 && unknown < waves->count) {
        const uint64_t phase =
            (uint64_t)quarters * (uint64_t)(2 * unknown + modes->offset) + (uint64_t)(waves->sine ? 0 : 2 * length);
        value = modes->sines[phase % (uint64_t)(8 * length)];
        /* The constant and the zigzag are 1 or -1 at every cell, and the others' squares have a mean of 1/2. */
        if (a->analysis)
            value /= (quarters == 0 || quarters == 2 * length ? 1 : 0.5) * (double)length;
    }
    const int64_t *begin = a->cells.begin;
    a->matrix[(row - begin[0]) * (a->cells.end[2] - begin[2]) + column - begin[2]] = value;
}

/* A slot's four places: in a field, its cell and the mirror images along axis 2, axis 1 and both; when folded, the
 * families that are odd along those axes. */
typedef struct {
    int64_t cell[4], slot[4];
    bool has_cell[4], has_slot[4];
} cg_images;

CG_INLINE cg_images cg_images_of(const cg_spectrum *s, const cg_grid *grid, const cg_cell *cell) {
    const cg_modes *middle = &s->axis[0], *last = &s->axis[1];
    const int64_t row = cell->index[0], j = cell->index[1], k = cell->index[2];
    cg_images images;
    CG_UNROLL
    for (int i = 0; i < 4; i++) {
        const int y = i / 2, x = i % 2;
        images.has_slot[i] = y < middle->families && x < last->families;
        images.has_cell[i] = j < middle->waves[y].count && k < last->waves[x].count;
        images.slot[i] = (((y * middle->slots + j) * s->rows + row - s->first) * last->families + x) * last->slots + k;
        images.cell[i] = cg_cell_at(grid, row, middle->first + (y ? middle->unknowns - 1 - j : j),
                                    last->first + (x ? last->unknowns - 1 - k : k))
                             .at;
    }
    return images;
}

/* Sums and differences along both axes, which serve in either direction. */
CG_INLINE void cg_butterflies(double v[4]) {
    const double near_sum = v[0] + v[1], near_difference = v[0] - v[1];
    const double far_sum = v[2] + v[3], far_difference = v[2] - v[3];
    v[0] = near_sum + far_sum;
    v[1] = near_difference + far_difference;
    v[2] = near_sum - far_sum;
    v[3] = near_difference - far_difference;
}

CG_INLINE void cg_fold_cell(const cg_fold_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_images images = cg_images_of(&a->spectrum, &a->cells.op.grid, cell);
    double v[4];
    CG_UNROLL
    for (int i = 0; i < 4; i++)
        v[i] = images.has_cell[i] ? a->field[images.cell[i]] : 0;
    cg_butterflies(v);
    CG_UNROLL
    for (int i = 0; i < 4; i++)
        if (images.has_slot[i])
            a->folded[images.slot[i]] = images.has_cell[i] ? v[i] : 0;
}

CG_INLINE void cg_unfold_cell(const cg_unfold_args *a, cg_form form, const cg_cell *cell) {
    (void)form;
    const cg_images images = cg_images_of(&a->spectrum, &a->cells.op.grid, cell);
    double v[4], before[4];
    CG_UNROLL
    for (int i = 0; i < 4; i++) {
        v[i] = images.has_cell[i] ? a->folded[images.slot[i]] : 0;
        before[i] = images.has_cell[i] ? a->field[images.cell[i]] : 0;
    }
    cg_butterflies(v);
    const cg_operator *op = &a->cells.op; /* cut links can leave regions that are out of the iteration */
    CG_UNROLL
    for (int i = 0; i < 4; i++)
        if (images.has_cell[i] && (!op->cut_links || op->state[images.cell[i]] == CG_FREE))
            a->field[images.cell[i]] = before[i] + a->scale * v[i];
}

#endif
