/* The part of sweep.c that depends on the element type T. */
#define TYPED(name) CG_JOIN(name, T)

/* The lines around the one that is updated, each from the first column to be updated. */
typedef struct {
    const T *centre, *up, *down, *back, *front, *source;
} TYPED(lines);

/* The flags are constants in the callers, which leaves a plain vector loop. `parity` picks the cells of a colour. */
CG_INLINE void TYPED(update)(const cg_sweep_args *a, TYPED(lines) in, T *out, int count, int dims, bool simple,
                             int parity) {
    const T constant = (T)a->constant, omega = (T)a->omega;
    const bool relax = a->omega != 1;
    /* The first stretch is short, and ends where vectors are aligned. */
    for (int begin = 0, end = (int)cg_min(count, (int64_t)(-(uintptr_t)out % CG_VECTOR_BYTES / sizeof(T))), stretch = 0;
         stretch < 2; begin = end, end = count, stretch++)
#pragma omp simd
        for (int k = begin; k < end; k++) {
            T sum = (in.up[k] + in.centre[k - 1]) + (in.down[k] + in.centre[k + 1]);
            if (dims == 3)
                sum = (sum + in.back[k]) + in.front[k];
            sum += in.source ? in.source[k] : constant;
            T value = dims == 2 ? sum * (T)0.25 : SIXTH(sum);
            if (!simple) {
                T old = in.centre[k], moved = FMA(omega, value - old, old);
                value = relax ? moved : value;
                value = (k & 1) != parity ? value : old;
            }
            out[k] = value;
        }
}

CG_INLINE void TYPED(update_any)(const cg_sweep_args *a, TYPED(lines) in, T *out, int count, int dims, int parity) {
    bool simple = a->omega == 1 && a->colour == CG_EVERY_CELL;
    if (simple && in.source)
        TYPED(update)(a, in, out, count, dims, true, parity);
    else if (simple) {
        in.source = NULL;
        TYPED(update)(a, in, out, count, dims, true, parity);
    } else if (in.source)
        TYPED(update)(a, in, out, count, dims, false, parity);
    else {
        in.source = NULL;
        TYPED(update)(a, in, out, count, dims, false, parity);
    }
}

/* Where a task finds the levels: level 0 is the field before the pass, and the last one the field after it. */
typedef struct {
    const cg_sweep_args *args;
    T *ring;
    int64_t slots, pitch, plane, first_line, first_column;
} TYPED(levels);

static inline T *TYPED(cell)(const TYPED(levels) * v, int level, int64_t i, int64_t j, int64_t k) {
    const cg_sweep_args *a = v->args;
    if (level == a->sweeps || level == 0)
        return (T *)(level ? a->to : a->from) + i * a->grid.plane + j * a->grid.pitch + k;
    const int64_t slot = (i - level) & (v->slots - 1);
    return v->ring + slot * v->plane + (j - v->first_line) * v->pitch + (k - v->first_column);
}

/* Columns begin..end-1 of one line of a level. */
static void TYPED(plain_line)(const TYPED(levels) * v, int level, int64_t i, int64_t j, int64_t begin, int64_t end) {
    const cg_sweep_args *a = v->args;
    const cg_grid *grid = &a->grid;
    const int64_t row = grid->first + i;
    const T *old = TYPED(cell)(v, level - 1, i, j, begin);
    T *out = TYPED(cell)(v, level, i, j, begin);
    if (row == 0 || row == grid->n[0] - 1 || (grid->dims == 3 && (j == 0 || j == grid->n[1] - 1))) {
        memcpy(out, old, (size_t)(end - begin) * sizeof(T));
        return;
    }
    if (begin == 0)
        out[0] = old[0];
    if (end == grid->n[2])
        out[end - begin - 1] = old[end - begin - 1];
    const int64_t k = cg_max(begin, 1);
    const int count = (int)(cg_min(end, grid->n[2] - 1) - k);
    const int parity = a->colour == CG_EVERY_CELL ? -1 : (int)((row + j + k + a->colour + level) & 1);
    const T *before = TYPED(cell)(v, level - 1, i - 1, j, k), *after = TYPED(cell)(v, level - 1, i + 1, j, k);
    TYPED(lines) in = {old + (k - begin), before, after, before, after, NULL};
    if (a->source)
        in.source = (const T *)a->source + i * grid->plane + j * grid->pitch + k;
    if (grid->dims == 2) {
        TYPED(update_any)(a, in, out + (k - begin), count, 2, parity);
    } else {
        in.up = TYPED(cell)(v, level - 1, i, j - 1, k);
        in.down = TYPED(cell)(v, level - 1, i, j + 1, k);
        TYPED(update_any)(a, in, out + (k - begin), count, 3, parity);
    }
}

#include "kernels/cpu/sweep_general.inc"

/* Each level asks for its share of the lines that the first and the last will touch next, so that memory works while
 * the levels between them run in cache. */
static inline void TYPED(prefetch)(const cg_sweep_args *a, const tile *t, int level, int64_t front, int64_t j) {
    const int64_t step = 64 / sizeof(T), share = cg_round_up(cg_ceil_div(t->end[2] - t->begin[2], a->sweeps), step);
    const int64_t begin = t->begin[2] + (level - 1) * share, at = front * a->grid.plane + j * a->grid.pitch;
    for (int64_t k = begin;
         front + 2 < t->end[0] && front - a->sweeps >= t->begin[0] && k < cg_min(begin + share, t->end[2]); k += step) {
        __builtin_prefetch((const T *)a->from + at + 2 * a->grid.plane + k, 0, 2);
        __builtin_prefetch((T *)a->to + at + (2 - a->sweeps) * a->grid.plane + k, 1, 2);
    }
}

static void TYPED(sweep_tile)(const cg_sweep_args *a, const tile *t, void *ring, int64_t pitch, int64_t plane) {
    int64_t first[3], unused;
    for (int axis = 1; axis < 3; axis++)
        widen(a, t, axis, a->sweeps, &first[axis], &unused);
    const TYPED(levels) v = {a, ring, ring_slots(a->sweeps), pitch, plane, first[1], first[2] & -ALIGNED_CELLS};
    for (int64_t front = t->begin[0] - a->sweeps + 1; front < t->end[0] + a->sweeps - 1; front++)
        for (int level = 1; level <= a->sweeps; level++) {
            int64_t i = front - (level - 1), begin[3], end[3];
            for (int axis = 0; axis < 3; axis++)
                widen(a, t, axis, a->sweeps - level, &begin[axis], &end[axis]);
            for (int64_t j = begin[1]; i >= begin[0] && i < end[0] && j < end[1]; j++) {
                if (a->sweeps > 1)
                    TYPED(prefetch)(a, t, level, front, j);
                (a->rule == CG_PLAIN_RULE ? TYPED(plain_line) : TYPED(general_line))(&v, level, i, j, begin[2], end[2]);
            }
        }
}

#undef TYPED
#undef T
#undef FMA
#undef SIXTH
