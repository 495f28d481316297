/* A described problem on the device: its operator, its fields, and what was learnt in loading them. The solver owns
 * it; load.h and anchor.h fill it in, and a method iterates on it. Calls are collective unless noted.
 *
 * Between calls, the halos of u, of the source and of the operator's fields are valid. Whoever changes one of those
 * between solves must fill its halos. */
#ifndef CG_SYSTEM_H
#define CG_SYSTEM_H

#include "array/memory.h"
#include "grid/regions.h"
#include "solver/description.h"
#include "solver/fixed_flux.h"
#include "stream/plan.h"

/* A pass of sweeps or half-sweeps over a field. */
typedef struct {
    int sweeps;
    int colour; /* of the first, or CG_EVERY_CELL */
} cg_pass;

/* Of the values of the fixed cells, the walls, and the faces that hold free cells. */
typedef struct {
    double least, most;
    int lowest_bit; /* all are multiples of 2 to this power */
} cg_fixed_values;

/* In the user's units. */
typedef struct {
    double through[3][2], fixed; /* out through each face, by the grid's axes, and into the fixed cells */
    double error, gross;         /* a bound for each of those, and what that is measured against */
} cg_flows;

typedef struct {
    cg_job *job;
    const cg_description *description;
    cg_domain domain;
    cg_staging staging;
    void *u, *spare;      /* the solution, and a field for anyone's use; a method may swap either for one of its own */
    cg_pass last_pass;    /* that led from `spare` to u, if it has sweeps */
    void *earlier, *past; /* only in heat: u before this step, and the operator's field of that name */
    cg_rhs source;
    double origin;          /* see origin.h */
    int64_t transfer_bytes; /* host memory for moving fields in and out */
    /* Found by loading and anchoring. */
    uint64_t fingerprint; /* of the inputs' values, if there is a checkpoint */
    double mean_fixed;
    cg_fixed_values fixed_values;
    bool anchored; /* some region is */
    bool has_voids;
    cg_electrodes electrodes;
    int64_t idle_cells; /* in the whole grid: those that the rules for regions took out of the iteration */
} cg_system;

/* Not collective. Cuts the grid, and takes one rank's fields from the arena. domain.depth must be set. */
void cg_system_lay_out(cg_system *sys, cg_partition partition, int rank, bool with_halo, cg_arena *arena);

/* Not collective. The staging that its halos need. */
int64_t cg_system_halo_bytes(const cg_system *sys);

/* Not collective. Queues r = scale * the residual of u, for a system in f64. */
void cg_residual(const cg_system *sys, double scale, double *r);

/* The norm of u's residual, each cell's divided by its diagonal; NaN if that is not finite, or after a failure. */
double cg_residual_norm(const cg_system *sys);

/* What that is measured against: its value for the field whose free cells all hold the mean fixed value or, if that is
 * zero, for u. */
double cg_reference_norm(const cg_system *sys);

/* One pass over u. */
cg_flows cg_measure_flows(const cg_system *sys);

/* Not collective. A field as an array of the stored shape. */
cg_memory_array cg_field_array(const cg_system *sys, const void *field, int64_t element_size);

/* The slab in tiles of which an element may take `bytes` of the transfer memory. */
cg_plan cg_system_tiles(const cg_system *sys, int64_t bytes);

#endif
