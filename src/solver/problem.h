/* A Poisson problem on its way through a solver. All calls are collective unless noted. */
#ifndef CG_PROBLEM_H
#define CG_PROBLEM_H

#include "array/memory.h"
#include "solver/level.h"
#include "stream/plan.h"

/* Where an iteration stands, apart from its fields: all that a checkpoint must hold. */
typedef struct {
    int64_t iteration;
    double reference; /* the norm that residuals are measured against */
    /* Sweeps: the residual at the last look for progress, and when that was. */
    double window_norm;
    int64_t window_at;
    /* Conjugate gradients: r . z, or 0 at a restart; the unit of r and p; and the true residual at the restart. */
    double rho, unit, restart_norm;
} cg_progress;

typedef enum {
    CG_RUNNING,
    CG_BY_ITERS,
    CG_BY_RTOL,
    CG_BY_MAX_ITER,
    CG_BY_PRECISION,
    CG_BY_STALL,
    CG_BY_SIGNAL
} cg_ending;

typedef struct {
    cg_job *job;
    cg_result *result;
    cgdist_method method;
    cgdist_solver_options options; /* with the defaults filled in */
    const cgdist_array *first_guess;
    int axis[3]; /* the stored axis of each of the grid's, or -1 */
    double spacing[3];
    cgdist_bc face[3][2];
    bool has_source;
    cg_level level;
    cg_sweeper sweeper; /* its u is the solution, and its source h^2 f */
    double *r, *p, *z;  /* conjugate gradients */
    struct cg_multigrid *multigrid;
    int64_t transfer_bytes; /* host memory for moving fields in and out */
    double mean_fixed;
    bool anchored; /* some region is */
    bool has_voids;
    uint64_t fingerprint;
    struct cg_regions *regions;
    cg_progress progress;
    double last_saved; /* by the clock */
    cg_ending ending;
    double norm; /* of the last true residual */
} cg_problem;

/* setup.c: checks the options and describes the operator; then plans the memory and takes it. */
bool cg_problem_describe(cg_problem *p);
bool cg_problem_allocate(cg_problem *p);

/* Not collective. A box of the grid with the axes of the stored array, and a cell's stored index as text. */
cg_box cg_stored_box(const cg_problem *p, const cg_box *box);
cg_text cg_cell_text(const cg_problem *p, const int64_t index[3]);

/* Not collective. A field as an array of the stored shape. */
cg_memory_array cg_field_array(const cg_problem *p, const void *field, int64_t element_size);

/* The slab in tiles of which an element may take `bytes` of the transfer memory. */
cg_plan cg_problem_tiles(const cg_problem *p, int64_t bytes);

/* load.c: reads, checks and uploads the inputs; and fails, naming the cell, if u is not finite. */
bool cg_problem_load(cg_problem *p);
void cg_report_non_finite(cg_problem *p);

/* Not collective. Order does not matter to a sum of these. */
static inline uint64_t cg_cell_hash(uint64_t salt, int64_t index, double value) {
    return cg_mix((uint64_t)cg_bits_of(value) ^ cg_random_bits(salt, (uint64_t)index));
}
uint64_t cg_combine_hash(cg_team *team, uint64_t hash);

/* anchor.c: applies the anchoring rule; and gives the result a mean of zero, and its type, where that is due. */
bool cg_problem_anchor(cg_problem *p);
bool cg_problem_needs_finish(const cg_problem *p);
void cg_problem_finish(cg_problem *p);

/* solve.c: the true residual's norm, kept in p->norm too; and the same relative to the reference. */
double cg_true_norm(cg_problem *p);
double cg_relative(const cg_problem *p, double norm);

/* Between iterations: agrees, reports progress and checkpoints. Gives whether to go on. */
bool cg_problem_step(cg_problem *p, double norm);

/* The iterations, which set p->ending. */
void cg_run_sweeps(cg_problem *p);
void cg_run_conjugate_gradients(cg_problem *p);
double cg_optimal_omega(const cg_problem *p); /* not collective */

/* checkpoint.c. Loading gives whether there was a checkpoint to resume from. */
bool cg_checkpoint_allowed(cg_problem *p);
bool cg_checkpoint_load(cg_problem *p);
void cg_checkpoint_save(cg_problem *p);
void cg_checkpoint_remove(cg_problem *p);

/* check.c: the sample of the last pass comes before cg_problem_finish, and the rest after it. */
void cg_check_last_pass(cg_problem *p);
void cg_check_solution(cg_problem *p);

#endif
