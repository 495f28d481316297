/* Products of bytes, for the sliced product. A block of each factor is widened to 16 bits, which the compiler
 * multiplies and adds in pairs. */
#include "kernels/cpu/cpu.h"

enum { SIDE = 32, DEPTH = 512, ROWS = 2, COLUMNS = 4 };

static void widen(int16_t (*to)[DEPTH], const int8_t *from, int64_t lines, int64_t depth, int64_t pitch) {
    for (int64_t line = 0; line < lines; line++)
        for (int64_t l = 0; l < depth; l++)
            to[line][l] = (int16_t)from[line * pitch + l];
}

static void add_tile(const int16_t *a, const int16_t *b, int64_t depth, int32_t *c, int64_t pitch, bool accumulate) {
    int32_t sum[ROWS][COLUMNS] = {{0}};
    for (int64_t l = 0; l < depth; l++)
#pragma GCC unroll 4
        for (int64_t y = 0; y < ROWS; y++)
#pragma GCC unroll 4
            for (int64_t x = 0; x < COLUMNS; x++)
                sum[y][x] += a[y * DEPTH + l] * b[x * DEPTH + l];
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            c[y * pitch + x] = sum[y][x] + (accumulate ? c[y * pitch + x] : 0);
}

static void multiply_rows(const cg_byte_product_args *p, int64_t plane, int64_t i) {
    _Alignas(64) int16_t a[SIDE][DEPTH], b[COLUMNS][DEPTH];
    const int64_t rows = cg_min(SIDE, p->m - i);
    for (int64_t l = 0; l < p->k; l += DEPTH) {
        const int64_t depth = cg_min(DEPTH, p->k - l);
        widen(a, p->a + (plane * p->m + i) * p->k + l, rows, depth, p->k);
        for (int64_t j = 0; j < p->n; j += COLUMNS) {
            widen(b, p->b + (plane * p->n + j) * p->k + l, COLUMNS, depth, p->k);
            for (int64_t y = 0; y < rows; y += ROWS)
                add_tile((const int16_t *)(a + y), (const int16_t *)b, depth, p->c + (plane * p->m + i + y) * p->n + j,
                         p->n, p->accumulate || l > 0);
        }
    }
}

void CG_FOR_ISA(cg_cpu_byte_product)(cg_device *device, cg_stream stream, const cg_byte_product_args *a) {
    (void)stream;
#pragma omp parallel for collapse(2) num_threads(cg_threads_for(device, a->planes * a->m * a->n * (a->k / 16)))
    for (int64_t plane = 0; plane < a->planes; plane++)
        for (int64_t i = 0; i < a->m; i += SIDE)
            multiply_rows(a, plane, i);
}
