#include "solver/system.h"

void cg_system_lay_out(cg_system *sys, cg_partition partition, int rank, bool with_halo, cg_arena *arena) {
    const cg_description *d = sys->description;
    cg_domain *domain = &sys->domain;
    cg_operator *op = &domain->op;
    const bool general = op->form == CG_GENERAL;
    const int64_t size = cg_size_of(domain->type);
    domain->partition = partition;
    cg_grid_layout(&op->grid, domain->type, cg_first_row(&partition, rank), cg_row_count(&partition, rank),
                   with_halo ? domain->depth : 0);
    sys->u = cg_take_field(arena, &op->grid, size);
    sys->spare = cg_take_field(arena, &op->grid, size);
    sys->source = (cg_rhs){d->source ? cg_take_field(arena, &op->grid, size) : NULL, d->constant};
    const double *coef = d->options.coef ? cg_take_field(arena, &op->grid, sizeof(double)) : NULL;
    for (int a = 0; a < 3; a++)
        op->k[a] = d->along[a] ? cg_take_field(arena, &op->grid, sizeof(double)) : d->takes_coef[a] ? coef : NULL;
    op->k[1] = op->grid.dims == 2 ? op->k[2] : op->k[1];
    op->absorb.field = d->absorb ? cg_take_field(arena, &op->grid, sizeof(double)) : NULL;
    op->storage.field = d->capacity ? cg_take_field(arena, &op->grid, sizeof(double)) : NULL;
    op->past = sys->past = cg_is_heat(d) ? cg_take_field(arena, &op->grid, sizeof(double)) : NULL;
    sys->earlier = cg_is_heat(d) ? cg_take_field(arena, &op->grid, sizeof(double)) : NULL;
    op->state = general ? cg_take_field(arena, &op->grid, 1) : NULL;
}

/* k is f64 whatever the type. */
int64_t cg_system_halo_bytes(const cg_system *sys) {
    const cg_operator *op = &sys->domain.op;
    return sys->domain.partition.ranks == 1
               ? 0
               : cg_halo_bytes(&op->grid, cg_size_of(op->form == CG_PLAIN ? sys->domain.type : CGDIST_F64));
}

void cg_residual(const cg_system *sys, double scale, double *r) {
    assert(sys->domain.type == CGDIST_F64);
    cg_run_residual(
        sys->job->device, CG_MAIN,
        &(cg_residual_args){cg_slab_cells(&sys->domain), .u = sys->u, .source = sys->source, .scale = scale, .r = r});
}

static double residual_squares(const void *user, double scale) {
    const cg_system *sys = user;
    cg_run_residual_norm(
        sys->job->device, CG_MAIN,
        &(cg_residual_norm_args){cg_begin_sums(&sys->domain, 1), .u = sys->u, .source = sys->source, .scale = scale});
    return cg_end_sum(&sys->domain);
}

double cg_residual_norm(const cg_system *sys) {
    const double norm = cg_scaled_norm(residual_squares, sys);
    return isfinite(norm) ? norm : NAN;
}

static double flat_squares(const void *user, double scale) {
    const cg_system *sys = user;
    const double mean = sys->domain.type == CGDIST_F32 ? (float)sys->mean_fixed : sys->mean_fixed - sys->origin;
    cg_run_flat_norm(sys->job->device, CG_MAIN,
                     &(cg_flat_norm_args){cg_begin_sums(&sys->domain, 1), .u = sys->u, .source = sys->source,
                                          .scale = scale, .free_value = mean});
    return cg_end_sum(&sys->domain);
}

double cg_reference_norm(const cg_system *sys) {
    const double norm = cg_scaled_norm(flat_squares, sys);
    return norm == 0 ? cg_residual_norm(sys) : norm;
}

cg_flows cg_measure_flows(const cg_system *sys) {
    const cg_description *d = sys->description;
    const double unit = cg_flow_unit(d);
    double sums[CG_FLUX_TOTALS];
    cg_run_flux(sys->job->device, CG_MAIN,
                &(cg_flux_args){cg_begin_sums(&sys->domain, CG_FLUX_TOTALS), sys->u, sys->source});
    cg_end_sums(&sys->domain, CG_FLUX_TOTALS, sums);
    cg_flows flows = {
        .fixed = unit * sums[CG_FLUX_FIXED], .error = unit * sums[CG_FLUX_ERROR], .gross = unit * sums[CG_FLUX_GROSS]};
    for (int f = 0; f < 6; f++)
        flows.through[f / 2][f % 2] = unit * sums[f];
    return flows;
}

cg_memory_array cg_field_array(const cg_system *sys, const void *field, int64_t element_size) {
    const cg_box frame = cg_grid_frame(&sys->domain.op.grid);
    cg_memory_array view = cg_memory_view(sys->job->context, &sys->description->first_guess->whole, sys->domain.type,
                                          &sys->domain.partition, field, true);
    view.array.name = "the result";
    view.frame = cg_stored_box(sys->description, &frame);
    view.element_size = element_size;
    return view;
}

cg_plan cg_system_tiles(const cg_system *sys, int64_t bytes) {
    const cg_box whole = cg_grid_whole(&sys->domain.op.grid), slab = cg_grid_slab(&sys->domain.op.grid);
    const int64_t *chunk = cg_array_chunk(sys->job->inputs[0]);
    int64_t tile[CGDIST_MAX_AXES], grain[3] = {1, 1, 1};
    for (int a = 0; a < 3; a++)
        grain[a] = chunk && sys->description->axis[a] >= 0 ? chunk[sys->description->axis[a]] : 1;
    cg_tile_shape(&whole, grain, sys->transfer_bytes / bytes, tile);
    cg_plan plan = {sys->domain.partition, cg_tiling_of(&slab, tile), .steps = 0};
    plan.tiling.first_axis_fastest = cg_min(grain[0], whole.count[0]) > tile[0];
    plan.tile_size = cg_min(tile[0], cg_row_count(&plan.partition, 0)) * tile[1] * tile[2];
    plan.steps = cg_combined(sys->job->team, CG_MOST, plan.tiling.count);
    return plan;
}
