#include "solver/transform/choice.h"
#include "kernels/shared/stencil.h"
#include "solver/transform/axes.h"

/* The first face, as 2 * axis + side, that no sines and cosines fit; or -1. */
static int face_without_modes(const cg_operator *op) {
    for (int f = 2; f < 6; f++) {
        const cg_face *face = &op->face[f / 2][f % 2];
        if (cg_has_axis(&op->grid, f / 2) && face->kind == CGDIST_BC_ROBIN && face->transfer > 0)
            return f;
    }
    return -1;
}

/* The first three are in the floating-point operations of a matrix product on a CPU, where the transform has the
 * smaller lead. The others are for a GPU, which takes the rows of a chain one after another. */
enum { MULTIGRID_CELL = 36000, MATRIX_ENTRY = 400, MULTIGRID_SET_UP = 1000000, FREE_ROWS = 100000, CELLS_A_ROW = 150 };

/* Whether the transform is faster than multigrid on a GPU, and at least about as fast on a CPU. */
static bool pays(const cg_operator *op) {
    const int64_t *n = op->grid.n;
    const double cells = (double)n[0] * (double)n[1] * (double)n[2];
    double work = 0;
    for (int axis = 1; axis < 3; axis++) {
        const cg_modes modes = cg_modes_of(op, axis);
        const double entries = modes.families * (double)modes.slots * (double)modes.slots;
        work += 2 * entries * (2 * cells / (double)n[axis] + MATRIX_ENTRY);
    }
    return work <= MULTIGRID_SET_UP + MULTIGRID_CELL * cells && (double)n[0] <= FREE_ROWS + cells / CELLS_A_ROW;
}

bool cg_choose_method(cg_description *d) {
    cgdist_method *method = &d->method;
    const cg_operator *op = &d->op;
    const cgdist_solver_options *options = &d->options;
    cg_error *error = d->job->error;
    const char *varying = options->coef                               ? "--coef"
                          : d->along[0] || d->along[1] || d->along[2] ? "--coef-along"
                          : d->absorb                                 ? "--absorb"
                          : d->capacity                               ? "--capacity"
                                                                      : NULL;
    const int face = face_without_modes(op);
    if (*method == CGDIST_AUTO_METHOD) {
        const bool applies = !varying && !options->fixed && face < 0;
        const bool iterative = options->iters >= 0 || options->max_iter >= 0 || (options->checkpoint && !cg_is_heat(d));
        *method = applies && !iterative && pays(op) ? CGDIST_TRANSFORM : CGDIST_MULTIGRID_CG;
    }
    if (*method != CGDIST_TRANSFORM)
        return true;
    if (varying)
        return cg_fail(
            error,
            "--method transform needs a constant k, sigma and capacity, but %s is an array; give a number, or use "
            "--method multigrid",
            varying);
    if (options->fixed)
        return cg_fail(error, "--method transform cannot hold the cells of --fixed; use --method multigrid");
    return face < 0 ||
           cg_fail(error,
                   "--method transform takes Robin faces only on axis %d, but %d%s is one; use --method multigrid",
                   d->axis[0], d->axis[face / 2], face % 2 ? "hi" : "lo");
}
