// Which kernel runs which product. The plain one serves integers, cards with little shared memory, and any card whose
// f64 matrix unit does not round as a chain of FMAs does.
#include "kernels/cuda/matmul.cuh"
#include "kernels/shared/elementwise.h"

namespace cg {
namespace {

constexpr int side = 16;

template <class T> __global__ void plain_gemm(const cg_matmul_args p) {
    __shared__ T a[side][side], b[side][side];
    int64_t i, j;
    tile_corner<side, side>(p, i, j);
    i += threadIdx.y;
    j += threadIdx.x;
    const bool exists = i < p.m && j < p.n;
    T *c = static_cast<T *>(p.c) + i * p.ldc + j, sum = exists && p.accumulate ? *c : T(0);
    bool fits = true;
    for (int64_t l = 0; l < p.k; l += side) {
        a[threadIdx.y][threadIdx.x] =
            i < p.m && l + threadIdx.x < p.k ? static_cast<const T *>(p.a)[i * p.lda + l + threadIdx.x] : T(0);
        b[threadIdx.y][threadIdx.x] =
            j < p.n && l + threadIdx.y < p.k ? static_cast<const T *>(p.b)[(l + threadIdx.y) * p.ldb + j] : T(0);
        __syncthreads();
        for (int s = 0; s < side; s++) {
            if constexpr (std::is_integral_v<T>) {
                int64_t term;
                fits &= cg_apply_i64(CGDIST_MUL, a[threadIdx.y][s], b[s][threadIdx.x], &term);
                fits &= cg_apply_i64(CGDIST_ADD, sum, term, &sum);
            } else {
                sum = fma(a[threadIdx.y][s], b[s][threadIdx.x], sum);
            }
        }
        __syncthreads();
    }
    if (exists)
        *c = sum + T(0);
    if (!fits)
        atomic_max(p.overflow, 1);
}

__device__ int mma_mismatches;

__device__ double sample(int matrix, int row, int column, int trial) {
    const uint64_t bits = cg_random_bits(uint64_t(trial), uint64_t(matrix << 16 | row << 8 | column));
    return ldexp(double(int64_t(bits)), trial % 4 == 0 ? (matrix == 2 ? -1130 : -595) : int(bits & 7) - 66);
}

// One warp tries the matrix unit on values whose products round, and on some that underflow.
__global__ void try_mma() {
    const int g = threadIdx.x / 4, t = threadIdx.x % 4, trial = blockIdx.x;
    double a[4], b[2], c[4], expected[4];
    for (int e = 0; e < 4; e++) {
        a[e] = sample(0, g + 8 * (e % 2), t + 4 * (e / 2), trial);
        b[e / 2] = sample(1, t + 4 * (e / 2), g, trial);
        expected[e] = c[e] = sample(2, g + 8 * (e / 2), 2 * t + e % 2, trial);
        for (int l = 0; l < 8; l++)
            expected[e] = fma(sample(0, g + 8 * (e / 2), l, trial), sample(1, l, 2 * t + e % 2, trial), expected[e]);
    }
    mma(c, a, b);
    for (int e = 0; e < 4; e++)
        if (c[e] != expected[e])
            atomicAdd(&mma_mismatches, 1);
}

bool mma_in_order(cg_device *device, cg_stream stream) {
    Gpu &gpu = gpu_of(device);
    if (gpu.mma_in_order < 0) {
        int mismatches = 1;
        launch(device, stream, {"trial of the matrix unit", 16, 32}, try_mma);
        check(device, cudaStreamSynchronize(gpu.stream[stream]), "a kernel or a copy");
        check(device, cudaMemcpyFromSymbol(&mismatches, mma_mismatches, sizeof mismatches), "a copy");
        gpu.mma_in_order = mismatches == 0;
    }
    return gpu.mma_in_order;
}

} // namespace

void matmul(cg_device *device, cg_stream stream, const cg_matmul_args *args) {
    const cg_matmul_args &p = *args;
    if (p.blas)
        return blas_matmul(device, stream, args);
    if (p.type == CGDIST_F32 && try_gemm<FloatGemm<128, 256, 32, 8, 16, 2, 1>>(device, stream, p))
        return;
    if (p.type == CGDIST_F64 && mma_in_order(device, stream) &&
        try_gemm<DoubleGemm<128, 64, 16, 64, 32, 3, 2>>(device, stream, p))
        return;
    launch(device, stream, {"plain matmul", cg_ceil_div(p.m, side) * cg_ceil_div(p.n, side), dim3(side, side)},
           p.type == CGDIST_F32   ? plain_gemm<float>
           : p.type == CGDIST_F64 ? plain_gemm<double>
                                  : plain_gemm<int64_t>,
           p);
}

} // namespace cg
