#include "solver/weights.h"
#include "kernels/shared/relax.h"

#include <float.h>

static double rounded(cgdist_dtype type, double x) {
    return type == CGDIST_F32 ? (float)x : x;
}

/* The sum of the links along the axes before `end`, one for each. */
static double links_before(const cg_operator *op, int end) {
    double sum = 0;
    for (int axis = 0; axis < end; axis++)
        sum += cg_has_axis(&op->grid, axis) ? op->weight[axis] : 0;
    return sum;
}

static double inner_diagonal(const cg_operator *op) {
    return 2 * links_before(op, 3) + op->absorb.constant;
}

bool cg_weights_are_tame(const cg_operator *op) {
    return inner_diagonal(op) > 0x1p-100 && inner_diagonal(op) < 0x1p100;
}

/* The running sum of the weights, rounded to the last place of their total. So they add up exactly, and a field far
 * from zero does not drift. */
static double weights_before(const cg_operator *op, cgdist_dtype type, double omega, int end) {
    int exponent;
    frexp(omega * (links_before(op, 3) / inner_diagonal(op)), &exponent);
    exponent -= type == CGDIST_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    return ldexp(rint(ldexp(omega * (links_before(op, end) / inner_diagonal(op)), -exponent)), exponent);
}

static cg_end end_of(const cg_operator *op, double omega, int axis, int side) {
    if (!cg_has_axis(&op->grid, axis))
        return CG_END_ORDINARY;
    if (op->periodic[axis])
        return omega > 1 && op->grid.n[axis] % 2 ? CG_END_CORRECTED : CG_END_ORDINARY;
    return !op->cell_centred && cg_is_dirichlet(op->face[axis][side].kind) ? CG_END_HELD : CG_END_CORRECTED;
}

/* Each place is that of a cell in a grid of three cells each way. */
static void correct(cg_weights *w, const cg_operator *op, cgdist_dtype type, double omega, int place) {
    const int index_of[] = {1, 0, 2}, digit[3] = {place / 9, place / 3 % 3, place % 3};
    cg_operator small = *op;
    small.grid = (cg_grid){op->grid.dims, {3, 3, 3}, .pitch = 3, .plane = 9, .rows = 3};
    const cg_cell cell = {{index_of[digit[0]], index_of[digit[1]], index_of[digit[2]]}, .at = 0};
    const cg_equation e = cg_equation_of(&small, &cell, 0);
    const double own = omega > 1 && cg_on_odd_seam(&small, &cell) ? 1 : omega;
    w->at[place].scale = rounded(type, own / omega * (inner_diagonal(op) * cg_share(&small, &cell, -1) / e.diagonal));
    w->at[place].offset = rounded(type, own * (e.inflow / e.diagonal));
    w->at[place].keep = rounded(type, 1 - own);
}

cg_weights cg_weights_of(const cg_operator *op, cgdist_dtype type, double omega) {
    const double w = rounded(type, omega);
    cg_weights weights = {.source = rounded(type, w / inner_diagonal(op)), .at = {{1, -0.0, rounded(type, 1 - w)}}};
    for (int axis = 0; axis < 3; axis++) {
        const double along = rounded(type, weights_before(op, type, w, axis + 1) - weights_before(op, type, w, axis));
        weights.along[axis][0] = along;
        weights.along[axis][1] = op->cell_centred || op->periodic[axis] ? along : 2 * along; /* over half a cell */
        for (int side = 0; side < 2; side++)
            weights.end[axis][side] = end_of(op, w, axis, side);
    }
    for (int place = 1; place < CG_PLACES; place++)
        correct(&weights, op, type, w, place);
    return weights;
}
