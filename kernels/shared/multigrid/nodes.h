/* The cycle on a coarse level, one node at a time. */
#ifndef CG_SHARED_MULTIGRID_NODES_H
#define CG_SHARED_MULTIGRID_NODES_H

#include "kernels/args/multigrid.h"

CG_INLINE cg_row cg_row_of(const uint32_t *first, int64_t i) {
    const cg_row row = {first[i], first[i + 1]};
    return row;
}

CG_INLINE float cg_edge_outflow(const cg_graph *g, const float *x, int64_t i, uint32_t e) {
    const cg_edge edge = g->edges[e];
    return edge.conductance * (x[i] - (x + i)[edge.offset]);
}

CG_INLINE cg_row cg_smooth_nodes_row(const cg_smooth_nodes_args *a, int64_t i) {
    return cg_row_of(a->graph.first_edge, i);
}
CG_INLINE double cg_smooth_nodes_term(const cg_smooth_nodes_args *a, int64_t i, uint32_t e) {
    return cg_edge_outflow(&a->graph, a->step.x, i, e);
}
CG_INLINE void cg_smooth_nodes_store(const cg_smooth_nodes_args *a, int64_t i, double outflow) {
    const cg_smoothing *step = &a->step;
    const float applied = ((float)outflow + a->graph.ground[i] * step->x[i]) * a->graph.per_diagonal[i];
    step->out[i] = step->keep * step->x[i] + step->omega * (step->y[i] - step->scale * applied);
}

CG_INLINE cg_row cg_node_residual_row(const cg_node_residual_args *a, int64_t i) {
    return cg_row_of(a->graph.first_edge, i);
}
CG_INLINE double cg_node_residual_term(const cg_node_residual_args *a, int64_t i, uint32_t e) {
    return cg_edge_outflow(&a->graph, a->x, i, e);
}
CG_INLINE void cg_node_residual_store(const cg_node_residual_args *a, int64_t i, double outflow) {
    a->residual[i] = a->y[i] / a->graph.per_diagonal[i] - ((float)outflow + a->graph.ground[i] * a->x[i]);
}

CG_INLINE cg_row cg_restrict_nodes_row(const cg_restrict_nodes_args *a, int64_t i) {
    return cg_row_of(a->members.first, i);
}
CG_INLINE double cg_restrict_nodes_term(const cg_restrict_nodes_args *a, int64_t i, uint32_t member) {
    (void)i;
    return a->residual[a->members.nodes[member]];
}
CG_INLINE void cg_restrict_nodes_store(const cg_restrict_nodes_args *a, int64_t i, double sum) {
    a->y[i] = (float)sum * a->per_diagonal[i];
}

#endif
