/* The cycle on a coarse level, one node at a time. */
#ifndef CG_SHARED_MULTIGRID_NODES_H
#define CG_SHARED_MULTIGRID_NODES_H

#include "kernels/args/multigrid.h"

typedef struct {
    float outflow, diagonal; /* d B x, and d */
} cg_node_flow;

CG_INLINE cg_node_flow cg_node_flow_at(const cg_graph *g, const float *x, int64_t i) {
    const float *here = x + i, centre = *here;
    cg_node_flow flow = {g->ground[i] * centre, g->ground[i]};
    for (uint32_t e = g->first_edge[i], end = g->first_edge[i + 1]; e < end; e++) {
        const cg_edge edge = g->edges[e];
        flow.outflow += edge.conductance * (centre - here[edge.offset]);
        flow.diagonal += edge.conductance;
    }
    return flow;
}

CG_INLINE void cg_smooth_nodes_item(const cg_smooth_nodes_args *a, int64_t i) {
    const cg_smoothing *step = &a->step;
    const float y = step->y[i];
    const cg_node_flow flow = cg_node_flow_at(&a->graph, step->x, i);
    step->out[i] = step->keep * step->x[i] + step->omega * (y - step->scale * (flow.outflow / flow.diagonal));
}

CG_INLINE void cg_node_residual_item(const cg_node_residual_args *a, int64_t i) {
    const float y = a->y[i];
    const cg_node_flow flow = cg_node_flow_at(&a->graph, a->x, i);
    a->residual[i] = flow.diagonal * y - flow.outflow;
}

CG_INLINE void cg_restrict_nodes_item(const cg_restrict_nodes_args *a, int64_t i) {
    float sum = 0;
    for (uint32_t m = a->members.first[i], end = a->members.first[i + 1]; m < end; m++)
        sum += a->residual[a->members.nodes[m]];
    a->y[i] = sum * a->per_diagonal[i];
}

#endif
