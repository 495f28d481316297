/* The product of factors that must be read. */
#ifndef CG_PRODUCT_STREAMED_H
#define CG_PRODUCT_STREAMED_H

#include "ops/matmul/product.h"

/* Collective. Puts the result, and releases the job's scratch. */
void cg_multiply_streamed(cg_product *p);

#endif
