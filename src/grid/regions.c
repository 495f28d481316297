/* Each rank joins its own cells by union-find. The pieces that touch across a seam are then joined in the same way, by
 * all ranks alike, from a list of the touching pairs. */
#include "grid/regions.h"

#include <stdlib.h>

enum { SUMS_AT_ONCE = 1024 };

typedef struct {
    int64_t a, b;
} pair;

cg_cell cg_cell_of_offset(const cg_grid *grid, int64_t at) {
    return cg_cell_at(grid, grid->first + at / grid->plane, at % grid->plane / grid->pitch, at % grid->pitch);
}

static int64_t root_of(int64_t *parent, int64_t x) {
    while (parent[x] != x)
        x = parent[x] = parent[parent[x]];
    return x;
}

/* The lower root wins, so a parent never comes after its child. */
static void join(int64_t *parent, int64_t a, int64_t b) {
    a = root_of(parent, a);
    b = root_of(parent, b);
    parent[cg_max(a, b)] = cg_min(a, b);
}

/* Replaces parents, and -1 for nothing, with numbers from 0, and gives how many sets there are. */
static int64_t number_sets(int64_t *parent, int64_t size) {
    int64_t count = 0;
    for (int64_t x = 0; x < size; x++)
        if (parent[x] >= 0)
            parent[x] = parent[x] == x ? count++ : parent[parent[x]];
    return count;
}

static int64_t label_cells(const cg_operator *op, const uint8_t *state, int64_t *label) {
    const cg_grid *grid = &op->grid;
    const int64_t size = grid->rows * grid->plane;
    for (int64_t at = 0; at < size; at++)
        label[at] = state[at] == CG_FREE && at % grid->pitch < grid->n[2] ? at : -1;
    for (int64_t at = 0; at < size; at++) {
        if (label[at] < 0)
            continue;
        const cg_cell cell = cg_cell_of_offset(grid, at);
        for (int axis = 0; axis < 3; axis++) {
            const int64_t next = at + cg_step_to(op, &cell, axis, 1);
            if (next < size && label[next] >= 0)
                join(label, at, next);
        }
    }
    return number_sets(label, size);
}

static void sort_cells(cg_regions *r, const int64_t *label, int64_t size) {
    for (int64_t at = 0; at < size; at++)
        if (label[at] >= 0)
            r->first[label[at] + 2]++;
    for (int64_t i = 0; i < r->count; i++)
        r->first[i + 2] += r->first[i + 1];
    for (int64_t at = 0; at < size; at++)
        if (label[at] >= 0)
            r->cells[r->first[label[at] + 1]++] = at;
}

static int compare_ids(const void *x, const void *y) {
    const int64_t a = *(const int64_t *)x, b = *(const int64_t *)y;
    return (a > b) - (a < b);
}

static int compare_pairs(const void *x, const void *y) {
    const int first = compare_ids(x, y);
    return first ? first : compare_ids(&((const pair *)x)->b, &((const pair *)y)->b);
}

static int64_t sort_distinct(void *items, int64_t count, size_t size, int (*compare)(const void *, const void *)) {
    char *bytes = items;
    size_t kept = 0;
    qsort(items, (size_t)count, size, compare);
    for (size_t i = 0; i < (size_t)count; i++)
        if (kept == 0 || compare(bytes + (kept - 1) * size, bytes + i * size) != 0)
            memmove(bytes + kept++ * size, bytes + i * size, size);
    return (int64_t)kept;
}

/* A piece's name over all ranks. */
static int64_t id_of(const cg_team *team, int64_t piece) {
    return piece < 0 ? -1 : piece * team->size + team->rank;
}

/* The pieces of this slab's last row that touch pieces of the next slab. `label` has a halo, and is used up. */
static int64_t touching_pairs(const cg_domain *domain, int64_t *label, pair *pairs) {
    const cg_grid *grid = &domain->op.grid;
    const int64_t size = grid->rows * grid->plane;
    int64_t count = 0;
    for (int64_t at = 0; at < size + grid->plane; at++)
        label[at] = at < size ? id_of(domain->job->team, label[at]) : -1;
    cg_fill_halos_on_host(domain, label, sizeof *label);
    for (int64_t at = size - grid->plane; size > 0 && at < size; at++)
        if (label[at] >= 0 && label[at + grid->plane] >= 0)
            pairs[count++] = (pair){label[at], label[at + grid->plane]};
    return sort_distinct(pairs, count, sizeof *pairs, compare_pairs);
}

static int64_t place_of(const int64_t *ids, int64_t count, int64_t id) {
    const int64_t *found = bsearch(&id, ids, (size_t)count, sizeof id, compare_ids);
    return found ? found - ids : -1;
}

