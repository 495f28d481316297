/* The equations along the split axis, for one column.
 *
 * Eliminating a cell hands its ground and its inflow on to its neighbours, and links those to each other. A pivot is
 * then a sum of conductances with nothing to cancel, so it keeps its accuracy however weakly the chain is grounded. */
#ifndef CG_SHARED_TRANSFORM_CHAIN_H
#define CG_SHARED_TRANSFORM_CHAIN_H

#include "kernels/args/transform.h"
#include "kernels/shared/expansion.h"

/* Rows are loaded so many at a time: a 2D grid has too few columns to hide a GPU's latency by threads. */
enum { CG_CHAIN_BATCH = 8 };

/* Far from its sources a wave dies away into the subnormal numbers, on which a CPU is a hundred times as slow. The
 * right-hand side is scaled to about 1, so these are of no account. */
CG_INLINE double cg_flushed(double x) {
    return fabs(x) < 0x1p-500 ? 0 : x;
}

typedef struct {
    int64_t at, step; /* a row of the whole grid lies at `at + row * step` */
    double eigenvalue;
} cg_column;

CG_INLINE cg_column cg_column_of(const cg_spectrum *s, int64_t number) {
    const int64_t width = s->axis[1].families * s->axis[1].slots, j = number / width, k = number % width;
    const cg_column column = {(j * s->rows - s->first) * width + k, width,
                              s->axis[0].eigenvalues[j] + s->axis[1].eigenvalues[k]};
    return column;
}

CG_INLINE void cg_eliminate_row(const cg_chain_down_args *a, bool ring, const cg_column *column, int64_t row,
                                double source, double *carry) {
    const cg_chain *chain = &a->chain;
    const bool first = row == chain->first, last = row == chain->last;
    const double share = first ? chain->share[0] : last ? chain->share[1] : 1;
    double ground = (column->eigenvalue + chain->absorption) * share, inflow = source + carry[CG_INFLOW];
    ground += (first ? chain->contact[0] : 0) + (last ? chain->contact[1] : 0);
    ground += carry[CG_GROUND];
    if (ring && last) {
        ground += carry[CG_LAST_GROUND];
        inflow += carry[CG_LAST_INFLOW];
    }
    const double link = last ? 0 : chain->link, chord = !ring || last ? 0 : first ? chain->link : carry[CG_CHORD];
    /* With no ground at all, the level is free, and this cell is put at 0. */
    const double pivot = ground + (link + chord), inverse = pivot > chain->least_pivot ? 1 / pivot : 0;
    const double to_next = link * inverse, to_last = chord * inverse;
    const int64_t at = column->at + row * column->step;
    a->values[at] = inflow * inverse;
    a->to_next[at] = to_next;
    carry[CG_GROUND] = ground * to_next;
    carry[CG_INFLOW] = cg_flushed(inflow * to_next);
    if (ring) {
        a->to_last[at] = to_last;
        carry[CG_CHORD] = to_last < 0x1p-200 ? 0 : chord * to_next;
        carry[CG_LAST_GROUND] += ground * to_last;
        carry[CG_LAST_INFLOW] += inflow * to_last;
    }
}

CG_INLINE void cg_eliminate_rows(const cg_chain_down_args *a, bool ring, int64_t number) {
    const cg_column column = cg_column_of(&a->spectrum, number);
    const int count = ring ? CG_RING_CARRIES : CG_CHORD;
    double carry[CG_RING_CARRIES], source[CG_CHAIN_BATCH];
    CG_UNROLL
    for (int c = 0; c < CG_RING_CARRIES; c++)
        carry[c] = c < count && a->begin > a->chain.first ? a->carries[number * count + c] : 0;
    for (int64_t row = a->begin; row < a->end; row += CG_CHAIN_BATCH) {
        CG_UNROLL
        for (int r = 0; r < CG_CHAIN_BATCH; r++)
            source[r] = a->values[column.at + cg_min(row + r, a->end - 1) * column.step];
        CG_UNROLL
        for (int r = 0; r < CG_CHAIN_BATCH; r++)
            if (row + r < a->end)
                cg_eliminate_row(a, ring, &column, row + r, source[r], carry);
    }
    CG_UNROLL
    for (int c = 0; c < CG_RING_CARRIES; c++)
        if (c < count)
            a->carries[number * count + c] = carry[c];
}

CG_INLINE void cg_chain_down_item(const cg_chain_down_args *a, int64_t number) {
    if (a->chain.ring)
        cg_eliminate_rows(a, true, number);
    else
        cg_eliminate_rows(a, false, number);
}

CG_INLINE void cg_chain_up_item(const cg_chain_up_args *a, int64_t number) {
    const cg_column column = cg_column_of(&a->spectrum, number);
    const bool ring = a->chain.ring, starts = a->end > a->chain.last;
    double *carry = a->carries + number * (ring ? CG_RING_CARRIES : CG_CHORD);
    double next = starts ? 0 : carry[CG_NEXT_VALUE];
    const double last = starts ? a->values[column.at + a->chain.last * column.step] : carry[CG_LAST_VALUE];
    for (int64_t row = a->end - 1; row >= a->begin; row -= CG_CHAIN_BATCH) {
        double own[CG_CHAIN_BATCH], to_next[CG_CHAIN_BATCH], to_last[CG_CHAIN_BATCH];
        CG_UNROLL
        for (int r = 0; r < CG_CHAIN_BATCH; r++) {
            const int64_t at = column.at + cg_max(row - r, a->begin) * column.step;
            own[r] = a->values[at];
            to_next[r] = a->to_next[at];
            to_last[r] = ring ? a->to_last[at] : 0;
        }
        CG_UNROLL
        for (int r = 0; r < CG_CHAIN_BATCH; r++)
            if (row - r >= a->begin) {
                next = cg_flushed((own[r] + to_last[r] * last) + to_next[r] * next);
                a->values[column.at + (row - r) * column.step] = next;
            }
    }
    carry[CG_NEXT_VALUE] = next;
    carry[CG_LAST_VALUE] = last;
}

#endif
