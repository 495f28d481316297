#include "solver/anchor.h"
#include "kernels/shared/regions/rules.h"

int64_t cg_anchoring_bytes(const cg_system *sys) {
    const cg_description *d = sys->description;
    const bool own_fields = d->along[0] || d->along[1] || d->along[2];
    const bool may_be_cut = own_fields || d->options.coef || d->options.fixed || d->op.cut_links;
    return may_be_cut ? cg_field_bytes(&sys->domain.op.grid, (int64_t)CG_REGION_BYTES << own_fields) : 0;
}

static bool has_zero_k(const cg_system *sys) {
    return sys->has_voids || sys->domain.op.cut_links;
}

/* Only k = 0 and fixed cells can cut a grid apart. */
bool cg_system_regions(const cg_system *sys, cg_regions *regions) {
    const bool cut = has_zero_k(sys) || (sys->description->options.fixed && sys->anchored);
    return cg_find_regions(regions, &sys->domain, cut ? sys->spare : NULL);
}

/* A method may count on finite values in the padding. */
static void clear_labels(const cg_system *sys, const cg_regions *regions) {
    const cg_grid *grid = &sys->domain.op.grid;
    if (regions->pieces.labels)
        cg_zero(sys->job->device, CG_MAIN, sys->spare, grid->rows * grid->plane * (int64_t)sizeof(uint32_t));
}

static void *take_zeros(cg_job *job, int64_t bytes) {
    void *memory = cg_job_device(job, bytes);
    cg_zero(job->device, CG_MAIN, memory, bytes);
    return memory;
}

static void fetch(cg_job *job, void *to, const void *on_device, int64_t bytes) {
    cg_copy(job->device, CG_MAIN, to, on_device, bytes);
    cg_sync_stream(job->device, CG_MAIN);
}

/* A grid that is one region, with the same source everywhere, shows all in the two outer layers of its faces. */
static void survey(const cg_system *sys, const cg_region_rules *rules) {
    const bool everywhere = rules->pieces.labels || sys->source.field || sys->domain.op.absorb.field;
    for (int face = 0; face < (everywhere ? 1 : 6); face++) {
        cg_survey_cells_args args = {cg_slab_cells(&sys->domain), *rules, sys->u, sys->source};
        const int axis = face / 2;
        if (!everywhere && face % 2)
            args.cells.begin[axis] = cg_max(args.cells.begin[axis], args.cells.op.grid.n[axis] - 2);
        else if (!everywhere)
            args.cells.end[axis] = cg_min(args.cells.end[axis], 2);
        if (everywhere || cg_has_axis(&args.cells.op.grid, axis))
            cg_run_survey_cells(sys->job->device, CG_MAIN, &args);
    }
}

static bool count_regions(cg_job *job, const cg_region_rules *rules, int64_t counts[CG_REGION_COUNTS]) {
    uint32_t own[CG_REGION_COUNTS] = {0}, *on_device = take_zeros(job, sizeof own);
    cg_run_count_regions(job->device, CG_MAIN, &(cg_count_regions_args){{0, rules->pieces.count}, *rules, on_device});
    fetch(job, own, on_device, sizeof own);
    for (int i = 0; i < CG_REGION_COUNTS; i++)
        counts[i] = own[i];
    cg_combine_integers(job->team, CG_SUM, counts, CG_REGION_COUNTS);
    return cg_agree(job->team);
}

static double net_share(const cg_system *sys, const cg_find_unsteady_args *args, const int64_t index[3]) {
    const uint32_t *labels = args->rules.pieces.labels;
    uint32_t label = CG_NUMBERED;
    double net = 0, gross = 0;
    if (labels)
        fetch(sys->job, &label, labels + cg_cell_at(&sys->domain.op.grid, index[0], index[1], index[2]).at,
              sizeof label);
    fetch(sys->job, &net, args->net + (label - CG_NUMBERED), sizeof net);
    fetch(sys->job, &gross, args->gross + (label - CG_NUMBERED), sizeof gross);
    return net / gross;
}

