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
    TILE_VECTORS = 2,
    DEPTH = 256,
    BLOCK_ROWS = 96,
    BLOCK_BYTES = 16384
};

#define T float
#define FMA fmaf
#define INTRINSIC(prefix) prefix##_fmadd_ps
#include "kernels/cpu/matmul.inc"

#define T double
#define FMA fma
#define INTRINSIC(prefix) prefix##_fmadd_pd
#include "kernels/cpu/matmul.inc"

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
    cg_note_launch(device, "tiled matmul", "%d threads, blocks of %d rows, %d deep", threads, BLOCK_ROWS, DEPTH);
    if (a->type == CGDIST_F32)
        multiply_float(device, a, threads);
    else if (a->type == CGDIST_F64)
        multiply_double(device, a, threads);
    else
        multiply_integers(a, threads);
}
