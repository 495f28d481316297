/* The matrix product. */
#ifndef CG_ARGS_MATMUL_H
#define CG_ARGS_MATMUL_H

#include "kernels/args/memory.h"

/* c[i][j] = fma(a[i][l], b[l][j], c[i][j]) for l = 0, 1, ... in turn, then + 0 so that no zero is negative. Rows start
 * on multiples of CG_ROW_ALIGN bytes. Integers are i64, and *overflow becomes 1 if a product or a partial sum is not.
 */
typedef struct {
    cgdist_dtype type;
    int64_t m, n, k, lda, ldb, ldc;
    const void *a, *b;
    void *c;
    bool accumulate; /* else c starts as 0 */
    bool blas;
    uint64_t *overflow;
} cg_matmul_args;

#endif