/* Fails at the first cell of a region whose sources leave it no steady state, if there is one. */
static bool refuse_unsteady(const cg_system *sys, const cg_regions *regions, const cg_region_rules *rules) {
    cg_job *job = sys->job;
    const cg_description *d = sys->description;
    cg_find_unsteady_args args = {cg_slab_cells(&sys->domain), *rules, .first = take_zeros(job, sizeof(uint64_t))};
    if (!sys->anchored && (!(args.net = cg_region_sums(regions, (cg_terms){CG_TERM_NET, sys->source})) ||
                           !(args.gross = cg_region_sums(regions, (cg_terms){CG_TERM_GROSS, sys->source}))))
        return false;
    cg_run_find_unsteady(job->device, CG_MAIN, &args);
    int64_t first = 0, index[CGDIST_MAX_AXES];
    fetch(job, &first, args.first, sizeof first);
    if (first == 0)
        return cg_agree(job->team);
    const cg_box whole = cg_grid_whole(&sys->domain.op.grid);
    cg_box_index(&whole, INT64_MAX - first, index);
    if (sys->anchored)
        cg_fail(job->error,
                "%s: the region around %s has a source but is sealed in: it is not anchored to a fixed cell, a "
                "Dirichlet face or a Robin face, so there is no steady state; remove the source or connect the region",
                d->first_guess->name, cg_cell_text(d, index).text);
    else
        cg_fail(job->error,
                "%s: nothing is anchored, so the sources must balance, but in the region around %s the net is %.3g of "
                "their magnitude; balance --rhs and the Neumann values, or add a Dirichlet or Robin face",
                d->first_guess->name, cg_cell_text(d, index).text, net_share(sys, &args, index));
    return cg_agree(job->team);
}

static void idle(cg_system *sys, const cg_region_rules *rules) {
    const cg_domain *domain = &sys->domain;
    cg_run_idle_regions(sys->job->device, CG_MAIN, &(cg_idle_regions_args){cg_begin_sums(domain, 1), *rules, sys->u});
    const double cells = cg_end_sum(domain);
    sys->idle_cells = isnan(cells) ? 0 : (int64_t)cells;
    cg_fill_halos(domain, sys->u, cg_size_of(domain->type), domain->depth);
    if (domain->op.state)
        cg_fill_halos(domain, (void *)domain->op.state, 1, 1);
}

static void tell_of_no_drive(const cg_system *sys, const int64_t counts[CG_REGION_COUNTS]) {
    const cg_description *d = sys->description;
    if (d->no_notes)
        return;
    if (!sys->anchored && counts[CG_UNDRIVEN_LOOSE] > 0)
        cg_say(sys->job->context, CGDIST_NOTE,
               "nothing is anchored, so the mean is removed, and a region with no source is exactly 0");
    else if (sys->anchored && sys->fixed_values.least < sys->fixed_values.most &&
             counts[CG_UNDRIVEN_ANCHORED] == counts[CG_ANCHORED_REGIONS])
        cg_say(sys->job->context, CGDIST_NOTE, "nothing connects the faces%s that differ in value, so no flow passes",
               d->options.fixed ? " or fixed cells" : "");
}

bool cg_survey_regions(const cg_system *sys, const cg_regions *regions, bool exact, cg_region_rules *rules,
                       int64_t counts[CG_REGION_COUNTS]) {
    cg_job *job = sys->job;
    *rules = (cg_region_rules){regions->pieces, take_zeros(job, regions->pieces.count * (int64_t)sizeof *rules->facts),
                               .exact = exact};
    for (int axis = 0; axis < 3; axis++)
        rules->jumps |= (unsigned)(sys->domain.op.jump[axis] != 0) << axis;
    survey(sys, rules);
    return cg_raise_over_regions(regions, (uint64_t *)rules->facts, sizeof *rules->facts / sizeof(uint64_t)) &&
           count_regions(job, rules, counts);
}

bool cg_all_anchored(const cg_system *sys) {
    return sys->anchored && !has_zero_k(sys); /* only k = 0 can cut a region off from fixed values */
}

