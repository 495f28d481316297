/* Products that are thin or small: a packed factor would be used too few times to pay, so both are read where they lie.
 * Part of matmul.inc. */

/* The first `count` elements, and zeros. */
CG_INLINE TYPED(vector) TYPED(load_some)(const T *from, int64_t count) {
    if (__builtin_constant_p(count) && count == LANES)
        return *(const TYPED(vector) *)from;
#if CG_VECTOR_BYTES == 64
    return INTRINSIC(_mm512_maskz_loadu)((MASK)((1U << count) - 1), from);
#elif CG_VECTOR_BYTES == 32
    const __m256i words = _mm256_set1_epi32((int)count * (int)sizeof(T) / 4);
    return INTRINSIC(_mm256_maskload)(from, _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
#else
    TYPED(vector) some = {0};
    for (int l = 0; l < LANES; l++)
        some[l] = l < count ? from[l] : 0;
    return some;
#endif
}

CG_INLINE void TYPED(store_some)(T *to, TYPED(vector) x, int64_t count) {
#if CG_VECTOR_BYTES == 64
    INTRINSIC(_mm512_mask_storeu)(to, (MASK)((1U << count) - 1), x);
#else
    if (count == LANES)
        *(TYPED(vector) *)to = x;
    else
        for (int l = 0; l < LANES - 1; l++)
            if (l < count)
                to[l] = x[l];
#endif
}

/* A tile of `rows` x `vectors`, both constants, whose last vector has `last` elements. */
CG_INLINE void TYPED(direct_tile)(const cg_matmul_args *p, int64_t j, int rows, int vectors, int64_t last) {
    const T *a = p->a, *b = (const T *)p->b + j;
    T *c = (T *)p->c + j;
    const int64_t lda = p->lda, ldb = p->ldb, ldc = p->ldc;
    TYPED(vector) sum[DIRECT_ROWS][TILE_VECTORS], from_b[TILE_VECTORS];
#pragma GCC unroll 8
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < vectors; x++)
            sum[y][x] = p->accumulate ? TYPED(load_some)(c + y * ldc + x * LANES, x + 1 < vectors ? LANES : last)
                                      : (TYPED(vector)){0};
    for (int64_t l = 0; l < p->k; l++, b += ldb) {
        for (int x = 0; x < vectors; x++)
            from_b[x] = x + 1 < vectors ? ((const TYPED(vector) *)b)[x] : TYPED(load_some)(b + x * LANES, last);
#pragma GCC unroll 8
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < vectors; x++)
                sum[y][x] = TYPED(fused)(a[y * lda + l], from_b[x], sum[y][x]);
    }
#pragma GCC unroll 8
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < vectors; x++)
            TYPED(store_some)(c + y * ldc + x * LANES, sum[y][x] + (T)0, x + 1 < vectors ? LANES : last);
}

/* For a single column, scalars take half as many instructions. */
CG_INLINE void TYPED(direct_column)(const cg_matmul_args *p, int rows) {
    const T *a = p->a, *b = p->b;
    T *c = p->c, sum[DIRECT_ROWS];
#pragma GCC unroll 8
    for (int y = 0; y < rows; y++)
        sum[y] = p->accumulate ? c[y * p->ldc] : 0;
    for (int64_t l = 0; l < p->k; l++) {
#pragma GCC unroll 8
        for (int y = 0; y < rows; y++)
            sum[y] = FMA(a[y * p->lda + l], b[l * p->ldb], sum[y]);
    }
#pragma GCC unroll 8
    for (int y = 0; y < rows; y++)
        c[y * p->ldc] = sum[y] + (T)0;
}

CG_INLINE void TYPED(direct_rows)(cg_matmul_args p, int rows) {
    for (; p.m >= rows; p.m -= rows, p.a = (const T *)p.a + rows * p.lda, p.c = (T *)p.c + rows * p.ldc) {
        int64_t j = 0;
        for (; p.n - j >= TILE_COLUMNS; j += TILE_COLUMNS)
            TYPED(direct_tile)(&p, j, rows, 2, LANES);
        if (p.n == 1)
            TYPED(direct_column)(&p, rows);
        else if (p.n - j > LANES)
            TYPED(direct_tile)(&p, j, rows, 2, p.n - j - LANES);
        else if (j < p.n)
            TYPED(direct_tile)(&p, j, rows, 1, p.n - j);
    }
}

/* Whole tiles, and then one of just the rows that are left: two would take twice as long, since each waits for its
 * chains. */
static void TYPED(direct_block)(const cg_matmul_args *block) {
    const int64_t whole = block->m / DIRECT_ROWS * DIRECT_ROWS;
    const cg_matmul_args rest = cg_matmul_part(block, whole, block->m, 0, block->n, 0, block->k);
    TYPED(direct_rows)(*block, DIRECT_ROWS);
#pragma GCC unroll 8
    for (int rows = 1; rows < DIRECT_ROWS; rows++)
        if (rest.m == rows)
            TYPED(direct_rows)(rest, rows);
}
