/* The last level, which is small enough to invert. */
#ifndef CG_SHARED_MULTIGRID_DENSE_H
#define CG_SHARED_MULTIGRID_DENSE_H

#include "kernels/args/coarsen.h"
#include "kernels/shared/expansion.h"

/* The diagonal is summed in f64, so that a row without ground sums to 0 as nearly as f64 can. */
CG_INLINE void cg_fill_matrix_item(const cg_fill_matrix_args *a, int64_t row) {
    const int64_t size = a->items.end, node = row + 1;
    const double per_diagonal = a->graph.per_diagonal[node];
    double diagonal = a->graph.ground[node];
    for (uint32_t e = a->graph.first_edge[node]; e < a->graph.first_edge[node + 1]; e++) {
        const cg_edge edge = a->graph.edges[e];
        a->matrix[(row + edge.offset) * size + row] = -edge.conductance * per_diagonal;
        diagonal += edge.conductance;
    }
    a->matrix[row * size + row] = diagonal * per_diagonal;
    a->least_pivot[row] = CG_FLOATING * (1 + a->sites[node].mass * per_diagonal);
}

/* A pivot that vanishes belongs to the last node of a group that floats. A pivot of 1 ties that node to ground. */
CG_INLINE void cg_eliminate_item(const cg_eliminate_args *a, int64_t i) {
    const uint32_t row = (uint32_t)i % a->size, column = (uint32_t)i / a->size, p = a->pivot;
    const double pivot = a->from[p * a->size + p];
    const double across = (column == p ? 1 : a->from[column * a->size + p]) / (pivot > a->least_pivot[p] ? pivot : 1);
    a->to[i] = row == p ? across : (column == p ? 0 : a->from[i]) - a->from[p * a->size + row] * across;
}

/* Several sums side by side let the loads run ahead of the additions. */
CG_INLINE void cg_apply_inverse_item(const cg_apply_inverse_args *a, int64_t row) {
    enum { SUMS = 8 };
    const int size = (int)a->items.end;
    const double *inverse = a->inverse + row;
    double sum[SUMS] = {0};
    int column = 0;
    for (; column + SUMS <= size; column += SUMS) {
        CG_UNROLL
        for (int s = 0; s < SUMS; s++)
            sum[s] += inverse[(int64_t)(column + s) * size] * a->y[column + s];
    }
    for (; column < size; column++)
        sum[0] += inverse[(int64_t)column * size] * a->y[column];
    a->x[row] = (float)(((sum[0] + sum[1]) + (sum[2] + sum[3])) + ((sum[4] + sum[5]) + (sum[6] + sum[7])));
}

#endif