static void apply_rules(cg_system *sys, const cg_regions *regions, bool exact) {
    cg_job *job = sys->job;
    cg_region_rules rules;
    int64_t counts[CG_REGION_COUNTS];
    if (!cg_survey_regions(sys, regions, exact, &rules, counts))
        return;
    if (cg_all_anchored(sys))
        counts[CG_LOOSE_REGIONS] = 0; /* the one region of a grid that is all walls has no cells */
    else
        sys->anchored = counts[CG_ANCHORED_REGIONS] > 0;
    rules.anchored = sys->anchored;
    job->report->solver.unanchored_regions = counts[CG_LOOSE_REGIONS];
    if (counts[CG_UNDRIVEN_ANCHORED] > 0 || counts[sys->anchored ? CG_LOOSE_REGIONS : CG_UNDRIVEN_LOOSE] > 0)
        idle(sys, &rules);
    if (!sys->anchored)
        cg_owner_release(&job->scratch, rules.facts); /* to make room for the sums */
    if (counts[CG_LOOSE_SOURCES] == 0 || refuse_unsteady(sys, regions, &rules))
        tell_of_no_drive(sys, counts);
}

bool cg_system_anchor(cg_system *sys) {
    const bool exact = sys->description->options.iters < 0;
    if (cg_all_anchored(sys) && (!exact || sys->source.constant != 0))
        return true;
    const cg_mark mark = cg_job_mark(sys->job);
    cg_regions regions;
    if (cg_system_regions(sys, &regions))
        apply_rules(sys, &regions, exact);
    clear_labels(sys, &regions);
    cg_job_release_to(sys->job, mark);
    return cg_agree(sys->job->team);
}

static void tell_of_means(const cg_system *sys, const cg_region_facts *on_device) {
    cg_region_facts range = {0};
    fetch(sys->job, &range, on_device, sizeof range);
    double ends[2] = {range.highest ? -cg_real_of_key(~range.lowest) : -INFINITY,
                      range.highest ? cg_real_of_key(range.highest) : -INFINITY};
    cg_combine_reals(sys->job->team, CG_MOST, ends, 2);
    if (!cg_agree(sys->job->team) || sys->description->no_notes || !isfinite(ends[1]))
        return;
    if (-ends[0] == ends[1])
        cg_say(sys->job->context, CGDIST_NOTE, "nothing is anchored, so the mean was removed: a shift of %.8g",
               0 - ends[1]);
    else
        cg_say(sys->job->context, CGDIST_NOTE,
               "nothing is anchored, so each region's mean was removed: shifts from %.8g to %.8g", 0 - ends[1],
               ends[0] + 0.0);
}

static void settle(const cg_system *sys, cg_regions *regions) {
    cg_job *job = sys->job;
    const cg_domain *domain = &sys->domain;
    cg_settle_cells_args args = {cg_slab_cells(domain), .result_type = sys->description->result_type, .u = sys->u};
    if (!sys->anchored) {
        args.range = take_zeros(job, sizeof *args.range);
        if (!cg_system_regions(sys, regions) ||
            !(args.sums = cg_region_sums(regions, (cg_terms){CG_TERM_VALUE, {sys->u, 0}})) ||
            !(args.counts = cg_region_sums(regions, (cg_terms){.kind = CG_TERM_ONE})))
            return;
        args.labels = regions->pieces.labels;
    }
    cg_run_settle_cells(job->device, CG_MAIN, &args);
    cg_fill_halos(domain, sys->u, cg_size_of(domain->type), domain->depth);
    if (!sys->anchored)
        tell_of_means(sys, args.range);
}

bool cg_system_settle(cg_system *sys) {
    if (sys->anchored && sys->description->result_type == sys->domain.type)
        return false;
    const cg_mark mark = cg_job_mark(sys->job);
    cg_regions regions = {0};
    settle(sys, &regions);
    clear_labels(sys, &regions);
    cg_job_release_to(sys->job, mark);
    return true;
}
