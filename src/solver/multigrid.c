#include "solver/multigrid.h"

enum { MOST_LEVELS = 96 };
#define GATHERED_CELLS (64 * CG_KIB) /* a level this small costs less to repeat on every rank than to exchange */

typedef struct {
    cg_level *level;
    cg_level own;
    int shift[3];        /* from the level above */
    cg_partition makers; /* which rank restricts which rows */
    double *x, *spare, *b;
} grade;

struct cg_multigrid {
    cg_job *job;
    int count;
    grade grades[MOST_LEVELS];
    char *shared; /* for gathering the first level that every rank has */
    int64_t shared_bytes;
};

/* A grid's lengths and the squares of its spacings, as it is coarsened. */
typedef struct {
    int64_t n[3];
    double squared[3];
} extent;

static extent extent_of(const cg_operator *op) {
    return (extent){{op->grid.n[0], op->grid.n[1], op->grid.n[2]},
                    {1 / op->weight[0], 1 / op->weight[1], 1 / op->weight[2]}};
}

/* Gives false for a single cell. Sweeps smooth only along the axes with the strongest links, so only those are halved.
 */
static bool coarsen(extent *e, int shift[3]) {
    double least = INFINITY;
    for (int a = 0; a < 3; a++)
        least = e->n[a] > 1 ? fmin(least, e->squared[a]) : least;
    for (int a = 0; a < 3; a++) {
        shift[a] = e->n[a] > 1 && e->squared[a] <= 2 * least;
        e->n[a] = (e->n[a] + shift[a]) >> shift[a];
        e->squared[a] *= shift[a] ? 4 : 1;
    }
    return isfinite(least);
}

/* The first level that every rank has whole, and the rows of the finest that one of its rows stands for. */
static int first_gathered(const cg_operator *op, int ranks, int64_t *grain) {
    extent e = extent_of(op);
    int level = 0, shift[3];
    *grain = 1;
    while (coarsen(&e, shift)) {
        level++;
        *grain <<= shift[0];
        if (ranks == 1 || e.n[0] * e.n[1] * e.n[2] <= GATHERED_CELLS || (shift[0] && e.n[0] < 16 * (int64_t)ranks))
            break;
    }
    return level;
}

int64_t cg_multigrid_grain(const cg_operator *op, int ranks) {
    int64_t grain;
    first_gathered(op, ranks, &grain);
    return grain;
}

cg_multigrid *cg_multigrid_new(cg_job *job) {
    cg_multigrid *mg = cg_job_host(job, sizeof *mg);
    if (mg)
        mg->job = job;
    return mg;
}

int64_t cg_multigrid_lay_out(cg_multigrid *mg, cg_level *finest, int rank, cg_arena *arena) {
    extent e = extent_of(&finest->op);
    cg_partition partition = finest->partition;
    int64_t grain;
    const int gathered = first_gathered(&finest->op, partition.ranks, &grain);
    mg->grades[0].level = finest;
    mg->shared_bytes = 0;
    for (mg->count = 1; mg->count < MOST_LEVELS && coarsen(&e, mg->grades[mg->count].shift); mg->count++) {
        grade *g = &mg->grades[mg->count];
        const bool everywhere = mg->count >= gathered;
        partition = mg->count > gathered ? (cg_partition){e.n[0], 1, 1}
                                         : (cg_partition){e.n[0], partition.grain >> g->shift[0], partition.ranks};
        g->makers = partition;
        g->level = &g->own;
        g->own = (cg_level){mg->job,    {.grid = {finest->op.grid.dims, {e.n[0], e.n[1], e.n[2]}}, .form = CG_STORED},
                            CGDIST_F64, partition,
                            everywhere, .depth = 1};
        cg_operator *op = &g->own.op;
        cg_grid_layout(&op->grid, CGDIST_F64, everywhere ? 0 : cg_first_row(&partition, rank),
                       everywhere ? e.n[0] : cg_row_count(&partition, rank), !everywhere);
        for (int a = 0; a < 3; a++) {
            op->periodic[a] = finest->op.periodic[a];
            if (a != 1 || op->grid.dims == 3) {
                op->link[a] = cg_take_field(arena, &op->grid, sizeof(double));
                op->anchor[a] = cg_take_field(arena, &op->grid, sizeof(double));
            }
        }
        op->ground = cg_take_field(arena, &op->grid, sizeof(double));
        g->x = cg_take_field(arena, &op->grid, sizeof(double));
        g->spare = cg_take_field(arena, &op->grid, sizeof(double));
        g->b = cg_take_field(arena, &op->grid, sizeof(double));
        if (mg->count == gathered && partition.ranks > 1 && mg->job->context->gpu)
            mg->shared_bytes = cg_field_bytes(&op->grid, sizeof(double));
    }
    return mg->shared_bytes;
}

