/* The functions of all the per-item kernels, for the back ends. */
#ifndef CG_SHARED_ITEM_KERNELS_H
#define CG_SHARED_ITEM_KERNELS_H

#include "kernels/args/item_kernels.h"
#include "kernels/shared/multigrid/blocks.h"
#include "kernels/shared/multigrid/dense.h"
#include "kernels/shared/multigrid/groups.h"
#include "kernels/shared/multigrid/merge.h"
#include "kernels/shared/multigrid/nodes.h"
#include "kernels/shared/multigrid/quads.h"
#include "kernels/shared/regions/rules.h"
#include "kernels/shared/transform/chain.h"
#include "kernels/shared/transform/modes.h"

CG_INLINE void cg_pick_item(const cg_pick_args *a, int64_t i) {
    a->out[i] = a->values[a->places[i]];
}

#endif
