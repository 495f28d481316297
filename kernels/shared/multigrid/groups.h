/* Grouping the nodes of a graph. A block may hold any number of them, so the work is by nodes, and sets are joined
 * atomically. */
#ifndef CG_SHARED_MULTIGRID_GROUPS_H
#define CG_SHARED_MULTIGRID_GROUPS_H

#include "kernels/args/coarsen.h"
#include "kernels/shared/atomic.h"
#include "kernels/shared/expansion.h"

CG_INLINE void cg_weigh_nodes_item(const cg_weigh_nodes_args *a, int64_t i) {
    float sum = 0, most = 0;
    for (uint32_t e = a->graph.first_edge[i]; e < a->graph.first_edge[i + 1]; e++) {
        const float link = a->graph.edges[e].conductance;
        sum += link;
        most = link > most ? link : most;
    }
    a->strongest[i] = sum > CG_GROUNDED * a->graph.ground[i] ? most : 0;
    a->pieces[i] = a->sets[i] = (uint32_t)i;
}

/* Whether an edge is strong for node i, and leads to a node of its block that will have a parent. */
CG_INLINE bool cg_may_join(const cg_weigh_nodes_args *a, int64_t i, cg_edge edge) {
    if (a->strongest[i + edge.offset] == 0 || edge.conductance < CG_STRONG * a->strongest[i])
        return false;
    const uint32_t *here = a->sites[i].index, *there = a->sites[i + edge.offset].index;
    return a->block_bits >= 32 ||
           ((here[0] ^ there[0]) | (here[1] ^ there[1]) | (here[2] ^ there[2])) >> a->block_bits == 0;
}

CG_INLINE bool cg_strong_beyond(const cg_weigh_nodes_args *a, int64_t i, cg_edge edge) {
    return edge.conductance >= CG_STRONG * a->strongest[i + edge.offset];
}

CG_INLINE void cg_find_pieces_item(const cg_find_pieces_args *a, int64_t i) {
    for (uint32_t e = a->graph.first_edge[i]; a->strongest[i] > 0 && e < a->graph.first_edge[i + 1]; e++) {
        const cg_edge edge = a->graph.edges[e];
        if (edge.offset > 0 && cg_may_join(a, i, edge) && cg_strong_beyond(a, i, edge))
            cg_join_sets(a->pieces, (uint32_t)i, (uint32_t)(i + edge.offset));
    }
}

CG_INLINE void cg_size_pieces_item(const cg_size_pieces_args *a, int64_t i) {
    cg_atomic_add(&a->sizes[cg_set_of(a->pieces, (uint32_t)i)], 1);
}

/* Between equal links, a lot that is the same from both ends decides. Any rule by direction would make chains. */
CG_INLINE uint64_t cg_rank_of_link(const cg_site *sites, int64_t i, cg_edge edge) {
    const uint32_t *here = sites[i].index, *there = sites[i + edge.offset].index;
    uint64_t lot = 0;
    CG_UNROLL
    for (int axis = 0; axis < 3; axis++)
        lot = cg_random_bits(lot, (uint64_t)here[axis] + there[axis]);
    uint32_t bits;
    memcpy(&bits, &edge.conductance, sizeof bits);
    return (uint64_t)bits << 32 | lot >> 32;
}

CG_INLINE void cg_join_nodes_item(const cg_join_nodes_args *a, int64_t i) {
    uint32_t partner = cg_set_of(a->pieces, (uint32_t)i);
    const uint32_t size = a->sizes[partner];
    if (size == 1 || size > CG_LARGEST_PIECE) {
        uint64_t best = 0;
        partner = (uint32_t)i;
        for (uint32_t e = a->graph.first_edge[i]; a->strongest[i] > 0 && e < a->graph.first_edge[i + 1]; e++) {
            const cg_edge edge = a->graph.edges[e];
            if (!cg_may_join(a, i, edge) || (size > 1 && !cg_strong_beyond(a, i, edge)))
                continue;
            const uint64_t rank = cg_rank_of_link(a->sites, i, edge);
            partner = rank > best ? (uint32_t)(i + edge.offset) : partner;
            best = rank > best ? rank : best;
        }
    }
    cg_join_sets(a->sets, (uint32_t)i, partner);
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
