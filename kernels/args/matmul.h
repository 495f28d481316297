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

/* Rows i.., columns j.. and terms l.. of a product, cut off at its ends. */
static inline cg_matmul_args cg_matmul_part(const cg_matmul_args *p, int64_t i, int64_t rows, int64_t j,
                                            int64_t columns, int64_t l, int64_t depth) {
    const int64_t size = cg_size_of(p->type);
    cg_matmul_args part = *p;
    part.m = cg_min(rows, p->m - i);
    part.n = cg_min(columns, p->n - j);
    part.k = cg_min(depth, p->k - l);
    part.a = (const char *)p->a + (i * p->lda + l) * size;
    part.b = (const char *)p->b + (l * p->ldb + j) * size;
    part.c = (char *)p->c + (i * p->ldc + j) * size;
    part.accumulate |= l > 0;
    return part;
}

#endif
