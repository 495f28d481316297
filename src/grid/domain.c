#include "grid/domain.h"

void cg_domain_take_totals(cg_domain *domain, cg_arena *arena, int count) {
    domain->most_totals = count;
    domain->totals.device = cg_take(arena, count * (int64_t)sizeof(cg_total));
}

/* A halo comes in and goes out at each end. */
int64_t cg_halo_bytes(const cg_grid *grid, int64_t element_size) {
    return 4 * (int64_t)grid->halo * grid->plane * element_size;
}

/* Rows travel whole, padding and all, so to an exchange a row is one element. */
static cg_exchange plan_halos(const cg_domain *domain, int depth) {
    const cg_halos halos = {domain->partition, depth, domain->op.periodic[0]};
    assert(!halos.periodic || depth <= halos.partition.rows);
    const cg_distribution distribution = cg_halo_distribution(&halos, domain->job->team->rank);
    return cg_exchange_new(domain->job, &distribution);
}

void cg_domain_connect(cg_domain *domain, const cg_staging *staging) {
    const int halo = domain->op.grid.halo;
    domain->staging = staging;
    if (halo > 0) {
        domain->first_row = plan_halos(domain, 1);
        domain->whole_halo = halo > 1 ? plan_halos(domain, halo) : domain->first_row;
    }
    const int64_t bytes = domain->most_totals * (int64_t)sizeof(cg_total);
    if (bytes > 0) /* so few are worth pinning only if they serve later calls too */
        domain->totals.host = domain->job->context->config.keep_memory ? cg_job_pinned(domain->job, bytes)
                                                                       : cg_job_host(domain->job, bytes);
}

cg_transit cg_begin_halos(const cg_domain *domain, cg_stream stream, void *field, int64_t element_size, int depth) {
    const cg_grid *grid = &domain->op.grid;
    assert(grid->halo == 0 || depth == 1 || depth == grid->halo);
    return cg_exchange_begin(depth == 1 ? &domain->first_row : &domain->whole_halo, domain->staging, stream, field,
                             grid->plane * element_size);
}

void cg_fill_halos(const cg_domain *domain, void *field, int64_t element_size, int depth) {
    const cg_transit transit = cg_begin_halos(domain, CG_MAIN, field, element_size, depth);
    cg_exchange_end(&transit);
}

void cg_fill_halos_on_host(const cg_domain *domain, void *field, int64_t element_size) {
    const cg_staging none = cg_staging_new(domain->job, &cg_host_transport, 0, false);
    cg_exchange_run(&domain->first_row, &none, field, domain->op.grid.plane * element_size);
}

cg_cells cg_slab_cells(const cg_domain *domain) {
    const cg_grid *grid = &domain->op.grid;
    return (cg_cells){{grid->first},
                      {grid->first + grid->rows, grid->n[1], grid->n[2]},
                      domain->op,
                      domain->type,
                      domain->totals.device};
}

cg_cells cg_begin_sums(const cg_domain *domain, int count) {
    assert(count <= domain->most_totals);
    cg_zero(domain->job->device, CG_MAIN, domain->totals.device, count * (int64_t)sizeof(cg_total));
    return cg_slab_cells(domain);
}

void cg_end_sums(const cg_domain *domain, int count, double *sums) {
    _Static_assert(sizeof(cg_total) == (CG_EXACT_WORDS + 1) * sizeof(int64_t), "totals must be one run of words");
    cg_job *job = domain->job;
    cg_total *totals = domain->totals.host;
    cg_copy(job->device, CG_MAIN, totals, domain->totals.device, count * (int64_t)sizeof *totals);
    cg_sync_stream(job->device, CG_MAIN);
    for (int t = 0; t < count; t++) {
        if (!cg_ok(job->error))
            totals[t] = (cg_total){.non_finite = 1};
        cg_exact_carry(&totals[t].sum);
    }
    cg_combine_integers(job->team, CG_SUM, (int64_t *)totals, count * (CG_EXACT_WORDS + 1));
    for (int t = 0; t < count; t++)
        sums[t] = totals[t].non_finite ? NAN : cg_exact_round(&totals[t].sum, 0);
}

double cg_end_sum(const cg_domain *domain) {
    double sum;
    cg_end_sums(domain, 1, &sum);
    return sum;
}

double cg_scaled_norm(double (*squares)(const void *user, double scale), const void *user) {
    const double sum = squares(user, 1);
    if (sum > 0x1p-800 && sum < 0x1p1000)
        return sqrt(sum);
    const double scale = sum <= 0x1p-800 ? 0x1p650 : 0x1p-650;
    return sqrt(squares(user, scale)) / scale;
}

typedef struct {
    const cg_domain *domain;
    const void *x, *y;
} pair;

static double scaled_dot(const void *user, double scale) {
    const pair *p = user;
    cg_run_dot(p->domain->job->device, CG_MAIN, &(cg_dot_args){cg_begin_sums(p->domain, 1), p->x, p->y, scale});
    return cg_end_sum(p->domain);
}

double cg_dot(const cg_domain *domain, const void *x, const void *y) {
    return scaled_dot(&(pair){domain, x, y}, 1);
}

double cg_norm(const cg_domain *domain, const void *x) {
    return cg_scaled_norm(scaled_dot, &(pair){domain, x, x});
}
