#include "grid/regions.h"
#include "kernels/shared/regions/sums.h"

#define MOST_CELLS ((int64_t)INT32_MAX - 1)
enum { CELLS_PER_ITEM = 256, BATCH_BYTES = 4 };

static bool has_contacts(const cg_domain *domain, int face) {
    const cg_grid *grid = &domain->op.grid;
    const bool seam = face == 0 ? grid->first > 0 : face == 1 && grid->first + grid->rows < grid->n[0];
    return grid->rows > 0 && (seam || domain->op.periodic[face / 2]);
}

static int64_t face_size(const cg_domain *domain, int face) {
    const cg_box slab = cg_grid_slab(&domain->op.grid);
    return has_contacts(domain, face) ? cg_box_size(&slab) / slab.count[face / 2] : 0;
}

static cg_cells face_cells(const cg_domain *domain, int face) {
    cg_cells cells = cg_slab_cells(domain);
    const int axis = face / 2, thickness = has_contacts(domain, face);
    if (face % 2)
        cells.begin[axis] = cells.end[axis] - thickness;
    else
        cells.end[axis] = cells.begin[axis] + thickness;
    return cells;
}

/* Leaves the numbers of ports and of pieces in found[0] and found[1], and after them the six faces' lists. */
static void label(const cg_domain *domain, uint32_t *labels, uint32_t *found) {
    cg_device *device = domain->job->device;
    const cg_cells slab = cg_slab_cells(domain);
    cg_zero(device, CG_MAIN, found, 2 * sizeof *found);
    cg_run_start_runs(device, CG_MAIN, &(cg_start_runs_args){slab, labels});
    cg_run_join_runs(device, CG_MAIN, &(cg_join_runs_args){slab, labels});
    for (int face = 0; face < 6; face++)
        cg_run_number_ports(device, CG_MAIN, &(cg_number_ports_args){face_cells(domain, face), labels, found, face});
    cg_copy(device, CG_MAIN, found + 1, found, sizeof *found);
    cg_run_number_roots(device, CG_MAIN, &(cg_number_roots_args){slab, labels, found + 1});
    cg_run_spread_numbers(device, CG_MAIN, &(cg_spread_numbers_args){slab, labels});
    uint32_t *list = found + 2;
    for (int face = 0; face < 6; list += face_size(domain, face++))
        cg_run_list_contacts(device, CG_MAIN, &(cg_list_contacts_args){face_cells(domain, face), labels, list, face});
}

static bool find_pieces(cg_regions *r, uint32_t *labels, cg_contacts contacts[6]) {
    const cg_domain *domain = r->domain;
    cg_job *job = domain->job;
    int64_t bytes = 2 * sizeof *labels;
    for (int face = 0; face < 6; face++)
        bytes += face_size(domain, face) * (int64_t)sizeof *labels;
    if (domain->op.grid.rows * domain->op.grid.plane > MOST_CELLS)
        cg_fail(job->error, "%s cannot find the connected regions among over 2^31 cells on one rank; use more ranks",
                job->what);
    uint32_t *on_device = cg_job_device(job, bytes), *found = cg_job_host(job, bytes);
    if (on_device)
        label(domain, labels, on_device);
    cg_copy(job->device, CG_MAIN, found, on_device, bytes);
    cg_sync_stream(job->device, CG_MAIN);
    if (!cg_agree(job->team))
        return false;
    r->pieces = (cg_pieces){labels, .ports = found[0], .count = found[1]};
    uint32_t *list = found + 2;
    for (int face = 0; face < 6; list += face_size(domain, face++)) {
        contacts[face].ports = list;
        for (int64_t i = 0, size = face_size(domain, face); i < size; i++)
            if (list[i] != CG_NO_PIECE)
                list[contacts[face].count++] = list[i];
    }
    return true;
}

static void take_as_one(cg_regions *r, cg_contacts contacts[6]) {
    static const uint32_t only = 0;
    r->pieces.ports = r->pieces.count = r->domain->op.grid.rows > 0;
    for (int face = 0; face < 6; face++)
        contacts[face] = (cg_contacts){&only, has_contacts(r->domain, face)};
}

bool cg_find_regions(cg_regions *r, const cg_domain *domain, uint32_t *labels) {
    cg_job *job = domain->job;
    const cg_partition *partition = &domain->partition;
    cg_contacts contacts[6] = {{0}};
    *r = (cg_regions){.domain = domain};
    if (!labels)
        take_as_one(r, contacts);
    else if (!find_pieces(r, labels, contacts))
        return false;
    const int slabs = (int)cg_min(partition->ranks, cg_ceil_div(partition->rows, partition->grain));
    if (!(r->seams = cg_join_seams(job, slabs, r->pieces.ports, contacts)))
        return false;
    uint8_t *marks = cg_job_host(job, r->pieces.ports), *on_device = cg_job_device(job, r->pieces.ports);
    if (!cg_mark_ports(r->seams, marks))
        return false;
    cg_copy(job->device, CG_MAIN, on_device, marks, r->pieces.ports);
    r->pieces.marks = on_device;
    return cg_agree(job->team);
}

