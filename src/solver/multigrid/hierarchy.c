#include "solver/multigrid/hierarchy.h"
#include "solver/multigrid/coarsen.h"

#include <float.h>

enum { LARGEST_DIAGONAL_EXPONENT = 60 }; /* leaves room in f32 for sums above it, and for weak links below */

void cg_hierarchy_lay_out(cg_hierarchy *h, const cg_domain *domain, cg_arena *arena) {
    cg_stencil *s = &h->stencil;
    h->domain = domain;
    s->grid = domain->op.grid;
    assert(s->grid.halo == 1 && s->grid.pitch % CG_QUAD_CELLS == 0);
    for (int axis = 0; axis < 3; axis++) {
        s->wraps[axis] = domain->op.periodic[axis] && (axis > 0 || s->grid.rows == s->grid.n[0]);
        s->link[axis] = axis != 1 || s->grid.dims == 3 ? cg_take_field(arena, &s->grid, sizeof(cg_short_real)) : NULL;
    }
    s->ground = cg_take_field(arena, &s->grid, sizeof *s->ground);
    h->levels[0].parent = cg_take_field(arena, &s->grid, sizeof(uint32_t));
}

/* A level shrinks only along the axes whose links are strong. */
int64_t cg_hierarchy_bytes(const cg_operator *op) {
    static const int64_t per_cell[] = {0, 110, 42, 17};
    const cg_grid *grid = &op->grid;
    const double most = fmax(fmax(op->weight[0], op->weight[2]), grid->dims == 3 ? op->weight[1] : 0);
    int strong = 0;
    for (int axis = 0; axis < 3; axis++)
        strong += (axis != 1 || grid->dims == 3) && op->weight[axis] >= CG_STRONG * most;
    if (op->k[0] != op->k[1] || op->k[0] != op->k[2]) /* a field of k for one axis may make it a weak one */
        strong = (int)cg_min(strong, grid->dims - 1);
    const cg_box whole = cg_grid_whole(grid);
    const int64_t last = cg_last_level_nodes(&whole);
    return per_cell[strong] * (grid->rows + 2) * grid->plane + 2 * last * last * (int64_t)sizeof(double) + 8 * CG_KIB;
}

static bool fill_stencil(cg_workshop *w) {
    cg_job *job = w->job;
    cg_hierarchy *h = w->hierarchy;
    const cg_grid *grid = &h->stencil.grid;
    if (cg_max(cg_max(grid->n[0], grid->n[2]), cg_max(grid->n[1], grid->rows * grid->plane / 4)) > INT32_MAX)
        cg_fail(job->error, "the multigrid takes at most 2^31 cells along an axis and 2^33 on a rank; use more ranks");
    uint32_t *exponent, *on_host = cg_own_host(&w->scraps, sizeof *on_host);
    if (!CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(exponent, 1)))
        return false;
    cg_run_largest_diagonal(job->device, CG_MAIN, &(cg_largest_diagonal_args){cg_slab_cells(h->domain), exponent});
    cg_copy(job->device, CG_MAIN, on_host, exponent, sizeof *exponent);
    cg_sync_stream(job->device, CG_MAIN);
    const int64_t largest = cg_combined(job->team, CG_MOST, cg_ok(job->error) ? *on_host : 0) - (DBL_MAX_EXP - 1);
    h->scale = ldexp(1, (int)cg_min(LARGEST_DIAGONAL_EXPONENT - largest, DBL_MAX_EXP - 1));
    cg_run_fill_stencil(job->device, CG_MAIN, &(cg_fill_stencil_args){cg_slab_cells(h->domain), h->stencil, h->scale});
    cg_fill_halos(h->domain, h->stencil.link[0], sizeof(cg_short_real), 1);
    h->levels[0].spread = cg_finest_spread(job, &h->domain->partition, h->domain->op.periodic[0]);
    return cg_agree(job->team);
}

