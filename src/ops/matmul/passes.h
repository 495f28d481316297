/* Giving the panels of a block to whichever kernel runs. The tiled kernel and BLAS take them once; the sliced kernel
 * takes them three or four times. */
#ifndef CG_PRODUCT_PASSES_H
#define CG_PRODUCT_PASSES_H

#include "ops/matmul/product.h"

/* A stretch of the job's progress. */
typedef struct {
    double done, share;
} cg_stretch;

static inline cg_stretch cg_part_of_stretch(cg_stretch whole, int64_t i, int64_t count) {
    return (cg_stretch){whole.done + whole.share * (double)cg_min(i, count) / (double)count,
                        i < count ? whole.share / (double)count : 0};
}

/* Takes what the kernels need from the job's scratch. */
void cg_product_prepare(cg_product *p);

/* Collective. Calls `pass`, which is collective too, as often as any rank needs. That gives each panel of the block to
 * cg_product_take, unless this rank is `idle`. */
typedef void cg_product_pass(cg_product *p, const void *block, cg_stretch stretch);
void cg_product_passes(cg_product *p, cg_product_pass *pass, const void *block, bool idle, cg_stretch stretch);
void cg_product_take(cg_product *p, const cg_matmul_args *panel);

/* Collective. Multiplies factors that are on the device. Their m may be 0, and is at most `most_rows` on any rank. */
void cg_multiply_held(cg_product *p, const cg_matmul_args *whole, int64_t most_rows, cg_stretch stretch);

/* Fails if the host's copy of `overflow` is set. */
void cg_refuse_overflow(const cg_product *p);

#endif
