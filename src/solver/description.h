/* What a caller asked a solver for, checked and with the defaults filled in. It borrows the input arrays and the
 * boundary conditions, must stay in its place, and does not change once a solver has it. Nothing here is collective:
 * all ranks come to the same verdict by themselves. */
#ifndef CG_DESCRIPTION_H
#define CG_DESCRIPTION_H

#include "kernels/args/grid.h"
#include "stream/inputs.h"

enum { CG_MOST_AXIS_COEFS = 16 };

typedef struct {
    cg_job *job;
    cgdist_method method;            /* never CGDIST_AUTO_METHOD */
    cgdist_solver_options options;   /* `coef` is NULL unless it is an array that some axis takes */
    const cgdist_array *first_guess; /* it has the problem's shape, even if it was given as a number */
    cg_number_array uniform_guess;
    const cgdist_array *frame;                       /* has the problem's dimensions */
    cgdist_axis_coef axis_coefs[CG_MOST_AXIS_COEFS]; /* behind options.coef_along */
    double uniform_k; /* --coef as a number, or 1. The equations are divided by it, so the operator has no k */
    /* An axis has --coef's k, or its own: an array, or else a number. `k_along` is 1 beside an array. */
    bool takes_coef[3];
    const cgdist_array *along[3];
    double k_along[3];
    const cgdist_array *absorb;   /* unless it is a number */
    cgdist_heat_options heat;     /* a steady problem has no steps */
    const cgdist_array *capacity; /* unless it is a number */
    double capacity_scale;        /* source_scale over the length of a step's solve */
    bool flows_must_converge;
    int axis[3]; /* the stored axis of each of the grid's, or -1 */
    double spacing[3];
    cgdist_bc face[3][2];
    cg_operator op;                 /* with no slab and no fields yet */
    cgdist_dtype type, result_type; /* of the iteration, and of what it hands over */
    bool no_notes;                  /* on regions and means, which the caller reports in its own way */
    bool has_source;
    const cgdist_array *source; /* unless it is a number */
    double source_scale;        /* h^2 / uniform_k */
    double constant;            /* the scaled f for a number, and else -0.0 */
} cg_description;

static inline bool cg_is_sweeps(cgdist_method method) {
    return method == CGDIST_JACOBI || method == CGDIST_GAUSS_SEIDEL;
}

static inline bool cg_is_heat(const cg_description *description) {
    return description->heat.steps > 0;
}

/* Adds the inputs that it lacks to the job, and notes the grid in its report. `given` is the caller's struct, of any
 * release, or NULL. Afterwards a driver may set op.jump for periodic axes. */
bool cg_describe(cg_description *description, cg_job *job, cgdist_method method, const cgdist_array *first_guess,
                 const cgdist_solver_options *given);

bool cg_describe_heat(cg_description *description, cg_job *job, const cgdist_array *start,
                      const cgdist_heat_options *heat, const cgdist_solver_options *given);

/* What takes a flow of the scaled equations to the user's units. */
double cg_flow_unit(const cg_description *description);

/* A box of the grid with the axes of the stored array, and a cell's stored index as text. */
cg_box cg_stored_box(const cg_description *description, const cg_box *box);
cg_text cg_cell_text(const cg_description *description, const int64_t index[3]);

#endif
