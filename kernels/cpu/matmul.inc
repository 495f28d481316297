/* The part of matmul.c that depends on the element type T. */
#define TYPED(name) CG_JOIN(name, T)
#define LANES ((int64_t)(CG_VECTOR_BYTES / sizeof(T)))
#define TILE_COLUMNS (TILE_VECTORS * LANES)

typedef T TYPED(vector) __attribute__((vector_size(CG_VECTOR_BYTES), aligned(sizeof(T)), may_alias));

CG_INLINE TYPED(vector) TYPED(fused)(T a, TYPED(vector) b, TYPED(vector) c) {
#if CG_VECTOR_BYTES == 64
    return INTRINSIC(_mm512_fmadd)(a - (TYPED(vector)){0}, b, c);
#elif CG_VECTOR_BYTES == 32
    return INTRINSIC(_mm256_fmadd)(a - (TYPED(vector)){0}, b, c);
#else
    for (int l = 0; l < LANES; l++)
        c[l] = FMA(a, b[l], c[l]);
    return c;
#endif
}

static void TYPED(whole_tile)(const T *a, const T *b, int64_t depth, T *c, int64_t ldc, bool accumulate) {
    TYPED(vector) sum[TILE_ROWS][TILE_VECTORS];
#pragma GCC unroll 12
    for (int y = 0; y < TILE_ROWS; y++)
        for (int x = 0; x < TILE_VECTORS; x++)
            sum[y][x] = accumulate ? ((TYPED(vector) *)(c + y * ldc))[x] : (TYPED(vector)){0};
    for (int64_t l = 0; l < depth; l++, a += TILE_ROWS, b += TILE_COLUMNS) {
#pragma GCC unroll 12
        for (int y = 0; y < TILE_ROWS; y++)
            for (int x = 0; x < TILE_VECTORS; x++)
                sum[y][x] = TYPED(fused)(a[y], ((const TYPED(vector) *)b)[x], sum[y][x]);
    }
#pragma GCC unroll 12
    for (int y = 0; y < TILE_ROWS; y++)
        for (int x = 0; x < TILE_VECTORS; x++)
            ((TYPED(vector) *)(c + y * ldc))[x] = sum[y][x] + (T)0;
}

/* A tile that the edge of C cuts goes through a whole one on the stack. */
static void TYPED(tile)(const T *a, const T *b, int64_t depth, T *c, int64_t ldc, int64_t rows, int64_t columns,
                        bool accumulate) {
    if (rows >= TILE_ROWS && columns >= TILE_COLUMNS) {
        TYPED(whole_tile)(a, b, depth, c, ldc, accumulate);
        return;
    }
    T whole[TILE_ROWS][TILE_COLUMNS] = {{0}};
    size_t bytes = (size_t)cg_min(columns, TILE_COLUMNS) * sizeof(T);
    for (int y = 0; accumulate && y < cg_min(rows, TILE_ROWS); y++)
        memcpy(whole[y], c + y * ldc, bytes);
    TYPED(whole_tile)(a, b, depth, (T *)whole, TILE_COLUMNS, true);
    for (int y = 0; y < cg_min(rows, TILE_ROWS); y++)
        memcpy(c + y * ldc, whole[y], bytes);
}

/* Lays `width` lines, of which `lines` exist, side by side for each step of the depth. */
CG_INLINE void TYPED(pack)(T *to, const T *from, int64_t width, int64_t lines, int64_t line_step, int64_t depth,
                           int64_t depth_step) {
    if (line_step == 1 && lines >= width) {
        for (int64_t l = 0; l < depth; l++)
            memcpy(to + l * width, from + l * depth_step, (size_t)width * sizeof(T));
        return;
    }
    for (int64_t l = 0; l < depth; l++)
        for (int64_t w = 0; w < width; w++)
            to[l * width + w] = lines >= width || w < lines ? from[w * line_step + l * depth_step] : 0;
}

/* Rows i..i+rows-1 of C times one packed block of B, whose corner is (l, j). */
static void TYPED(block)(const cg_matmul_args *p, T *a, const T *b, int64_t i, int64_t rows, int64_t j, int64_t columns,
                         int64_t l) {
    const int64_t depth = cg_min(DEPTH, p->k - l);
    for (int64_t y = 0; y < rows; y += TILE_ROWS)
        TYPED(pack)(a + y * depth, (const T *)p->a + (i + y) * p->lda + l, TILE_ROWS, rows - y, p->lda, depth, 1);
    for (int64_t x = 0; x < columns; x += TILE_COLUMNS)
        for (int64_t y = 0; y < rows; y += TILE_ROWS)
            TYPED(tile)
    (a + y * depth, b + x * STRIP, depth, (T *)p->c + (i + y) * p->ldc + j + x, p->ldc, rows - y, columns - x,
     p->accumulate || l > 0);
}

static void TYPED(multiply)(cg_device *device, const cg_matmul_args *p, int threads) {
    /* Few rows use each element of B only a few times, so less of it is packed, to stay in a nearer cache. */
    const int64_t bytes = cg_min(BLOCK_BYTES, cg_round_up(p->m * 16, 2048) * threads);
    const int64_t width = cg_min(bytes / (int64_t)sizeof(T), cg_round_up(p->n, TILE_COLUMNS));
    const int64_t height = cg_min(BLOCK_ROWS, cg_round_up(cg_ceil_div(p->m, threads), TILE_ROWS));
    T *b = cg_cpu_scratch(device, (width * STRIP + threads * height * DEPTH) * (int64_t)sizeof(T));
    if (!b)
        return;
#pragma omp parallel num_threads(threads)
    for (int64_t j = 0; j < p->n; j += width)
        for (int64_t l = 0; l < p->k; l += DEPTH) {
            const int64_t columns = cg_min(width, p->n - j), depth = cg_min(DEPTH, p->k - l);
            T *a = b + width * STRIP + omp_get_thread_num() * height * DEPTH;
            /* A few rows at a time, and along them, so that the hardware sees what to fetch next. */
#pragma omp for collapse(2)
            for (int64_t s = 0; s < depth; s += STREAMS)
                for (int64_t x = 0; x < columns; x += TILE_COLUMNS) {
                    const T *corner = (const T *)p->b + (l + s) * p->ldb + j + x;
                    T *to = b + x * STRIP + s * TILE_COLUMNS;
                    TYPED(pack)(to, corner, TILE_COLUMNS, columns - x, 1, cg_min(STREAMS, depth - s), p->ldb);
                }
#pragma omp for schedule(dynamic)
            for (int64_t i = 0; i < p->m; i += height)
                TYPED(block)(p, a, b, i, cg_min(height, p->m - i), j, columns, l);
        }
}

#include "kernels/cpu/matmul_direct.inc"

#undef TILE_COLUMNS
#undef LANES
#undef TYPED
#undef T
#undef FMA
#undef MASK
#undef INTRINSIC
