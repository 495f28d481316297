/* From a graph and its groups to the next graph. A coarse edge is the sum of the edges between two groups. One thread
 * adds them, in the order of the members and of their edges, which no rank or device changes. */
#ifndef CG_SHARED_MULTIGRID_MERGE_H
#define CG_SHARED_MULTIGRID_MERGE_H

#include "kernels/args/coarsen.h"

/* Shell's sort: most lists have a handful of members, and a few have thousands. */
CG_INLINE void cg_sort_members(uint32_t *nodes, uint32_t count) {
    uint32_t gap = 1;
    while (gap < count / 9)
        gap = 3 * gap + 1;
    for (; gap > 0; gap /= 3)
        for (uint32_t next = gap; next < count; next++) {
            const uint32_t node = nodes[next];
            uint32_t at = next;
            for (; at >= gap && nodes[at - gap] > node; at -= gap)
                nodes[at] = nodes[at - gap];
            nodes[at] = node;
        }
}

CG_INLINE void cg_survey_members_item(const cg_survey_members_args *a, int64_t i) {
    uint32_t *nodes = a->members.nodes + a->members.first[i], outward = 0;
    const uint32_t count = a->members.first[i + 1] - a->members.first[i];
    cg_sort_members(nodes, count);
    cg_site site = a->sites[nodes[0]];
    for (uint32_t m = 0; m < count; m++) {
        site.mass += m ? a->sites[nodes[m]].mass : 0;
        for (uint32_t e = a->graph.first_edge[nodes[m]]; e < a->graph.first_edge[nodes[m] + 1]; e++) {
            const uint32_t other = (a->parent + nodes[m])[a->graph.edges[e].offset];
            outward += other != 0 && other != i;
        }
    }
    a->coarse_sites[i] = site;
    a->outward[i] = outward;
}

/* Edges are listed as they are first met, and found again through a hash table. */
CG_INLINE void cg_merge_edges_item(const cg_merge_edges_args *a, int64_t i) {
    const uint32_t room = a->outward_before[i + 1] - a->outward_before[i];
    cg_edge *merged = a->merged + a->outward_before[i];
    uint32_t *slots = a->slots + a->outward_before[i], count = 0;
    float ground = 0;
    for (uint32_t m = a->members.first[i]; m < a->members.first[i + 1]; m++) {
        const uint32_t node = a->members.nodes[m];
        ground += a->graph.ground[node];
        for (uint32_t e = a->graph.first_edge[node]; e < a->graph.first_edge[node + 1]; e++) {
            const float link = a->graph.edges[e].conductance;
            const uint32_t other = (a->parent + node)[a->graph.edges[e].offset];
            ground += other ? 0 : link;
            if (other == 0 || other == i)
                continue;
            const cg_edge fresh = {(int32_t)(other - i), link};
            uint32_t slot = (uint32_t)((uint64_t)(uint32_t)(other * 0x9e3779b9U) * room >> 32);
            while (slots[slot] && merged[slots[slot] - 1].offset != fresh.offset)
                slot = slot + 1 < room ? slot + 1 : 0;
            if (slots[slot]) {
                merged[slots[slot] - 1].conductance += link;
            } else {
                merged[count] = fresh;
                slots[slot] = ++count;
            }
        }
    }
    a->coarse.first_edge[i] = count;
    a->coarse.ground[i] = ground;
}

CG_INLINE void cg_pack_edges_item(const cg_pack_edges_args *a, int64_t i) {
    const cg_edge *merged = a->merged + a->outward_before[i];
    for (uint32_t e = a->coarse.first_edge[i], end = a->coarse.first_edge[i + 1]; e < end; e++)
        a->coarse.edges[e] = *merged++;
}

CG_INLINE void cg_finish_nodes_item(const cg_finish_nodes_args *a, int64_t i) {
    float diagonal = a->graph.ground[i];
    for (uint32_t e = a->graph.first_edge[i]; e < a->graph.first_edge[i + 1]; e++)
        diagonal += a->graph.edges[e].conductance;
    if (diagonal <= CG_FLOATING * a->sites[i].mass)
        diagonal = a->graph.ground[i] = a->sites[i].mass;
    a->graph.per_diagonal[i] = 1 / diagonal;
}

#endif