static void join_across_seams(cg_regions *r, int64_t *label) {
    cg_job *job = r->domain->job;
    cg_team *team = job->team;
    pair *mine = cg_job_host(job, r->domain->op.grid.plane * (int64_t)sizeof *mine);
    int64_t *starts = cg_job_host(job, (team->size + 1) * (int64_t)sizeof *starts);
    if (!cg_agree(team))
        return;
    const int64_t own = touching_pairs(r->domain, label, mine);
    cg_gather_all(team, &own, starts + 1, sizeof own);
    for (int rank = 0; rank < team->size; rank++)
        starts[rank + 1] += starts[rank];
    const int64_t total = starts[team->size];
    pair *pairs = cg_job_host(job, total * (int64_t)sizeof *pairs);
    int64_t *ids = cg_job_host(job, total * (int64_t)sizeof *pairs),
            *parent = cg_job_host(job, total * (int64_t)sizeof *pairs);
    if (!cg_agree(team))
        return;
    memcpy(pairs + starts[team->rank], mine, (size_t)own * sizeof *pairs);
    cg_share_parts(team, starts, pairs, sizeof *pairs);
    memcpy(ids, pairs, (size_t)total * sizeof *pairs);
    const int64_t id_count = sort_distinct(ids, 2 * total, sizeof *ids, compare_ids);
    for (int64_t i = 0; i < id_count; i++)
        parent[i] = i;
    for (int64_t i = 0; i < total; i++)
        join(parent, place_of(ids, id_count, pairs[i].a), place_of(ids, id_count, pairs[i].b));
    r->shared_count = number_sets(parent, id_count);
    for (int64_t piece = 0; piece < r->count; piece++) {
        const int64_t place = place_of(ids, id_count, id_of(team, piece));
        r->shared[piece] = place < 0 ? -1 : parent[place];
    }
}

cg_regions *cg_find_regions(const cg_domain *domain, const uint8_t *state) {
    cg_job *job = domain->job;
    const cg_grid *grid = &domain->op.grid;
    const int64_t size = grid->rows * grid->plane, word = sizeof(int64_t);
    cg_regions *r = cg_job_host(job, sizeof *r);
    int64_t *cells = cg_job_host(job, size * word), *room = cg_job_host(job, (size + 2 * grid->plane) * word);
    if (!cg_agree(job->team))
        return NULL;
    int64_t *label = room + grid->plane;
    *r = (cg_regions){domain, label_cells(&domain->op, state, label), .cells = cells};
    r->first = cg_job_host(job, (r->count + 2) * word);
    r->shared = cg_job_host(job, r->count * word);
    if (cg_ok(job->error))
        sort_cells(r, label, size);
    join_across_seams(r, label);
    return cg_agree(job->team) ? r : NULL;
}

static void add_piece(const cg_regions *r, int64_t piece, double (*value)(const void *, int64_t), const void *user,
                      cg_exact *sum) {
    for (int64_t c = r->first[piece]; c < r->first[piece + 1]; c++) {
        const double x = value(user, r->cells[c]);
        if (x != 0)
            cg_exact_add(sum, x);
        if (c % CG_MIB == 0)
            cg_exact_carry(sum);
    }
    cg_exact_carry(sum);
}

void cg_region_sums(const cg_regions *r, double (*value)(const void *user, int64_t at), const void *user,
                    double *sums) {
    cg_team *team = r->domain->job->team;
    for (int64_t piece = 0; piece < r->count; piece++)
        if (r->shared[piece] < 0) {
            cg_exact sum = {{0}};
            add_piece(r, piece, value, user, &sum);
            sums[piece] = cg_exact_round(&sum, 0);
        }
    cg_exact *batch = cg_calloc(team->error, cg_min(r->shared_count, SUMS_AT_ONCE), sizeof *batch);
    for (int64_t first = 0; first < r->shared_count && cg_agree(team); first += SUMS_AT_ONCE) {
        const int64_t count = cg_min(SUMS_AT_ONCE, r->shared_count - first);
        memset(batch, 0, (size_t)count * sizeof *batch);
        for (int64_t piece = 0; piece < r->count; piece++)
            if (r->shared[piece] >= first && r->shared[piece] < first + count)
                add_piece(r, piece, value, user, &batch[r->shared[piece] - first]);
        cg_combine_integers(team, CG_SUM, (int64_t *)batch, (int)count * CG_EXACT_WORDS);
        for (int64_t piece = 0; piece < r->count; piece++)
            if (r->shared[piece] >= first && r->shared[piece] < first + count)
                sums[piece] = cg_exact_round(&batch[r->shared[piece] - first], 0);
    }
    free(batch);
}

int64_t cg_count_zero_regions(const cg_regions *r, const double *sums) {
    cg_job *job = r->domain->job;
    int64_t *is_zero = cg_job_host(job, r->shared_count * (int64_t)sizeof *is_zero), count = 0;
    if (!cg_agree(job->team))
        return 0;
    for (int64_t piece = 0; piece < r->count; piece++)
        *(r->shared[piece] < 0 ? &count : &is_zero[r->shared[piece]]) += sums[piece] == 0;
    cg_combine_integers(job->team, CG_MOST, is_zero, (int)r->shared_count);
    count = cg_combined(job->team, CG_SUM, count);
    for (int64_t i = 0; i < r->shared_count; i++)
        count += is_zero[i] > 0;
    return count;
}
