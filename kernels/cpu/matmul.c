/* The tiled matrix product.
 *
 * A block of B is packed once and shared. Each thread packs a block of A that stays in its second-level cache, and
 * runs a small tile of C, held in vector registers, down the packed depth. Every cell of C still takes its products in
 * the order of k, one FMA each. */
#include "kernels/cpu/cpu.h"

#include <omp.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum {
    TILE_ROWS = CG_VECTOR_BYTES == 64 ? 12 : 6,
    DIRECT_ROWS = CG_VECTOR_BYTES == 64 ? 8 : 6,
    TILE_VECTORS = 2,
    STREAMS = 8, /* rows that can be read side by side at full speed */
    DEPTH = 256,
    STRIP = DEPTH + 1, /* keeps the strips of a packed B out of each other's cache sets */
    BLOCK_ROWS = 96,
    BLOCK_BYTES = 16384
};

#define T float
#define FMA fmaf
#define INTRINSIC(name) name##_ps
#define MASK __mmask16
#include "kernels/cpu/matmul.inc"

#define T double
#define FMA fma
#define INTRINSIC(name) name##_pd
#define MASK __mmask8
#include "kernels/cpu/matmul.inc"

static bool packing_pays(const cg_matmul_args *p) {
    return p->m > 16 && p->n > 64 && p->k > 32 && p->m * p->n * p->k > INT64_C(128) * 128 * 128;
}

/* Where B is narrow, A's rows are followed a long way; where it is wide, a few of its own rows are. Either way the
 * larger factor is read once, in long runs. */
static void multiply_directly(cg_device *device, const cg_matmul_args *p) {
    const int threads = cg_threads_for(device, (p->m + 8) * (p->n + 8) * p->k / 64);
    const int64_t size = cg_size_of(p->type), depth = p->n <= 128 ? 32768 / cg_max(p->n, 8) : p->k <= 32 ? 32 : STREAMS;
    const bool across = p->n > p->m;
    const int64_t rows = cg_min(512, cg_round_up(cg_ceil_div(p->m, across ? 1 : threads), DIRECT_ROWS));
    const int64_t columns = cg_min(8192 / size, cg_round_up(cg_ceil_div(p->n, across ? threads : 1), 32));
    cg_note_launch(device, "thin matmul", "%d threads, blocks of %lldx%lld", threads, (long long)rows,
                   (long long)columns);
#pragma omp parallel for collapse(2) num_threads(threads)
    for (int64_t i = 0; i < p->m; i += rows)
        for (int64_t j = 0; j < p->n; j += columns)
            for (int64_t l = 0; l < p->k; l += depth) {
                const cg_matmul_args block = cg_matmul_part(p, i, rows, j, columns, l, depth);
                (p->type == CGDIST_F32 ? direct_block_float : direct_block_double)(&block);
            }
}

static void multiply_integers(const cg_matmul_args *p, int threads) {
    bool overflow = false;
#pragma omp parallel for num_threads(threads) reduction(|| : overflow)
    for (int64_t i = 0; i < p->m; i++) {
        int64_t *c = (int64_t *)p->c + i * p->ldc;
        if (!p->accumulate)
            memset(c, 0, (size_t)p->n * sizeof *c);
        for (int64_t l = 0; l < p->k; l++) {
            const int64_t a = ((const int64_t *)p->a)[i * p->lda + l], *b = (const int64_t *)p->b + l * p->ldb;
            for (int64_t j = 0, product; j < p->n; j++)
                if (__builtin_mul_overflow(a, b[j], &product) || __builtin_add_overflow(c[j], product, &c[j]))
                    overflow = true;
        }
    }
    if (overflow)
        *p->overflow = 1;
}

void CG_FOR_ISA(cg_cpu_matmul)(cg_device *device, cg_stream stream, const cg_matmul_args *a) {
    (void)stream;
    int threads = cg_threads_for(device, a->m * a->n * cg_min(a->k, 1024) / 8);
    if (a->blas) {
        cg_cpu_blas_matmul(device, a);
        return;
    }
    if (cg_is_float(a->type) && !packing_pays(a)) {
        multiply_directly(device, a);
        return;
    }
    cg_note_launch(device, "tiled matmul", "%d threads, blocks of %d rows, %d deep", threads, BLOCK_ROWS, DEPTH);
    if (a->type == CGDIST_F32)
        multiply_float(device, a, threads);
    else if (a->type == CGDIST_F64)
        multiply_double(device, a, threads);
    else
        multiply_integers(a, threads);
}
