/* The states under which the groups of fixed cells are regions, in one cell. */
#ifndef CG_SHARED_ELECTRODES_H
#define CG_SHARED_ELECTRODES_H

#include "kernels/shared/cells.h"

CG_INLINE void cg_swap_roles_cell(const cg_swap_roles_args *a, cg_form form, const cg_cell *cell) {
    const cg_state state = cg_state_of(&a->cells.op, form, cell);
    a->state[cell->at] = (uint8_t)(state == CG_FIXED ? CG_FREE : state == CG_FREE ? CG_FIXED : state);
}

#endif