static bool invert_last_level(cg_workshop *w) {
    cg_job *job = w->job;
    cg_hierarchy *h = w->hierarchy;
    const cg_level *last = &h->levels[h->count - 1];
    const int64_t size = cg_node_count(&last->spread);
    assert(last->spread.gathered);
    double *other, *least_pivot;
    if (!CG_TAKE_ZEROS(job, &h->memory, CG_CLAIM(h->inverse, size * size)) ||
        !CG_TAKE_ZEROS(job, &w->scraps, CG_CLAIM(other, size * size), CG_CLAIM(least_pivot, size)))
        return false;
    double *const matrix[2] = {h->inverse, other}; /* each step goes from one to the other, and the last to the first */
    cg_run_fill_matrix(job->device, CG_MAIN,
                       &(cg_fill_matrix_args){{0, size}, last->graph, last->sites, matrix[size % 2], least_pivot});
    for (int64_t pivot = 0; pivot < size; pivot++)
        cg_run_eliminate(job->device, CG_MAIN,
                         &(cg_eliminate_args){{0, size * size},
                                              (uint32_t)size,
                                              (uint32_t)pivot,
                                              matrix[(size - pivot) % 2],
                                              least_pivot,
                                              matrix[(size - pivot - 1) % 2]});
    return cg_agree(job->team);
}

/* A second cycle on every level keeps the iterations from growing with the levels. A level does without where its
 * visits would cost more than the finest level's one, or be so many that starting their kernels takes longer than all
 * else. */
static void choose_cycles(cg_hierarchy *h) {
    const cg_grid *grid = &h->stencil.grid;
    const cg_box whole = cg_grid_whole(grid);
    const double finest = (double)cg_box_size(&whole) * (2 * grid->dims + 2);
    const int64_t longest = cg_max(cg_max(grid->n[0], grid->n[1]), grid->n[2]);
    const int64_t most_visits = cg_max(32, grid->dims == 2 ? longest : longest / 16);
    int64_t visits = 1;
    for (cg_level *level = h->levels + 1; level < h->levels + h->count; level++) {
        const double work = (double)(level->edge_count + 2 * cg_node_count(&level->spread));
        const bool twice =
            level + 1 < h->levels + h->count && 2 * visits <= most_visits && 2 * (double)visits * work <= 1.25 * finest;
        visits *= level->cycles = twice ? 2 : 1;
    }
}

static bool take_vectors(cg_workshop *w) {
    cg_job *job = w->job;
    cg_hierarchy *h = w->hierarchy;
    int64_t staged = 0;
    for (cg_level *level = h->levels + 1; level < h->levels + h->count; level++) {
        const int64_t length = cg_vector_length(level);
        if (!CG_TAKE_ZEROS(job, &h->memory, CG_CLAIM(level->y, length), CG_CLAIM(level->spare, length),
                           CG_CLAIM(level->x[0], level->cycles * length)))
            return false;
        level->x[1] = level->x[0] + (level->cycles - 1) * length;
        staged = cg_max(staged, cg_max(level->from_makers.staged, level->from_owners.staged));
    }
    h->staging = cg_staging_new(job, job->context->transport, staged * (int64_t)sizeof(float), false);
    return cg_agree(job->team);
}

static void describe(const cg_hierarchy *h) {
    for (const cg_level *level = h->levels + 1; level < h->levels + h->count; level++)
        cg_say(h->domain->job->context, CGDIST_DETAIL, "multigrid level %d: %lld nodes, %lld links, %s%s",
               (int)(level - h->levels), (long long)cg_node_count(&level->spread), (long long)level->edge_count / 2,
               level + 1 == h->levels + h->count ? "inverted"
               : level->cycles == 2              ? "two cycles"
                                                 : "one cycle",
               level->spread.gathered && h->domain->partition.ranks > 1 ? ", on every rank" : "");
}

bool cg_hierarchy_build(cg_hierarchy *h) {
    cg_job *job = h->domain->job;
    cg_workshop w = {job, h, {job->context->pool}, {job->context->pool}};
    h->memory = (cg_owner){job->context->pool};
    const cg_box whole = cg_grid_whole(&h->stencil.grid);
    bool built = fill_stencil(&w) && cg_coarsen_cells(&w);
    for (h->count = 2; built && cg_node_count(&h->levels[h->count - 1].spread) > cg_last_level_nodes(&whole);) {
        assert(h->count < CG_MOST_LEVELS);
        built = cg_coarsen_nodes(&w, h->count++);
    }
    built = built && invert_last_level(&w);
    cg_owner_release_all(&w.scraps);
    cg_owner_release_all(&w.sites);
    if (!built)
        return false;
    choose_cycles(h);
    describe(h);
    return take_vectors(&w);
}

void cg_hierarchy_destroy(cg_hierarchy *h) {
    if (h->memory.pool)
        cg_owner_release_all(&h->memory);
}
