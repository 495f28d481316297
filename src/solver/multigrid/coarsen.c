#include "solver/multigrid/coarsen.h"

static int64_t blocks_before(const void *user, int64_t band) {
    const cg_grid *grid = user;
    return (band - grid->first / 2) * cg_ceil_div(grid->n[1], 2) * cg_ceil_div(grid->n[2], 2);
}

bool cg_coarsen_cells(cg_workshop *w) {
    cg_job *job = w->job;
    cg_device *device = job->device;
    const cg_stencil *stencil = &w->hierarchy->stencil;
    const cg_grid *grid = &stencil->grid;
    cg_level *fine = w->hierarchy->levels, *coarse = fine + 1;
    const cg_items blocks = {0, blocks_before(grid, grid->first / 2 + cg_ceil_div(grid->rows, 2))};
    uint32_t *pieces;
    if (!CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(pieces, blocks.end + 1)))
        return false;
    cg_run_split_blocks(device, CG_MAIN, &(cg_split_blocks_args){blocks, *stencil, fine->parent, pieces});
    if (!cg_begin_level(w, fine, pieces, blocks.end, blocks_before, grid))
        return false;
    cg_run_number_pieces(
        device, CG_MAIN,
        &(cg_number_pieces_args){blocks, *stencil, pieces, (uint32_t)coarse->made.begin, fine->parent, coarse->sites});
    cg_fill_halos(w->hierarchy->domain, fine->parent, sizeof *fine->parent, 1);
    const int64_t end = grid->rows * grid->plane;
    if (grid->rows > 0)
        cg_adopt_parents(w, fine, (cg_items){-grid->plane, 0}, (cg_items){end, end + grid->plane});

    cg_link_pieces_args linking = {coarse->made, *stencil, fine->parent, coarse->sites, coarse->graph};
    cg_run_link_pieces(device, CG_MAIN, &linking);
    cg_exchange delivery;
    if (!cg_place_edges(w, coarse, &delivery))
        return false;
    linking.coarse = coarse->graph;
    cg_run_link_pieces(device, CG_MAIN, &linking);
    return cg_end_level(w, coarse, &delivery);
}

/* Where a pair of bands starts, or the last one ends. */
static int64_t place_of_pair(const void *user, int64_t pair) {
    const cg_spread *spread = user;
    return cg_place_of_band(spread, cg_min(2 * pair, spread->bands));
}

/* Begins the coarse level, and leaves parents in the fine one and members in the coarse one. */
static bool group_nodes(cg_workshop *w, cg_level *fine, int block_bits) {
    cg_job *job = w->job;
    cg_device *device = job->device;
    cg_level *coarse = fine + 1;
    const int64_t places = cg_vector_length(fine);
    cg_weigh_nodes_args grouping = {fine->owned, fine->graph, fine->sites, block_bits};
    if (!CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(grouping.strongest, places), CG_CLAIM(grouping.pieces, places),
                       CG_CLAIM(grouping.sizes, places), CG_CLAIM(grouping.sets, places),
                       CG_CLAIM(grouping.leads, places)))
        return false;
    cg_run_weigh_nodes(device, CG_MAIN, &grouping);
    cg_run_find_pieces(device, CG_MAIN, &grouping);
    cg_run_size_pieces(device, CG_MAIN, &grouping);
    cg_run_join_nodes(device, CG_MAIN, &grouping);
    cg_run_find_leads(device, CG_MAIN, &grouping);
    cg_members *members = &coarse->members;
    uint32_t *listed;
    if (!cg_begin_level(w, fine, grouping.leads, fine->window.end, place_of_pair, &fine->spread) ||
        !CG_TAKE_ZEROS(job, &w->hierarchy->memory, CG_CLAIM(members->first, cg_vector_length(coarse)),
                       CG_CLAIM(members->nodes, fine->owned.end - fine->owned.begin)) ||
        !CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(listed, cg_vector_length(coarse))))
        return false;
    cg_run_number_sets(device, CG_MAIN,
                       &(cg_number_sets_args){fine->owned, grouping.strongest, grouping.sets, grouping.leads,
                                              (uint32_t)coarse->made.begin, fine->parent, members->first});
    cg_run_scan(device, CG_MAIN, &(cg_scan_args){members->first, coarse->window.end + 1});
    cg_run_list_members(device, CG_MAIN, &(cg_list_members_args){fine->owned, fine->parent, *members, listed});
    cg_owner_release_all(&w->scraps);
    if (!cg_move(job, &fine->from_owners, fine->parent + 1, sizeof *fine->parent))
        return false;
    const cg_range made = cg_bands_of(&coarse->spread, CG_MADE);
    if (made.begin < made.end)
        cg_adopt_parents(w, fine, (cg_items){fine->window.begin, fine->owned.begin},
                         (cg_items){fine->owned.end, fine->window.end});
    return true;
}

bool cg_coarsen_nodes(cg_workshop *w, int number) {
    cg_job *job = w->job;
    cg_device *device = job->device;
    cg_level *coarse = &w->hierarchy->levels[number], *fine = coarse - 1;
    uint32_t *outward, total = 0;
    if (!group_nodes(w, fine, number) || !CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(outward, cg_vector_length(coarse))))
        return false;
    cg_run_survey_members(device, CG_MAIN,
                          &(cg_survey_members_args){coarse->made, fine->graph, fine->sites, fine->parent,
                                                    coarse->members, coarse->sites, outward});
    cg_run_scan(device, CG_MAIN, &(cg_scan_args){outward, coarse->window.end + 1});
    uint32_t *on_host = cg_own_host(&w->scraps, sizeof total);
    cg_copy(device, CG_MAIN, on_host, outward + coarse->window.end, sizeof total);
    cg_sync_stream(device, CG_MAIN);
    total = cg_ok(job->error) ? *on_host : 0;

    cg_merge_edges_args merging = {coarse->made,    fine->graph, fine->parent,
                                   coarse->members, outward,     .coarse = coarse->graph};
    if (!CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(merging.merged, total), CG_CLAIM(merging.slots, total)))
        return false;
    cg_run_merge_edges(device, CG_MAIN, &merging);
    cg_exchange delivery;
    if (!cg_place_edges(w, coarse, &delivery))
        return false;
    cg_run_pack_edges(device, CG_MAIN, &(cg_pack_edges_args){coarse->made, outward, merging.merged, coarse->graph});
    return cg_end_level(w, coarse, &delivery);
}
