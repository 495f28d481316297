/* From the finest level to the first graph. A block has eight cells at most, so one thread splits it by itself. A cell
 * of a block is known by three bits, one for each axis. */
#ifndef CG_SHARED_MULTIGRID_BLOCKS_H
#define CG_SHARED_MULTIGRID_BLOCKS_H

#include "kernels/shared/multigrid/stencil.h"

enum { CG_BLOCK_CELLS = 8, CG_MOST_PIECE_EDGES = 24 + CG_BLOCK_CELLS };

CG_INLINE cg_cell cg_block_corner(const cg_grid *grid, int64_t block) {
    const uint32_t across = (uint32_t)(grid->n[2] + 1) / 2, down = (uint32_t)(grid->n[1] + 1) / 2;
    const uint32_t line = (uint32_t)block / across;
    return cg_cell_at(grid, grid->first + 2 * (int64_t)(line / down), 2 * (int64_t)(line % down),
                      2 * (int64_t)((uint32_t)block % across));
}

/* Gives whether the grid has that cell. */
CG_INLINE bool cg_block_cell(const cg_grid *grid, const cg_cell *corner, int c, cg_cell *cell) {
    *cell = cg_cell_at(grid, corner->index[0] + (c >> 2), corner->index[1] + (c >> 1 & 1), corner->index[2] + (c & 1));
    return cell->index[0] < grid->n[0] && cell->index[1] < grid->n[1] && cell->index[2] < grid->n[2];
}

/* `pieces` has four bits for each cell, with the lowest cell of its piece. */
CG_INLINE uint32_t cg_join_pieces(uint32_t pieces, int a, int b) {
    const uint32_t of_a = pieces >> 4 * a & 7, of_b = pieces >> 4 * b & 7;
    const uint32_t low = of_a < of_b ? of_a : of_b, high = of_a ^ of_b ^ low;
    const uint32_t differs = ((pieces ^ high * 0x11111111U) + 0x77777777U) >> 3 & 0x11111111U;
    return pieces - (differs ^ 0x11111111U) * (high - low);
}

CG_INLINE void cg_split_blocks_item(const cg_split_blocks_args *a, int64_t block) {
    const cg_stencil *s = &a->stencil;
    const cg_cell corner = cg_block_corner(&s->grid, block);
    float strongest[CG_BLOCK_CELLS], inward[CG_BLOCK_CELLS][3]; /* 0 for a cell that will have no parent */
    CG_UNROLL
    for (int c = 0; c < CG_BLOCK_CELLS; c++) {
        cg_cell cell;
        const bool exists = cg_block_cell(&s->grid, &corner, c, &cell);
        float sum = 0, most = 0;
        CG_UNROLL
        for (int f = 0; f < 6; f++) {
            const float link = exists ? cg_stencil_link(s, &cell, f) : 0;
            sum += link;
            most = link > most ? link : most;
            if (f % 2 != (c >> (2 - f / 2) & 1))
                inward[c][f / 2] = link;
        }
        strongest[c] = exists && sum > CG_GROUNDED * cg_widen(s->ground[cell.at]) ? most : 0;
    }
    uint32_t pieces = 0x76543210;
    CG_UNROLL
    for (int c = 0; c < CG_BLOCK_CELLS; c++) {
        bool joined = false;
        float best = 0;
        int followed = c;
        CG_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const int other = c ^ 4 >> axis;
            const float link = inward[c][axis];
            if (strongest[c] == 0 || strongest[other] == 0 || link < CG_STRONG * strongest[c])
                continue;
            if (link >= CG_STRONG * strongest[other]) {
                pieces = other > c ? cg_join_pieces(pieces, c, other) : pieces;
                joined = true;
            } else if (link > best) {
                best = link;
                followed = other;
            }
        }
        pieces = joined ? pieces : cg_join_pieces(pieces, c, followed);
    }
    uint32_t count = 0;
    uint64_t numbers = 0; /* four bits for each cell that leads a piece */
    CG_UNROLL
    for (int c = 0; c < CG_BLOCK_CELLS; c++) {
        cg_cell cell;
        const uint32_t lead = pieces >> 4 * c & 7;
        if (!cg_block_cell(&s->grid, &corner, c, &cell) || strongest[c] == 0)
            continue;
        if (lead == (uint32_t)c)
            numbers |= (uint64_t)++count << 4 * c;
        a->parent[cell.at] = (uint32_t)(numbers >> 4 * lead & 15);
    }
    a->pieces[block] = count;
}

CG_INLINE void cg_number_pieces_item(const cg_number_pieces_args *a, int64_t block) {
    const cg_stencil *s = &a->stencil;
    const cg_cell corner = cg_block_corner(&s->grid, block);
    const uint32_t before = a->first_node + a->pieces_before[block] - 1;
    uint32_t seen = 0;
    for (int c = 0; c < CG_BLOCK_CELLS; c++) {
        cg_cell cell;
        const uint32_t piece = cg_block_cell(&s->grid, &corner, c, &cell) ? a->parent[cell.at] : 0;
        if (piece == 0)
            continue;
        a->parent[cell.at] = before + piece;
        if (piece > seen) {
            const cg_site site = {{(uint32_t)cell.index[0], (uint32_t)cell.index[1], (uint32_t)cell.index[2]}, 0};
            a->sites[before + piece] = site;
            seen = piece;
        }
    }
}

CG_INLINE void cg_link_pieces_item(const cg_link_pieces_args *a, int64_t node) {
    const cg_stencil *s = &a->stencil;
    const uint32_t *index = a->sites[node].index;
    const cg_cell corner = cg_cell_at(&s->grid, index[0] & ~1U, index[1] & ~1U, index[2] & ~1U);
    cg_edge edges[CG_MOST_PIECE_EDGES];
    uint32_t count = 0;
    float ground = 0, mass = 0;
    for (int c = 0; c < CG_BLOCK_CELLS; c++) {
        cg_cell cell;
        if (!cg_block_cell(&s->grid, &corner, c, &cell) || a->parent[cell.at] != node)
            continue;
        ground += cg_widen(s->ground[cell.at]);
        CG_UNROLL
        for (int f = 0; f < 6; f++) {
            const float link = cg_stencil_link(s, &cell, f);
            if (link == 0)
                continue;
            const uint32_t other = a->parent[cell.at + cg_stencil_step(s, f / 2, cell.index[f / 2], f % 2)];
            const cg_edge fresh = {(int32_t)(other - node), 0};
            mass += link;
            ground += other ? 0 : link;
            if (other == 0 || other == node)
                continue;
            uint32_t e = 0;
            while (e < count && edges[e].offset != fresh.offset)
                e++;
            if (e == count)
                edges[count++] = fresh;
            edges[e].conductance += link;
        }
    }
    if (a->coarse.edges) {
        for (uint32_t e = 0; e < count; e++)
            a->coarse.edges[a->coarse.first_edge[node] + e] = edges[e];
        return;
    }
    a->coarse.first_edge[node] = count;
    a->coarse.ground[node] = ground;
    a->sites[node].mass = mass;
}

#endif
