#include "solver/resident.h"

enum { MOST_SIGHTINGS = 64, CELLS_FOR_EACH = 65536 };

static bool is_simple(const cg_system *sys) {
    const cg_description *d = sys->description;
    const cg_operator *op = &sys->domain.op;
    bool simple = !d->options.checkpoint && !d->options.fixed && !d->absorb && op->absorb.constant == 0 &&
                  !op->storage.field && op->k[0] == op->k[1] && op->k[0] == op->k[2];
    for (int a = 0; a < 3; a++)
        simple &= !d->along[a] && (op->weight[a] != 0 || d->axis[a] < 0);
    return simple;
}

/* Collective. Passes over NULL. */
static bool find(const cg_system *sys, const cgdist_array *array, cgdist_dtype type, cg_given *given) {
    const cg_description *d = sys->description;
    const cg_box slab = cg_grid_slab(&sys->domain.op.grid), stored = cg_stored_box(d, &slab);
    cg_strided where;
    if (cg_array_number(array)) {
        double value[1];
        const cg_box first = cg_stored_box(d, &(cg_box){3, {0}, {1, 1, 1}});
        cg_array_read(array, &first, type, value);
        given->constant = cg_get_real(value, type, 0);
    }
    if (!array || cg_array_number(array))
        return true;
    if (!array->on_device || !cg_array_is_resident(array, &stored, type))
        return false;
    if (cg_box_size(&stored) > 0 && cg_array_locate(array, &stored, &where)) {
        *given = (cg_given){where.data, where.element};
        for (int a = 0; a < 3; a++)
            given->stride[a] = d->axis[a] < 0 ? 0 : where.stride[d->axis[a]];
    }
    return true;
}

/* Gives whether all values are allowed. */
static bool merge(const cg_sighting *sightings, int count, cg_resident_findings *found) {
    bool allowed = true;
    *found = (cg_resident_findings){.lowest_bit = CG_COARSEST};
    for (const cg_sighting *s = sightings; s < sightings + count; s++) {
        cg_stats_merge(&found->held, &(cg_stats){s->sum, .cells = s->held, .extreme = {s->extreme[0], s->extreme[1]}});
        found->lowest_bit = (int)cg_min(found->lowest_bit, CG_COARSEST - (int64_t)s->fineness);
        found->voids |= s->voids != 0;
        allowed &= !s->forbidden;
    }
    return allowed;
}

bool cg_load_resident(const cg_system *sys, cg_resident_findings *found) {
    cg_job *job = sys->job;
    const cg_description *d = sys->description;
    const cg_operator *op = &sys->domain.op;
    cg_load_args args = {
        cg_slab_cells(&sys->domain),    .coef.constant = 1,      .source_scale = d->source_scale, .u = sys->u,
        .f = (void *)sys->source.field, .k = (double *)op->k[0], .state = (uint8_t *)op->state,   .sighting_count = 1};
    if (!job->context->gpu || !is_simple(sys) || !find(sys, d->first_guess, sys->domain.type, &args.guess) ||
        !find(sys, d->source, CGDIST_F64, &args.source) || !find(sys, d->options.coef, CGDIST_F64, &args.coef))
        return false;
    while (args.sighting_count < cg_min(MOST_SIGHTINGS, op->grid.rows * op->grid.plane / CELLS_FOR_EACH))
        args.sighting_count *= 2;
    const cg_mark mark = cg_job_mark(job);
    const int64_t bytes = args.sighting_count * (int64_t)sizeof(cg_sighting);
    const cg_mirror sightings = cg_job_mirror(job, bytes);
    args.sightings = sightings.device;
    cg_zero(job->device, CG_MAIN, sightings.device, bytes);
    cg_run_load(job->device, CG_MAIN, &args);
    cg_copy(job->device, CG_MAIN, sightings.host, sightings.device, bytes);
    cg_sync_stream(job->device, CG_MAIN);
    const bool loaded = cg_ok(job->error) && merge(sightings.host, args.sighting_count, found);
    cg_job_release_to(job, mark);
    return cg_combined(job->team, CG_LEAST, loaded);
}
