/* The solvers' work on single cells, a segment of a line at a time. */
#include "kernels/shared/cells.h"
#include "kernels/cpu/cpu.h"

CG_INLINE double run_segment(cg_task task, cg_form form, int dims, const cg_cells_args *shared, int64_t i, int64_t j,
                             int64_t first, int length) {
    cg_cells_args a = *shared; /* a copy that no store to a field can alias, with constants that prune the stencil */
    a.op.grid.dims = dims;
    if (form == CG_STORED)
        a.type = CGDIST_F64;
    if (task < CG_NORM) {
        for (int k = 0; k < length; k++)
            cg_do_cell(task, form, &a, i, j, first + k);
        return 0;
    }
    double lane[CG_LANES] = {0};
    for (int k = 0; k < length; k++)
        lane[k % CG_LANES] += cg_do_cell(task, form, &a, i, j, first + k);
    for (int distance = CG_LANES / 2; distance > 0; distance /= 2)
        for (int l = 0; l < distance; l++)
            lane[l] += lane[l + distance];
    return lane[0];
}

CG_INLINE double run_any_form(cg_task task, int dims, const cg_cells_args *a, int64_t i, int64_t j, int64_t first,
                              int length) {
    if (a->op.form == CG_PLAIN)
        return run_segment(task, CG_PLAIN, dims, a, i, j, first, length);
    if (a->op.form == CG_STORED && task < CG_NORM)
        return run_segment(task, CG_STORED, dims, a, i, j, first, length);
    return run_segment(task, CG_GENERAL, dims, a, i, j, first, length);
}

typedef double segment_function(const cg_cells_args *a, int64_t i, int64_t j, int64_t first, int length);

#define DEFINE(task)                                                                                    \
    static double run_##task(const cg_cells_args *a, int64_t i, int64_t j, int64_t first, int length) { \
        return run_any_form(task, a->op.grid.dims, a, i, j, first, length);                             \
    }
CG_MAP_TASKS(DEFINE)
CG_SUM_TASKS(DEFINE)

void cg_cpu_cells(cg_device *device, cg_stream stream, const cg_cells_args *a) {
    (void)stream;
#define ENTRY(task) run_##task,
    static segment_function *const functions[] = {CG_MAP_TASKS(ENTRY) CG_SUM_TASKS(ENTRY)};
    const int64_t per_row = a->end[1] - a->begin[1], lines = (a->end[0] - a->begin[0]) * per_row;
    const int64_t length = a->end[2] - a->begin[2], segments = cg_ceil_div(length, CG_SEGMENT);
    int threads = cg_threads_for(device, 4 * lines * length);
    cg_note_launch(device, a->total ? "sums over cells" : "cells", "%d threads, segments of %d", threads, CG_SEGMENT);
#pragma omp parallel num_threads(threads)
    {
        cg_total mine = {0};
#pragma omp for nowait
        for (int64_t s = 0; s < lines * segments; s++) {
            int64_t line = s / segments, first = a->begin[2] + s % segments * CG_SEGMENT;
            double sum = functions[a->task](a, a->begin[0] + line / per_row, a->begin[1] + line % per_row, first,
                                            (int)cg_min(CG_SEGMENT, a->end[2] - first));
            if (isfinite(sum))
                cg_exact_add(&mine.sum, sum);
            else
                mine.non_finite++;
        }
        if (a->total) {
#pragma omp critical(cg_cells)
            {
                cg_exact_merge(&a->total->sum, &mine.sum);
                a->total->non_finite += mine.non_finite;
            }
        }
    }
}
