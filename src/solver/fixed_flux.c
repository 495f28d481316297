#include "solver/fixed_flux.h"
#include "kernels/shared/stencil.h"

static bool too_many(const cg_electrodes *e) {
    return e->count > CGDIST_MOST_LABELS;
}

/* Adds a value that is new. */
static int place_of(cg_electrodes *e, double value) {
    int place = 0;
    while (place < e->count && e->values[place] != value)
        place++;
    if (place == e->count && e->count++ < CGDIST_MOST_LABELS)
        e->values[place] = value;
    return place;
}

void cg_electrodes_note(cg_electrodes *e, const cg_grid *grid, const cg_box *tile, const double *mask) {
    const int64_t length = tile->count[2];
    int place = 0;
    double last = 0;
    for (int64_t line = 0; line < tile->count[0] * tile->count[1]; line++, mask += length) {
        const cg_cell first = cg_cell_at(grid, tile->start[0] + line / tile->count[1],
                                         tile->start[1] + line % tile->count[1], tile->start[2]);
        for (int64_t k = 0; k < length && !too_many(e); k++) {
            if (mask[k] == 0)
                continue;
            place = mask[k] == last ? place : place_of(e, mask[k]);
            last = mask[k];
            if (place > 0)
                e->places[first.at + k] = (uint8_t)place;
        }
    }
}

void cg_electrodes_settle(cg_electrodes *e, const cg_domain *domain) {
    cg_team *team = domain->job->team;
    cg_electrodes all = {.count = cg_combined(team, CG_MOST, too_many(e)) ? CGDIST_MOST_LABELS + 1 : 0,
                         .places = e->places};
    for (double last = -INFINITY; !too_many(&all);) {
        double next = INFINITY;
        for (int i = 0; i < e->count; i++)
            next = e->values[i] > last ? fmin(next, e->values[i]) : next;
        cg_combine_reals(team, CG_LEAST, &next, 1);
        if (next == INFINITY)
            break;
        place_of(&all, last = next);
    }
    if (all.count > 1 && !too_many(&all)) {
        uint8_t moved[CGDIST_MOST_LABELS] = {0};
        for (int i = 0; i < e->count; i++)
            moved[i] = (uint8_t)place_of(&all, e->values[i]);
        for (int64_t at = 0; at < domain->op.grid.rows * domain->op.grid.plane; at++)
            e->places[at] = moved[e->places[at]];
    }
    *e = all;
}

void cg_electrodes_report(const cg_electrodes *e, const cg_domain *domain, const void *u, void *spare, double unit) {
    cg_device *device = domain->job->device;
    cgdist_report *r = domain->job->report;
    r->fixed_flux_count = too_many(e) ? -1 : e->count;
    if (e->count == 1)
        r->fixed_flux[0] = (cgdist_fixed_flux){e->values[0], r->solver.flux_fixed};
    if (r->fixed_flux_count < 2)
        return;
    cg_copy(device, CG_MAIN, spare, e->places, domain->op.grid.rows * domain->op.grid.plane);
    for (int first = 0; first < e->count; first += CG_ELECTRODES_A_PASS) {
        double sums[CG_ELECTRODES_A_PASS];
        cg_run_electrode_flows(
            device, CG_MAIN, &(cg_electrode_flows_args){cg_begin_sums(domain, CG_ELECTRODES_A_PASS), u, spare, first});
        cg_end_sums(domain, CG_ELECTRODES_A_PASS, sums);
        for (int i = first; i < cg_min(first + CG_ELECTRODES_A_PASS, e->count); i++)
            r->fixed_flux[i] = (cgdist_fixed_flux){e->values[i], unit * sums[i - first]};
    }
    cg_zero(device, CG_MAIN, spare, domain->op.grid.rows * domain->op.grid.plane); /* its padding must stay finite */
}
