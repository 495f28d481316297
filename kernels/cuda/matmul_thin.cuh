// The tiled product where C has only a few rows or columns. Such a product is as slow as the reading of its larger
// factor, so the tiles are small and deep, and many are in flight.
#ifndef CG_CUDA_MATMUL_THIN_CUH
#define CG_CUDA_MATMUL_THIN_CUH

#include "kernels/cuda/matmul.cuh"

namespace cg {

// Each thread keeps TM x TN cells, and reads A in packs along k.
template <class T, int BM, int BN, int TM, int TN, int STAGES, int DEPTH_BYTES = 256> struct ThinGemm {
    using Element = T;
    static constexpr bool transpose_a = false;
    static constexpr int bm = BM, bn = BN, bk = DEPTH_BYTES / sizeof(T), stages = STAGES, blocks = 1;
    static constexpr int threads = BM * BN / (TM * TN), pack = Pack<T>::size;
    static constexpr int a_pitch = bk + pack, b_pitch = BN, a_size = BM * a_pitch, b_size = bk * b_pitch;

    static __device__ __forceinline__ void run(const cg_matmul_args &p) {
        const int row = threadIdx.x / (BN / TN) * TM, column = threadIdx.x % (BN / TN) * TN;
        int64_t i, j;
        tile_corner<BM, BN>(p, i, j);
        T c[TM][TN];
#pragma unroll
        for (int y = 0; y < TM; y++)
            move_c<false, T, TN>(p, i + row + y, j + column, c[y]);
        for_each_step<ThinGemm>(p, i, j, [&](const T *a, const T *b, auto fetch_next) {
            fetch_next();
#pragma unroll
            for (int l = 0; l < bk; l += pack) {
                Pack<T> av[TM];
#pragma unroll
                for (int y = 0; y < TM; y++)
                    av[y] = *reinterpret_cast<const Pack<T> *>(a + (row + y) * a_pitch + l);
#pragma unroll
                for (int s = 0; s < pack; s++) {
                    const auto bv = *reinterpret_cast<const Pack<T, TN> *>(b + (l + s) * b_pitch + column);
#pragma unroll
                    for (int y = 0; y < TM; y++)
#pragma unroll
                        for (int x = 0; x < TN; x++)
                            c[y][x] = fma(av[y].v[s], bv.v[x], c[y][x]);
                }
            }
        });
#pragma unroll
        for (int y = 0; y < TM; y++)
            move_c<true, T, TN>(p, i + row + y, j + column, c[y]);
    }
};

} // namespace cg
#endif
