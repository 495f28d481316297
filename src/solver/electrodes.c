#include "solver/electrodes.h"

static void *take_zeros(cg_job *job, int64_t bytes) {
    void *memory = cg_job_device(job, bytes);
    cg_zero(job->device, CG_MAIN, memory, bytes);
    return memory;
}

/* Where the fixed and the free cells have changed roles and no face holds a value, an electrode is a region, and one
 * that touches nothing is not anchored. */
static int64_t count_lone_electrodes(const cg_system *sys) {
    cg_job *job = sys->job;
    cg_domain swapped = sys->domain;
    cg_arena arena = {0};
    cg_take_field(&arena, &swapped.op.grid, 1);
    arena = (cg_arena){take_zeros(job, arena.used), .used = 0};
    uint8_t *state = cg_take_field(&arena, &swapped.op.grid, 1);
    if (!cg_agree(job->team))
        return 0;
    cg_run_swap_roles(job->device, CG_MAIN, &(cg_swap_roles_args){cg_slab_cells(&sys->domain), state});
    cg_fill_halos(&swapped, state, 1, 1);
    swapped.op.state = state;
    swapped.op.cut_links = false;
    swapped.op.absorb = (cg_sink){NULL, 0};
    for (int f = 0; f < 6; f++)
        swapped.op.face[f / 2][f % 2] = (cg_face){.kind = CGDIST_BC_NEUMANN};
    cg_regions regions;
    if (!cg_find_regions(&regions, &swapped, sys->spare))
        return 0;
    const cg_region_rules rules = {regions.pieces,
                                   .facts = take_zeros(job, regions.pieces.count * (int64_t)sizeof(cg_region_facts))};
    cg_run_survey_cells(job->device, CG_MAIN,
                        &(cg_survey_cells_args){cg_slab_cells(&swapped), rules, sys->u, sys->source});
    if (!cg_raise_over_regions(&regions, (uint64_t *)rules.facts, sizeof *rules.facts / sizeof(uint64_t)))
        return 0;
    uint32_t counts[CG_REGION_COUNTS] = {0}, *on_device = take_zeros(job, sizeof counts);
    cg_run_count_regions(job->device, CG_MAIN, &(cg_count_regions_args){{0, rules.pieces.count}, rules, on_device});
    cg_copy(job->device, CG_MAIN, counts, on_device, sizeof counts);
    cg_sync_stream(job->device, CG_MAIN);
    return cg_combined(job->team, CG_SUM, counts[CG_LOOSE_REGIONS]);
}

bool cg_check_electrodes(const cg_system *sys) {
    cg_job *job = sys->job;
    if (!sys->description->options.fixed || !sys->has_voids)
        return true;
    const cg_grid *grid = &sys->domain.op.grid;
    const cg_mark mark = cg_job_mark(job);
    const int64_t lone = count_lone_electrodes(sys);
    cg_zero(job->device, CG_MAIN, sys->spare, grid->rows * grid->plane * (int64_t)sizeof(uint32_t)); /* the labels */
    cg_job_release_to(job, mark);
    if (cg_agree(job->team) && lone > 0)
        cg_say(job->context, CGDIST_WARNING,
               "%lld group%s of fixed cells touch%s nothing but voids, where k = 0, and so %s no effect",
               (long long)lone, lone == 1 ? "" : "s", lone == 1 ? "es" : "", lone == 1 ? "has" : "have");
    return cg_ok(job->error);
}
