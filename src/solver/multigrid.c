#include "solver/multigrid.h"
#include "solver/sweeper.h"

enum { SMOOTHING = 4 };              /* half-sweeps before a coarse correction, and again after it */
#define SMOOTHING_OMEGA 1.15         /* a little over-relaxation smooths better */
#define GATHERED_CELLS (64 * CG_KIB) /* a level this small costs less to repeat on every rank than to exchange */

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

int cg_multigrid_depth(const cg_domain *finest) {
    return cg_sweep_depth(finest, &(cg_sweeper){.source = {finest, -0.0}, .omega = SMOOTHING_OMEGA}, SMOOTHING);
}

/* The gathered level is small, so even a CUDA-aware MPI gets it through the host. */
static const cg_transport *gather_transport(const cg_multigrid *mg) {
    return mg->finest->job->context->gpu ? &cg_staged_transport : &cg_host_transport;
}

static int64_t gather_bytes(const cg_multigrid *mg) {
    return mg->finest->partition.ranks == 1 ? 0
                                            : cg_field_bytes(&mg->levels[mg->gathered].domain.op.grid, sizeof(double));
}

int64_t cg_multigrid_lay_out(cg_multigrid *mg, const cg_domain *finest, int rank, cg_arena *arena) {
    extent e = extent_of(&finest->op);
    cg_partition partition = finest->partition;
    int64_t grain;
    mg->finest = finest;
    mg->gathered = first_gathered(&finest->op, partition.ranks, &grain);
    for (mg->count = 1; mg->count < CG_MOST_LEVELS && coarsen(&e, mg->levels[mg->count].shift); mg->count++) {
        cg_level *level = &mg->levels[mg->count];
        const bool everywhere = mg->count >= mg->gathered;
        partition = mg->count > mg->gathered
                        ? (cg_partition){e.n[0], 1, 1}
                        : (cg_partition){e.n[0], partition.grain >> level->shift[0], partition.ranks};
        level->restrictors = partition;
        level->domain = (cg_domain){finest->job,
                                    {.grid = {finest->op.grid.dims, {e.n[0], e.n[1], e.n[2]}}, .form = CG_STORED},
                                    CGDIST_F64,
                                    partition,
                                    .depth = 1};
        cg_operator *op = &level->domain.op;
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
        level->x = cg_take_field(arena, &op->grid, sizeof(double));
        level->spare = cg_take_field(arena, &op->grid, sizeof(double));
        level->b = cg_take_field(arena, &op->grid, sizeof(double));
    }
    return cg_staging_cost(gather_transport(mg), CG_PINNED, gather_bytes(mg));
}

static cg_box restricted_rows(const void *user, int rank) {
    return (cg_box){1, {cg_first_row(user, rank)}, {cg_row_count(user, rank)}};
}

static cg_box all_rows(const void *user, int rank, int which) {
    (void)rank, (void)which;
    return cg_box_of(1, &((const cg_partition *)user)->rows);
}

static void connect(cg_multigrid *mg) {
    cg_job *job = mg->finest->job;
    const cg_partition *rows = &mg->levels[mg->gathered].restrictors;
    const cg_box whole = all_rows(rows, 0, 0);
    mg->levels[0].domain = *mg->finest;
    for (int l = 1; l < mg->count; l++)
        cg_domain_connect(&mg->levels[l].domain, mg->finest->staging);
    mg->gather = cg_exchange_new(job, &(cg_distribution){whole, .ranks = rows->ranks, .rank = job->team->rank,
                                                         .wants = 1, .held = restricted_rows, .wanted = all_rows,
                                                         .user = rows, .frame = whole});
    mg->staging = cg_staging_new(job, gather_transport(mg), gather_bytes(mg), false);
}

/* Completes a field of which each rank has made its own rows. */
static void share(const cg_multigrid *mg, const cg_level *level, double *field) {
    if (level == &mg->levels[mg->gathered])
        cg_exchange_run(&mg->gather, &mg->staging, field, level->domain.op.grid.plane * (int64_t)sizeof *field);
}

/* The cells of a level that this rank makes, with the operator of the level above. */
static cg_cells coarse_cells(const cg_level *level) {
    const int rank = level->restrictors.ranks == 1 ? 0 : level->domain.job->team->rank;
    cg_cells cells = cg_slab_cells(&level->domain);
    cells.other = cells.op.grid;
    cells.op = level[-1].domain.op;
    cells.begin[0] = cg_first_row(&level->restrictors, rank);
    cells.end[0] = cg_first_row(&level->restrictors, rank + 1);
    return cells;
}

void cg_multigrid_build(cg_multigrid *mg) {
    cg_job *job = mg->finest->job;
    connect(mg);
    if (!cg_agree(job->team))
        return;
    for (cg_level *level = mg->levels + 1; level < mg->levels + mg->count; level++) {
        const cg_operator *op = &level->domain.op;
        cg_coarsen_args args = {coarse_cells(level), .ground = op->ground};
        memcpy(args.shift, level->shift, sizeof args.shift);
        memcpy(args.link, op->link, sizeof args.link);
        memcpy(args.anchor, op->anchor, sizeof args.anchor);
        cg_run_coarsen(job->device, CG_MAIN, &args);
        for (int a = 0; a < 3; a++)
            if (op->link[a]) {
                share(mg, level, op->link[a]);
                share(mg, level, op->anchor[a]);
            }
        share(mg, level, op->ground);
        cg_fill_halos(&level->domain, op->link[0], sizeof(double), 1);
    }
}

static void cycle(cg_multigrid *mg, cg_level *level) {
    const cg_domain *domain = &level->domain;
    cg_level *below = level + 1;
    cg_sweeper s = {level->x, level->spare, {level->b}, SMOOTHING_OMEGA, .correction = true, .from_zero = true};
    cg_sweep(domain, &s, SMOOTHING);
    if (below < mg->levels + mg->count) {
        const int *shift = below->shift;
        cg_run_restrict(
            domain->job->device, CG_MAIN,
            &(cg_restrict_args){
                coarse_cells(below), {shift[0], shift[1], shift[2]}, .x = s.u, .b = level->b, .coarse_b = below->b});
        share(mg, below, below->b);
        cycle(mg, below);
        cg_run_prolong(domain->job->device, CG_MAIN,
                       &(cg_prolong_args){cg_slab_cells(domain),
                                          below->domain.op.grid,
                                          {shift[0], shift[1], shift[2]},
                                          .coarse_x = below->x,
                                          .x = s.u});
        cg_fill_halos(domain, s.u, sizeof(double), domain->depth);
        s.colour = 1; /* the colours in reverse order make the cycle symmetric */
        cg_sweep(domain, &s, SMOOTHING);
    }
    level->x = s.u;
    level->spare = s.spare;
}

void cg_multigrid_cycle(cg_multigrid *mg, double *r, void **z, void **spare) {
    cg_level *finest = mg->levels;
    finest->b = r;
    finest->x = *z;
    finest->spare = *spare;
    if (finest->domain.depth > 1)
        cg_fill_halos(&finest->domain, r, sizeof(double), finest->domain.depth);
    cycle(mg, finest);
    *z = finest->x;
    *spare = finest->spare;
}
