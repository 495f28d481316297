#include "solver/multigrid/workshop.h"

#define MOST_PLACES ((int64_t)INT32_MAX - 8)

static int64_t bytes_in_use(const cgdist_context *context) {
    const int64_t *in_use = context->pool->in_use;
    return in_use[CG_DEVICE_MEMORY] + (context->one_pool ? in_use[CG_PINNED_MEMORY] : 0);
}

bool cg_take_zeros(cg_job *job, cg_owner *owner, const cg_claim *claims, int count) {
    cg_arena arena = {0};
    for (int i = 0; i < count; i++)
        cg_take(&arena, claims[i].bytes);
    const int64_t bytes = arena.used, needed = bytes_in_use(job->context) + bytes;
    if (needed > job->context->device_limit)
        cg_fail(job->error,
                "%s needs more than %s on a rank, which may take %s, because the multigrid's levels shrink slowly in "
                "this medium; use more ranks or raise --memory",
                job->what, cg_bytes_text((double)needed).text, cg_bytes_text((double)job->context->device_limit).text);
    arena = (cg_arena){cg_own_device(owner, bytes), 0};
    cg_zero(job->device, CG_MAIN, arena.memory, bytes);
    for (int i = 0; i < count; i++) {
        void *start = cg_take(&arena, claims[i].bytes);
        memcpy(claims[i].pointer, &start, sizeof start);
    }
    return cg_agree(job->team);
}

/* Scans the counts, and gives every rank the sum before each band of the level in `first`, which starts as zeros. */
static bool count_bands(cg_workshop *w, const cg_spread *spread, uint32_t *counts, int64_t length, cg_band_start *start,
                        const void *user, int64_t *first) {
    cg_job *job = w->job;
    const cg_range made = cg_bands_of(spread, CG_MADE);
    const int64_t marks = made.end - made.begin + 1;
    int64_t *places = cg_own_host(&w->scraps, marks * (int64_t)sizeof *places), *device_places;
    uint32_t *before = cg_own_host(&w->scraps, marks * (int64_t)sizeof *before), *device_before;
    if (!CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(device_places, marks), CG_CLAIM(device_before, marks)))
        return false;
    for (int64_t i = 0; i < marks; i++)
        places[i] = marks > 1 ? start(user, made.begin + i) : 0;
    cg_run_scan(job->device, CG_MAIN, &(cg_scan_args){counts, length + 1});
    cg_copy(job->device, CG_MAIN, device_places, places, marks * (int64_t)sizeof *places);
    cg_run_pick(job->device, CG_MAIN, &(cg_pick_args){{0, marks}, counts, device_places, device_before});
    cg_copy(job->device, CG_MAIN, before, device_before, marks * (int64_t)sizeof *before);
    cg_sync_stream(job->device, CG_MAIN);
    if (!cg_agree(job->team))
        return false;
    for (int64_t i = 1; i < marks; i++)
        first[made.begin + i] = before[i] - before[i - 1]; /* right even where the scan has wrapped around */
    if (spread->ranks > 1)
        cg_combine_integers(job->team, CG_SUM, first, (int)spread->bands + 1);
    for (int64_t band = 0; band < spread->bands; band++)
        first[band + 1] += first[band];
    return true;
}

static bool can_be_numbered(cg_job *job, int64_t count) {
    if (count > MOST_PLACES)
        cg_fail(job->error, "a multigrid level would have over 2^31 nodes or links on one rank; use more ranks");
    return cg_agree(job->team);
}

/* A level this small costs less to repeat on every rank than to exchange, and adds little to what a rank holds. */
static int64_t gathered_nodes(const cg_workshop *w) {
    const cg_box whole = cg_grid_whole(&w->hierarchy->stencil.grid);
    return cg_max(cg_min(cg_box_size(&whole) / w->job->team->size / 64, 32 * CG_KIB), cg_last_level_nodes(&whole));
}

