/* The product of factors that lie on the device, into a result there. */
#ifndef CG_PRODUCT_RESIDENT_H
#define CG_PRODUCT_RESIDENT_H

#include "ops/matmul/product.h"

/* Collective. Releases the job's scratch. */
void cg_multiply_resident(cg_product *p);

#endif