static bool combine(const cg_regions *r, cg_combine how, void *on_device, int width) {
    cg_job *job = r->domain->job;
    const int64_t bytes = r->pieces.ports * width * (int64_t)sizeof(int64_t);
    int64_t *words = cg_job_host(job, bytes);
    cg_copy(job->device, CG_MAIN, words, on_device, bytes);
    cg_sync_stream(job->device, CG_MAIN);
    for (int64_t port = 0; how == CG_SUM && cg_ok(job->error) && port < r->pieces.ports; port++)
        cg_carry_words(words + port * width, width);
    if (cg_combine_ports(r->seams, how, (uint64_t *)words, width))
        cg_copy(job->device, CG_MAIN, on_device, words, bytes);
    cg_sync_stream(job->device, CG_MAIN);
    cg_owner_release(&job->scratch, words);
    return cg_agree(job->team);
}

bool cg_raise_over_regions(const cg_regions *r, uint64_t *words, int width) {
    return combine(r, CG_MOST, words, width);
}

/* The words that the terms of all ranks reach, and one for carries. */
static cg_piece_sums words_for(const cg_domain *domain, cg_terms terms) {
    cg_job *job = domain->job;
    uint32_t reach[2] = {0}, *on_device = cg_job_device(job, sizeof reach);
    cg_zero(job->device, CG_MAIN, on_device, sizeof reach);
    cg_run_reach_of_terms(job->device, CG_MAIN, &(cg_reach_of_terms_args){cg_slab_cells(domain), terms, on_device});
    cg_copy(job->device, CG_MAIN, reach, on_device, sizeof reach);
    cg_sync_stream(job->device, CG_MAIN);
    cg_owner_release(&job->scratch, on_device);
    int64_t widest[2] = {reach[0], reach[1]};
    cg_combine_integers(job->team, CG_MOST, widest, 2);
    const int first = CG_EXACT_WORDS - (int)widest[0];
    return (cg_piece_sums){.first = first, .count = (int)cg_clamp(widest[1] - first + 1, 1, CG_MOST_SUM_WORDS)};
}

/* A GPU's neighbouring items must read neighbouring cells; a CPU's read whole lines. */
static cg_add_terms_args adding(const cg_regions *r, cg_terms terms) {
    const cg_domain *domain = r->domain;
    const cg_grid *grid = &domain->op.grid;
    const int64_t lanes = domain->job->device->backend->host_memory
                              ? cg_ceil_div(grid->n[2], CG_GIB)
                              : cg_round_up(cg_ceil_div(grid->n[2], CELLS_PER_ITEM), CG_LANES);
    const int64_t lines = cg_ceil_div(CELLS_PER_ITEM, cg_ceil_div(grid->n[2], lanes));
    return (cg_add_terms_args){{0, cg_ceil_div(grid->rows * grid->n[1], lines) * lanes},
                               domain->op,
                               domain->type,
                               r->pieces.labels,
                               terms,
                               words_for(domain, terms),
                               lanes,
                               lines};
}

/* Very many pieces with very wide sums are taken in batches, of which the first has all the ports. */
double *cg_region_sums(const cg_regions *r, cg_terms terms) {
    cg_job *job = r->domain->job;
    const cg_grid *grid = &r->domain->op.grid;
    cg_add_terms_args add = adding(r, terms);
    const int64_t count = r->pieces.count, bytes = add.sums.count * (int64_t)sizeof(int64_t);
    const int64_t batch = cg_min(cg_max(r->pieces.ports, BATCH_BYTES * grid->rows * grid->plane / bytes + 1), count);
    double *rounded = cg_job_device(job, count * (int64_t)sizeof *rounded);
    add.sums.words = cg_job_device(job, batch * bytes);
    int64_t first = 0;
    do {
        add.sums.pieces = (cg_items){first, cg_min(first + batch, count)};
        cg_zero(job->device, CG_MAIN, add.sums.words, batch * bytes);
        cg_run_add_terms(job->device, CG_MAIN, &add);
        if (first == 0 && !combine(r, CG_SUM, add.sums.words, add.sums.count))
            return NULL;
        cg_run_round_sums(job->device, CG_MAIN, &(cg_round_sums_args){add.sums.pieces, add.sums, rounded});
    } while ((first += batch) < count);
    cg_owner_release(&job->scratch, add.sums.words);
    return cg_agree(job->team) ? rounded : NULL;
}
