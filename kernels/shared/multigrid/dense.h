/* The last level, which is small enough to invert. */
#ifndef CG_SHARED_MULTIGRID_DENSE_H
#define CG_SHARED_MULTIGRID_DENSE_H

#include "kernels/args/coarsen.h"

/* The diagonal is summed in f64, so that a row without ground sums to 0 as nearly as f64 can. */
CG_INLINE void cg_fill_matrix_item(const cg_fill_matrix_args *a, int64_t row) {
    const int64_t size = a->items.end, node = row + 1;
    const double per_diagonal = a->graph.per_diagonal[node];
    double diagonal = a->graph.ground[node];
    for (uint32_t e = a->graph.first_edge[node]; e < a->graph.first_edge[node + 1]; e++) {
        const cg_edge edge = a->graph.edges[e];
        a->matrix[row * size + row + edge.offset] = -edge.conductance * per_diagonal;
        diagonal += edge.conductance;
    }
    a->matrix[row * size + row] = diagonal * per_diagonal;
    a->least_pivot[row] = CG_FLOATING * (1 + a->sites[node].mass * per_diagonal);
}

/* A pivot that vanishes belongs to the last node of a group that floats. A pivot of 1 ties that node to ground. */
CG_INLINE void cg_eliminate_item(const cg_eliminate_args *a, int64_t i) {
    const uint32_t row = (uint32_t)i / a->size, column = (uint32_t)i % a->size, p = a->pivot;
    const double pivot = a->from[p * a->size + p];
    const double across = (column == p ? 1 : a->from[p * a->size + column]) / (pivot > a->least_pivot[p] ? pivot : 1);
    a->to[i] = row == p ? across : (column == p ? 0 : a->from[i]) - a->from[row * a->size + p] * across;
}

CG_INLINE cg_row cg_apply_inverse_row(const cg_apply_inverse_args *a, int64_t row) {
    const cg_row columns = {0, (uint32_t)a->items.end};
    return (void)row, columns;
}
CG_INLINE double cg_apply_inverse_term(const cg_apply_inverse_args *a, int64_t row, uint32_t column) {
    return a->inverse[row * a->items.end + column] * a->y[column];
}
CG_INLINE void cg_apply_inverse_store(const cg_apply_inverse_args *a, int64_t row, double sum) {
    a->x[row] = (float)sum;
}

#endif
