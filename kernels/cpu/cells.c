/* The solvers' work on single cells, a segment of a line at a time. */
#include "kernels/shared/cells.h"
#include "kernels/cpu/cpu.h"

typedef struct {
    int64_t i, j, first;
    int length;
} segment;

/* `a` is a private copy, so no store to a field can change it, and what its caller has just tested of it holds
 * throughout the loops. */
CG_INLINE void run_cells(cg_task task, cg_form form, const cg_cells_args *a, segment s, int begin, int end,
                         double *terms) {
    if (task == CG_RELAX && form != CG_PLAIN && a->which != CG_EVERY_CELL) {
        const int skip = (int)((s.i + s.j + s.first + begin + a->which) & 1);
        const int64_t size = cg_size_of(a->type), at = cg_cell_at(&a->op.grid, s.i, s.j, s.first + begin).at * size;
        memcpy((char *)a->out + at, (const char *)a->u + at, (size_t)((end - begin) * size));
        for (int k = begin + skip; k < end; k += 2)
            cg_do_cell(task, form, a, s.i, s.j, s.first + k, true);
        return;
    }

    for (int k = begin; k < end; k++)
        terms[k] = cg_do_cell(task, form, a, s.i, s.j, s.first + k, true);
}

CG_INLINE double run_segment(cg_task task, cg_form form, const cg_cells_args *shared, segment s) {
    cg_cells_args a = *shared;
    double terms[CG_SEGMENT + CG_LANES];
    const bool reads_u = task != CG_DIRECTION && task != CG_PROLONG && task != CG_STEP;
    const bool quick = cg_line_is_inner(task, &a, s.i, s.j) && (a.u || !reads_u);
    const int begin = quick ? s.first == 0 : s.length;
    const int end = (int)cg_clamp(cg_task_grid(task, &a)->n[2] - 1 - s.first, begin, s.length);
    for (int k = begin ? 0 : end; k < s.length; k = k + 1 == begin ? end : k + 1)
        terms[k] = cg_do_cell(task, form, shared, s.i, s.j, s.first + k, false);
    const bool f64 = cg_always_f64(task, form) || a.type == CGDIST_F64;
    if (quick && f64 && a.op.grid.dims == 2) {
        a.type = CGDIST_F64;
        run_cells(task, form, &a, s, begin, end, terms);
    } else if (quick && f64) {
        a.type = CGDIST_F64;
        a.op.grid.dims = 3;
        run_cells(task, form, &a, s, begin, end, terms);
    } else if (quick) {
        a.type = CGDIST_F32;
        run_cells(task, form, &a, s, begin, end, terms);
    }
    if (task < CG_NORM)
        return 0;
    double lane[CG_LANES] = {0};
    memset(terms + s.length, 0, sizeof lane);
    for (int k = 0; k < s.length; k += CG_LANES)
        for (int l = 0; l < CG_LANES; l++)
            lane[l] += terms[k + l];
    for (int distance = CG_LANES / 2; distance > 0; distance /= 2)
        for (int l = 0; l < distance; l++)
            lane[l] += lane[l + distance];
    return lane[0];
}

CG_INLINE double run_any_form(cg_task task, const cg_cells_args *a, segment s) {
    if (a->op.form == CG_PLAIN && task != CG_RELAX)
        return run_segment(task, CG_PLAIN, a, s);
    if (a->op.form == CG_STORED && task < CG_NORM)
        return run_segment(task, CG_STORED, a, s);
    return run_segment(task, CG_GENERAL, a, s);
}

#define DEFINE(task)                                              \
    static double run_##task(const cg_cells_args *a, segment s) { \
        return run_any_form(task, a, s);                          \
    }
CG_MAP_TASKS(DEFINE)
CG_SUM_TASKS(DEFINE)

void cg_cpu_cells(cg_device *device, cg_stream stream, const cg_cells_args *a) {
    (void)stream;
#define ENTRY(task) run_##task,
    static double (*const functions[])(const cg_cells_args *, segment) = {CG_MAP_TASKS(ENTRY) CG_SUM_TASKS(ENTRY)};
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
            double sum = functions[a->task](a, (segment){a->begin[0] + line / per_row, a->begin[1] + line % per_row,
                                                         first, (int)cg_min(CG_SEGMENT, a->end[2] - first)});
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
