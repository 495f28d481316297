/* Fitting a product into memory. */
#ifndef CG_PRODUCT_PLAN_H
#define CG_PRODUCT_PLAN_H

#include "ops/matmul/product.h"

/* Collective. Chooses the blocks, the panels, the path and the kernel, and gives whether they fit. */
bool cg_product_plan(cg_product *p);

#endif
