/* Moving the zero from which a field is counted, in one cell. */
#ifndef CG_SHARED_SHIFT_H
#define CG_SHARED_SHIFT_H

#include "kernels/shared/cells.h"

CG_INLINE void cg_shift_cell(const cg_shift_args *a, cg_form form, const cg_cell *cell) {
    const cg_state state = cg_state_of(&a->cells.op, form, cell);
    if (state == CG_FREE || (a->held_too && state != CG_INERT))
        cg_set_real(a->to, a->cells.type, cell->at, cg_field(a->from, a->cells.type, cell->at) - a->by);
}

#endif