bool cg_begin_level(cg_workshop *w, cg_level *above, uint32_t *counts, int64_t length, cg_band_start *start,
                    const void *user) {
    cg_job *job = w->job;
    cg_level *level = above + 1;
    cg_spread *spread = &level->spread;
    *spread = cg_spread_below(job, &above->spread);
    if (!cg_agree(job->team) || !count_bands(w, spread, counts, length, start, user, spread->first_node))
        return false;
    spread->gathered |= cg_node_count(spread) <= gathered_nodes(w);
    level->made = cg_places_of(spread, CG_MADE);
    level->owned = cg_places_of(spread, CG_OWNED);
    level->window = cg_places_of(spread, CG_WINDOW);
    level->from_makers = cg_plan_nodes(job, spread, CG_MADE, CG_WINDOW);
    level->from_owners = cg_plan_nodes(job, spread, CG_OWNED, CG_WINDOW);
    const int64_t places = cg_vector_length(level);
    cg_graph *graph = &level->graph;
    return can_be_numbered(job, places) && CG_TAKE_ZEROS(job, &w->sites, CG_CLAIM(level->sites, places)) &&
           CG_TAKE_ZEROS(job, &w->hierarchy->memory, CG_CLAIM(graph->first_edge, places),
                         CG_CLAIM(graph->ground, places), CG_CLAIM(graph->per_diagonal, places),
                         CG_CLAIM(level->parent, places));
}

bool cg_move(cg_job *job, const cg_exchange *exchange, void *buffer, int64_t element_size) {
    const cg_mark mark = cg_job_mark(job);
    const cg_staging staging = cg_staging_new(job, job->context->transport, exchange->staged * element_size, false);
    if (cg_agree(job->team))
        cg_exchange_run(exchange, &staging, buffer, element_size);
    cg_job_release_to(job, mark);
    return cg_agree(job->team);
}

void cg_adopt_parents(const cg_workshop *w, cg_level *above, cg_items before, cg_items after) {
    for (int side = 0; side < 2; side++)
        cg_run_shift_parents(w->job->device, CG_MAIN,
                             &(cg_shift_parents_args){side ? after : before, above->parent,
                                                      (uint32_t)cg_place_shift(&above[1].spread, side)});
}

static int64_t place_of_band(const void *user, int64_t band) {
    return cg_place_of_band(user, band);
}

bool cg_place_edges(cg_workshop *w, cg_level *level, cg_exchange *delivery) {
    cg_job *job = w->job;
    const cg_spread *spread = &level->spread;
    cg_graph *graph = &level->graph;
    int64_t *first = cg_own_host(&w->scraps, (spread->bands + 1) * (int64_t)sizeof *first);
    const cg_exchange nodes = cg_plan_nodes(job, spread, CG_MADE, CG_OWNED);
    if (!cg_move(job, &nodes, graph->first_edge + 1, sizeof *graph->first_edge) ||
        !cg_move(job, &nodes, graph->ground + 1, sizeof *graph->ground) ||
        !cg_move(job, &nodes, level->sites + 1, sizeof *level->sites) ||
        !count_bands(w, spread, graph->first_edge, level->window.end, place_of_band, spread, first))
        return false;
    level->edge_count = first[spread->bands];
    *delivery = cg_plan_delivery(job, spread, first);
    const cg_range made = cg_bands_of(spread, CG_MADE), owned = cg_bands_of(spread, CG_OWNED);
    const int64_t edges =
        made.begin == made.end && !spread->gathered ? 0 : first[owned.end] - first[cg_min(made.begin, owned.begin)];
    return can_be_numbered(job, edges) && CG_TAKE_ZEROS(job, &w->hierarchy->memory, CG_CLAIM(graph->edges, edges));
}

bool cg_end_level(cg_workshop *w, cg_level *level, const cg_exchange *delivery) {
    cg_job *job = w->job;
    cg_owner_release_all(&w->scraps);
    cg_owner_release(&w->sites, level[-1].sites);
    level[-1].sites = NULL;
    if (!cg_move(job, delivery, level->graph.edges, sizeof(cg_edge)))
        return false;
    cg_run_finish_nodes(job->device, CG_MAIN, &(cg_finish_nodes_args){level->owned, level->graph, level->sites});
    return cg_move(job, &level->from_owners, level->graph.per_diagonal + 1, sizeof(float));
}