void cg_multigrid_ready(cg_multigrid *mg) {
    for (int l = 1; l < mg->count; l++)
        mg->grades[l].own.staging = mg->grades[0].level->staging;
    mg->shared = mg->shared_bytes ? cg_job_pinned(mg->job, mg->shared_bytes) : NULL;
}

/* Completes a field of which each rank has made its own rows. */
static void share(const cg_multigrid *mg, const grade *g, double *field) {
    cg_job *job = mg->job;
    if (!g->level->everywhere || g->makers.ranks == 1)
        return;
    const int64_t row_bytes = g->level->op.grid.plane * (int64_t)sizeof *field,
                  first = cg_first_row(&g->makers, job->team->rank) * row_bytes;
    char *host = mg->shared ? mg->shared : (char *)field;
    cg_copy(job->device, CG_MAIN, host + first, (char *)field + first,
            cg_row_count(&g->makers, job->team->rank) * row_bytes);
    cg_sync_stream(job->device, CG_MAIN);
    const double start = cg_now();
    cg_share_rows(job->team, &g->makers, host, row_bytes);
    job->team->exchange_seconds += cg_now() - start;
    cg_copy(job->device, CG_MAIN, field, host, g->makers.rows * row_bytes);
}

/* A task between a level and the one below, over the coarse cells that this rank makes. */
static cg_cells_args coarse_task(const cg_multigrid *mg, const grade *below, cg_task task) {
    const cg_grid *grid = &below->level->op.grid;
    const int rank = below->makers.ranks == 1 ? 0 : mg->job->team->rank;
    return (cg_cells_args){task,
                           .coarse = below->level->op,
                           .shift = {below->shift[0], below->shift[1], below->shift[2]},
                           .begin = {cg_first_row(&below->makers, rank)},
                           .end = {cg_first_row(&below->makers, rank + 1), grid->n[1], grid->n[2]},
                           .correction = true};
}

void cg_multigrid_build(cg_multigrid *mg) {
    for (grade *g = mg->grades + 1; g < mg->grades + mg->count; g++) {
        const cg_operator *op = &g->level->op;
        cg_run_on_level(g[-1].level, coarse_task(mg, g, CG_COARSEN));
        for (int a = 0; a < 3; a++)
            if (op->link[a]) {
                share(mg, g, op->link[a]);
                share(mg, g, op->anchor[a]);
            }
        share(mg, g, op->ground);
        cg_exchange(g->level, op->link[0], sizeof(double), 1);
    }
}

static void cycle(cg_multigrid *mg, grade *g) {
    cg_sweeper s = {g->x, g->spare, g->b, .omega = CG_SMOOTHING_OMEGA, .correction = true, .from_zero = true};
    cg_sweep(g->level, &s, CG_SMOOTHING);
    if (g + 1 < mg->grades + mg->count) {
        cg_cells_args task = coarse_task(mg, g + 1, CG_RESTRICT);
        task.u = s.u;
        task.source = g->b;
        task.out = g[1].b;
        cg_run_on_level(g->level, task);
        share(mg, g + 1, g[1].b);
        cycle(mg, g + 1);
        task.task = CG_PROLONG;
        task.end[2] = 0;
        task.p = g[1].x;
        task.out = s.u;
        cg_run_on_level(g->level, task);
        cg_exchange(g->level, s.u, sizeof(double), g->level->depth);
        s.colour = 1; /* the colours in reverse order make the cycle symmetric */
        cg_sweep(g->level, &s, CG_SMOOTHING);
    }
    g->x = s.u;
    g->spare = s.spare;
}

void cg_multigrid_cycle(cg_multigrid *mg, double *r, double **z, void **spare) {
    grade *finest = mg->grades;
    finest->b = r;
    finest->x = *z;
    finest->spare = *spare;
    if (finest->level->depth > 1)
        cg_exchange(finest->level, r, sizeof(double), finest->level->depth);
    cycle(mg, finest);
    *z = finest->x;
    *spare = finest->spare;
}
