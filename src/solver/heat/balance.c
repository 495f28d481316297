#include "solver/heat/balance.h"
#include "solver/anchor.h"

static bool keep_labels(cg_heat_balance *b, const cg_system *sys) {
    cg_job *job = sys->job;
    const int64_t bytes = sys->domain.op.grid.rows * sys->domain.op.grid.plane * (int64_t)sizeof(uint32_t);
    if (!b->regions.pieces.labels)
        return true;
    uint32_t *labels = b->needed ? cg_job_device(job, bytes) : NULL;
    if (labels)
        cg_copy(job->device, CG_MAIN, labels, sys->spare, bytes);
    cg_zero(job->device, CG_MAIN, sys->spare, bytes);
    b->args.rules.pieces.labels = b->regions.pieces.labels = labels;
    return cg_agree(job->team);
}

bool cg_balance_create(cg_heat_balance *b, const cg_system *sys) {
    *b = (cg_heat_balance){.args = {cg_slab_cells(&sys->domain)}};
    if (cg_all_anchored(sys))
        return true;
    const cg_mark mark = cg_job_mark(sys->job);
    int64_t counts[CG_REGION_COUNTS];
    if (!cg_system_regions(sys, &b->regions) || !cg_survey_regions(sys, &b->regions, false, &b->args.rules, counts))
        return false;
    b->needed = counts[CG_LOOSE_REGIONS] > 0;
    b->has_sources = counts[CG_LOOSE_SOURCES] > 0;
    if (!keep_labels(b, sys))
        return false;
    if (!b->needed) {
        cg_job_release_to(sys->job, mark);
        return true;
    }
    return (b->args.supplied = cg_region_sums(&b->regions, (cg_terms){CG_TERM_NET, sys->source})) &&
           (b->args.storage = cg_region_sums(&b->regions, (cg_terms){.kind = CG_TERM_STORAGE}));
}

void cg_balance_apply(cg_heat_balance *b, const cg_system *sys) {
    const cg_mark mark = cg_job_mark(sys->job);
    b->args.u = sys->u;
    b->args.released = cg_region_sums(&b->regions, (cg_terms){CG_TERM_RELEASED, {sys->u, 0}});
    if (b->args.released) {
        cg_run_level_regions(sys->job->device, CG_MAIN, &b->args);
        cg_fill_halos(&sys->domain, sys->u, sizeof(double), sys->domain.depth);
    }
    cg_job_release_to(sys->job, mark);
}
