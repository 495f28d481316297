/* Holding a product against the serial path. */
#ifndef CG_PRODUCT_CHECK_H
#define CG_PRODUCT_CHECK_H

#include "ops/matmul/product.h"

/* Settles how much is checked. */
void cg_product_choose_check(const cg_product *p);

/* Collective. Finishes the result, whose ranks' shares are `dealt`, and checks it. */
void cg_product_check(const cg_product *p, const cg_partition *dealt);

#endif
