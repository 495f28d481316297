#include "solver/origin.h"
#include "kernels/shared/stencil.h"

double cg_best_origin(const cg_system *sys) {
    const cg_fixed_values *v = &sys->fixed_values;
    const double range = v->most - v->least;
    if (!sys->anchored || isinf(range))
        return 0;
    const double origin = sys->mean_fixed - (range > 0 ? remainder(sys->mean_fixed, ldexp(1, ilogb(range) - 20)) : 0);
    /* The differences are multiples of the lowest bit, or else small multiples of the origin's last. */
    bool exact = fmax(v->most - origin, origin - v->least) < ldexp(1, v->lowest_bit + 53);
    for (int f = 0; f < 6; f++) {
        const cg_face *face = &sys->description->op.face[f / 2][f % 2];
        double value = face->value;
        exact &= !cg_holds_value(face) || cg_two_sum(&value, -origin) == 0;
    }
    return exact ? origin : 0;
}

static void shift(cg_system *sys, const void *from, double by, bool held_too) {
    cg_run_shift(sys->job->device, CG_MAIN, &(cg_shift_args){cg_slab_cells(&sys->domain), from, sys->u, by, held_too});
    cg_fill_halos(&sys->domain, sys->u, cg_size_of(sys->domain.type), sys->domain.depth);
}

void cg_move_origin(cg_system *sys, double origin) {
    if (origin == sys->origin)
        return;
    shift(sys, sys->u, origin - sys->origin, true);
    for (int f = 0; f < 6; f++) {
        const cg_face *given = &sys->description->op.face[f / 2][f % 2];
        if (cg_holds_value(given))
            sys->domain.op.face[f / 2][f % 2].value = given->value - origin;
    }
    sys->domain.op.ambient = 0 - origin;
    sys->origin = origin;
}

void cg_take_free_cells(cg_system *sys, const void *field, double origin) {
    if (sys->domain.op.form == CG_PLAIN && sys->idle_cells > 0)
        return; /* it has no states to say that all its cells have their exact value */
    shift(sys, field, sys->origin - origin, false);
}
