/* Runs the per-cell kernels, a segment of a line at a time. */
#include "kernels/cpu/cpu.h"
#include "kernels/shared/cell_kernels.h"

enum { MOST_TOTALS = CG_FLUX_TOTALS };

typedef struct {
    int64_t i, j, first;
    int length;
} segment;

/* What each cell of a segment adds to one total, with room for zeros up to a whole number of lanes. */
typedef double term_list[CG_SEGMENT + CG_LANES];

CG_INLINE cg_cell cell_of(const cg_cells *cells, segment s, int k, bool inner) {
    cg_cell cell = cg_cell_at(&cells->op.grid, s.i, s.j, s.first + k);
    cell.inner = inner;
    return cell;
}

/* Narrows *begin..*end-1 to the cells that the variant without tests for faces may take. */
CG_INLINE void find_inner(int traits, const cg_cells *cells, segment s, int *begin, int *end) {
    if (traits & CG_POINTWISE)
        return;
    *begin = cg_line_is_inner(traits, cells, s.i, s.j) ? s.first == 0 : s.length;
    *end = (int)cg_clamp(cells->op.grid.n[2] - 1 - s.first, *begin, s.length);
}

/* A half-sweep copies a run of cells whole, and then visits only those of its colour, from *begin on. Gives whether
 * this is one. */
CG_INLINE bool skips_a_colour(cg_cell_kernel kernel, const cg_cells *cells, segment s, int *begin, int end) {
    if (kernel != CG_CELLS_relax)
        return false;
    const cg_relax_args *a = (const cg_relax_args *)cells;
    if (a->colour == CG_EVERY_CELL)
        return false;
    const int64_t size = cg_size_of(cells->type),
                  at = cg_cell_at(&cells->op.grid, s.i, s.j, s.first + *begin).at * size;
    memcpy((char *)a->to + at, (const char *)a->from + at, (size_t)((end - *begin) * size));
    *begin += (int)((s.i + s.j + s.first + *begin + a->colour) & 1);
    return true;
}

CG_INLINE void fix(cg_cells *cells, cgdist_dtype type, int dims) {
    cells->type = type;
    cells->op.grid.dims = dims;
}

static void add_segment(cg_total *total, term_list terms, int length) {
    double lane[CG_LANES] = {0};
    memset(terms + length, 0, sizeof lane);
    for (int k = 0; k < length; k += CG_LANES)
        for (int l = 0; l < CG_LANES; l++)
            lane[l] += terms[k + l];
    for (int distance = CG_LANES / 2; distance > 0; distance /= 2)
        for (int l = 0; l < distance; l++)
            lane[l] += lane[l + distance];
    if (isfinite(lane[0]))
        cg_exact_add(&total->sum, lane[0]);
    else
        total->non_finite++;
}

/* Defines NAME_segment from NAME_at, which does one cell. The inner cells get a private copy of the arguments: no store
 * to a field can change it, and the type and the dimensions written into it are constants throughout the loops. */
#define DEFINE_SEGMENT(name, traits)                                                                           \
    CG_INLINE void name##_inner(const cg_##name##_args *a, cg_form form, segment s, int begin, int end,        \
                                term_list *terms) {                                                            \
        if (skips_a_colour(CG_CELLS_##name, &a->cells, s, &begin, end))                                        \
            for (int k = begin; k < end; k += 2)                                                               \
                name##_at(a, form, cell_of(&a->cells, s, k, true), terms, k);                                  \
        else                                                                                                   \
            for (int k = begin; k < end; k++)                                                                  \
                name##_at(a, form, cell_of(&a->cells, s, k, true), terms, k);                                  \
    }                                                                                                          \
    CG_INLINE void name##_in_form(const cg_##name##_args *shared, cg_form form, segment s, term_list *terms) { \
        int begin = 0, end = s.length;                                                                         \
        find_inner(traits, &shared->cells, s, &begin, &end);                                                   \
        for (int k = begin ? 0 : end; k < s.length; k = k + 1 == begin ? end : k + 1)                          \
            name##_at(shared, form, cell_of(&shared->cells, s, k, false), terms, k);                           \
        if (begin == end)                                                                                      \
            return;                                                                                            \
        cg_##name##_args a = *shared;                                                                          \
        if ((traits)&CG_FOR_F32 && a.cells.type == CGDIST_F32) {                                               \
            a.cells.type = CGDIST_F32;                                                                         \
            name##_inner(&a, form, s, begin, end, terms);                                                      \
        } else if (a.cells.op.grid.dims == 2) {                                                                \
            fix(&a.cells, CGDIST_F64, 2);                                                                      \
            name##_inner(&a, form, s, begin, end, terms);                                                      \
        } else {                                                                                               \
            fix(&a.cells, CGDIST_F64, 3);                                                                      \
            name##_inner(&a, form, s, begin, end, terms);                                                      \
        }                                                                                                      \
    }                                                                                                          \
    static void name##_segment(const cg_cells *cells, segment s, term_list *restrict terms) {                  \
        const cg_##name##_args *a = (const cg_##name##_args *)cells;                                           \
        if ((traits)&CG_FOR_PLAIN && cells->op.form == CG_PLAIN)                                               \
            name##_in_form(a, CG_PLAIN, s, terms);                                                             \
        else                                                                                                   \
            name##_in_form(a, CG_GENERAL, s, terms);                                                           \
    }

