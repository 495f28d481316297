/* The functions of all the per-item kernels, for the back ends. */
#ifndef CG_SHARED_ITEM_KERNELS_H
#define CG_SHARED_ITEM_KERNELS_H

#include "kernels/args/item_kernels.h"
#include "kernels/shared/axis.h"
#include "kernels/shared/multigrid/blocks.h"
#include "kernels/shared/multigrid/dense.h"
#include "kernels/shared/multigrid/groups.h"
#include "kernels/shared/multigrid/merge.h"
#include "kernels/shared/multigrid/nodes.h"
#include "kernels/shared/multigrid/quads.h"
#include "kernels/shared/regions/rules.h"
#include "kernels/shared/sliced/rebuild.h"
#include "kernels/shared/strided.h"
#include "kernels/shared/transform/chain.h"
#include "kernels/shared/transform/modes.h"

/* A row as one thread's work. */
#define CG_DEFINE_ROW(name)                                                                  \
    CG_INLINE void cg_##name##_item(const cg_##name##_args *a, int64_t i) {                  \
        const cg_row row = cg_##name##_row(a, i);                                            \
        double sum = 0;                                                                      \
        if (row.end - row.begin <= CG_ROW_LANES)                                             \
            for (uint32_t term = row.begin; term < row.end; term++)                          \
                sum += cg_##name##_term(a, i, term);                                         \
        else                                                                                 \
            for (uint32_t lane = 0; lane < CG_ROW_LANES; lane++) {                           \
                double part = 0;                                                             \
                for (uint32_t term = row.begin + lane; term < row.end; term += CG_ROW_LANES) \
                    part += cg_##name##_term(a, i, term);                                    \
                sum += part;                                                                 \
            }                                                                                \
        cg_##name##_store(a, i, sum);                                                        \
    }
CG_ROW_KERNELS(CG_DEFINE_ROW)
#undef CG_DEFINE_ROW

CG_INLINE void cg_pick_item(const cg_pick_args *a, int64_t i) {
    a->out[i] = a->values[a->places[i]];
}

#endif
