/* Grouping the nodes of a graph. A block may hold any number of them, so the work is by nodes, and sets are joined
 * atomically. */
#ifndef CG_SHARED_MULTIGRID_GROUPS_H
#define CG_SHARED_MULTIGRID_GROUPS_H

#include "kernels/args/coarsen.h"
#include "kernels/shared/atomic.h"

CG_INLINE void cg_weigh_nodes_item(const cg_weigh_nodes_args *a, int64_t i) {
    float sum = 0, most = 0;
    for (uint32_t e = a->graph.first_edge[i]; e < a->graph.first_edge[i + 1]; e++) {
        const float link = a->graph.edges[e].conductance;
        sum += link;
        most = link > most ? link : most;
    }
    a->strongest[i] = sum > CG_GROUNDED * a->graph.ground[i] ? most : 0;
    a->sets[i] = (uint32_t)i;
}

/* The bits of the smallest block that has both ends of an edge; or 0 if the edge is not strong for node i, leaves its
 * block, or leads to a node that will have no parent. */
CG_INLINE int cg_joining_bits(const cg_weigh_nodes_args *a, int64_t i, cg_edge edge) {
    const int64_t other = i + edge.offset;
    if (a->strongest[other] == 0 || edge.conductance < CG_STRONG * a->strongest[i])
        return 0;
    const cg_site here = a->sites[i], there = a->sites[other];
    int bits = 0;
    for (uint32_t apart =
             (here.index[0] ^ there.index[0]) | (here.index[1] ^ there.index[1]) | (here.index[2] ^ there.index[2]);
         apart; apart >>= 1)
        bits++;
    return bits <= a->block_bits ? bits : 0;
}

CG_INLINE bool cg_strong_beyond(const cg_weigh_nodes_args *a, int64_t i, cg_edge edge) {
    return edge.conductance >= CG_STRONG * a->strongest[i + edge.offset];
}

CG_INLINE void cg_find_nearest_item(const cg_find_nearest_args *a, int64_t i) {
    int nearest = UINT8_MAX;
    for (uint32_t e = a->graph.first_edge[i]; a->strongest[i] > 0 && e < a->graph.first_edge[i + 1]; e++) {
        const int bits = cg_joining_bits(a, i, a->graph.edges[e]);
        if (bits && bits < nearest && cg_strong_beyond(a, i, a->graph.edges[e]))
            nearest = bits;
    }
    a->nearest[i] = (uint8_t)nearest;
}

/* Links that were weak can all become strong at once, as those between lines do when the lines have shrunk to points.
 * The block is large by then, so the nearest links go first, and no node swallows the lot. */
CG_INLINE void cg_join_nodes_item(const cg_join_nodes_args *a, int64_t i) {
    bool joined = false;
    cg_edge best = {0, 0};
    for (uint32_t e = a->graph.first_edge[i]; a->strongest[i] > 0 && e < a->graph.first_edge[i + 1]; e++) {
        const cg_edge edge = a->graph.edges[e];
        const int bits = cg_joining_bits(a, i, edge);
        if (bits == 0)
            continue;
        if (cg_strong_beyond(a, i, edge) && bits <= 1 + cg_min(a->nearest[i], a->nearest[i + edge.offset])) {
            cg_join_sets(a->sets, (uint32_t)i, (uint32_t)(i + edge.offset));
            joined = true;
        } else if (edge.conductance > best.conductance) {
            best = edge;
        }
    }
    if (!joined)
        cg_join_sets(a->sets, (uint32_t)i, (uint32_t)(i + best.offset));
}

CG_INLINE void cg_find_leads_item(const cg_find_leads_args *a, int64_t i) {
    a->leads[i] = a->strongest[i] > 0 && a->sets[i] == i;
}

CG_INLINE void cg_number_sets_item(const cg_number_sets_args *a, int64_t i) {
    if (a->strongest[i] == 0)
        return;
    a->parent[i] = a->first_node + a->leads_before[cg_set_of(a->sets, (uint32_t)i)];
    cg_atomic_add(&a->members[a->parent[i]], 1);
}

CG_INLINE void cg_list_members_item(const cg_list_members_args *a, int64_t i) {
    const uint32_t parent = a->parent[i];
    if (parent)
        a->members.nodes[a->members.first[parent] + cg_atomic_add(&a->listed[parent], 1)] = (uint32_t)i;
}

CG_INLINE void cg_shift_parents_item(const cg_shift_parents_args *a, int64_t i) {
    a->parent[i] += a->parent[i] ? a->by : 0;
}

#endif
