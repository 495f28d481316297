/* One grid of a solver, as this rank has it: its fields, their halos, sweeps over them and sums of them. */
#ifndef CG_LEVEL_H
#define CG_LEVEL_H

#include "mpi/halo.h"
#include "runtime/copy_box.h"
#include "runtime/job.h"

typedef struct {
    cg_job *job;
    cg_operator op;
    cgdist_dtype type;
    cg_partition partition;
    bool everywhere; /* every rank has the whole grid */
    int depth;       /* the most levels in one pass */
    cg_halo_part parts[CG_MOST_HALO_PARTS];
    int part_count, parts_depth;
    cg_mirror staging; /* the halo before the slab, its first rows, its last rows, and the halo after it */
    cg_mirror total;
} cg_level;

/* Lays out a rank's slab of a grid whose `dims` and `n` are set. */
void cg_grid_layout(cg_grid *grid, cgdist_dtype type, int64_t first, int64_t rows, int halo);
int64_t cg_field_bytes(const cg_grid *grid, int64_t element_size);

/* Boxes with the grid's three axes: the whole grid, this rank's slab, and the layout of a field. */
cg_box cg_grid_whole(const cg_grid *grid);
cg_box cg_grid_slab(const cg_grid *grid);
cg_box cg_grid_frame(const cg_grid *grid);

/* Device memory for many fields is taken at once, since each allocation is slow. With no memory behind it, an arena
 * only counts. */
typedef struct {
    char *memory;
    int64_t used;
} cg_arena;

void *cg_take(cg_arena *arena, int64_t bytes);
void *cg_take_field(cg_arena *arena, const cg_grid *grid, int64_t element_size);

/* The memory that a level's exchanges need, which serves coarser levels too; and the call that takes it. */
int64_t cg_staging_bytes(const cg_level *level, cg_space space);
void cg_level_ready(cg_level *level);

/* Collective. Fills the halos of a field that the main stream has been given to write. */
void cg_exchange(cg_level *level, void *field, int64_t element_size, int depth);

/* The same for a field in host memory, with one row of halo. */
void cg_exchange_on_host(cg_level *level, void *field, int64_t element_size);

typedef struct {
    void *u, *spare; /* they change places with each pass */
    const void *source;
    double constant, omega;
    bool correction;
    bool from_zero;               /* the next pass takes u as zeros */
    int colour;                   /* of the next half-sweep, or CG_EVERY_CELL */
    int last_levels, last_colour; /* of the pass that led from `spare` to `u` */
} cg_sweeper;

/* Collective. That many sweeps or half-sweeps; u's halos are valid before and after. */
void cg_sweep(cg_level *level, cg_sweeper *sweeper, int64_t levels);

/* Fills in the operator, and the slab as the range unless one is set, and runs a task on the main stream. */
void cg_run_on_level(cg_level *level, cg_cells_args args);

/* Collective. The same for a task with a total, which it gives; NaN if that is not finite, or after a failure. */
double cg_sum_on_level(cg_level *level, cg_cells_args args);

/* Collective. The square root of a total of squares, which is scaled as needed to stay in range. */
double cg_norm_on_level(cg_level *level, cg_cells_args args);

#endif