#define DEFINE_MAP(name, traits)                                                                               \
    CG_INLINE void name##_at(const cg_##name##_args *a, cg_form form, cg_cell cell, term_list *terms, int k) { \
        (void)terms, (void)k;                                                                                  \
        cg_##name##_cell(a, form, &cell);                                                                      \
    }                                                                                                          \
    DEFINE_SEGMENT(name, traits)

#define DEFINE_SUM(name, traits, totals)                                                                       \
    _Static_assert((int)(totals) <= MOST_TOTALS, "too many totals");                                           \
    CG_INLINE void name##_at(const cg_##name##_args *a, cg_form form, cg_cell cell, term_list *terms, int k) { \
        double own[totals] = {0};                                                                              \
        cg_##name##_cell(a, form, &cell, own);                                                                 \
        for (int t = 0; t < (totals); t++)                                                                     \
            terms[t][k] = own[t];                                                                              \
    }                                                                                                          \
    DEFINE_SEGMENT(name, traits)

CG_CELL_KERNELS(DEFINE_MAP, DEFINE_SUM)

#define MAP_ENTRY(name, traits) [CG_CELLS_##name] = {name##_segment, 0},
#define SUM_ENTRY(name, traits, totals) [CG_CELLS_##name] = {name##_segment, totals},
static const struct {
    void (*run)(const cg_cells *cells, segment s, term_list *terms);
    int totals;
} kernels[] = {CG_CELL_KERNELS(MAP_ENTRY, SUM_ENTRY)};

void cg_cpu_cells(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *cells) {
    (void)stream;
    const int64_t *begin = cells->begin, *end = cells->end;
    const int64_t per_row = end[1] - begin[1], lines = (end[0] - begin[0]) * per_row;
    const int64_t length = end[2] - begin[2], segments = cg_ceil_div(length, CG_SEGMENT);
    const int threads = cg_threads_for(device, 4 * lines * length), totals = kernels[kernel].totals;
    cg_note_launch(device, totals ? "sums over cells" : "cells", "%d threads, segments of %d", threads, CG_SEGMENT);
#pragma omp parallel num_threads(threads)
    {
        term_list terms[MOST_TOTALS];
        cg_total mine[MOST_TOTALS];
        memset(mine, 0, (size_t)totals * sizeof *mine);
#pragma omp for nowait
        for (int64_t n = 0; n < lines * segments; n++) {
            const int64_t line = n / segments, first = begin[2] + n % segments * CG_SEGMENT;
            const segment s = {begin[0] + line / per_row, begin[1] + line % per_row, first,
                               (int)cg_min(CG_SEGMENT, end[2] - first)};
            kernels[kernel].run(cells, s, terms);
            for (int t = 0; t < totals; t++)
                add_segment(&mine[t], terms[t], s.length);
        }
        for (int t = 0; t < totals; t++) {
#pragma omp critical(cg_cells)
            {
                cg_exact_merge(&cells->totals[t].sum, &mine[t].sum);
                cells->totals[t].non_finite += mine[t].non_finite;
            }
        }
    }
}
