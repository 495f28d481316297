// A block's exact sum of finite floats, in shared memory, at a cost that does not depend on their exponents. All the
// block's threads call clear() and finish(), with a barrier between each of those and any add(). They may add
// `most_values` in equal shares.
#ifndef CG_CUDA_BLOCK_SUM_CUH
#define CG_CUDA_BLOCK_SUM_CUH

#include "kernels/cuda/common.cuh"

namespace cg {

template <class T, int THREADS> struct BlockSum;

__device__ __forceinline__ void deposit_units(cg_exact *sum, int64_t units, int exponent) {
    cg_term term = cg_term_of_integer(units);
    term.exponent = exponent;
    deposit(sum, term);
}

// Each thread has a double for every 16 exponents. Those values span 39 bits, so 2^13 of them add up without rounding.
template <int THREADS> struct BlockSum<float, THREADS> {
    static constexpr int bins = 16, most_values = THREADS << 13;

    double bin[bins][THREADS];

    __device__ __forceinline__ void clear() {
        for (int b = 0; b < bins; b++)
            bin[b][threadIdx.x] = 0;
    }

    __device__ __forceinline__ void add(float x) { bin[__float_as_uint(x) >> 27 & (bins - 1)][threadIdx.x] += x; }

    __device__ __forceinline__ void finish(cg_exact *sum) const {
        constexpr int team = THREADS / bins; // the threads that add up one bin, in whole units
        static_assert(team <= 32);
        const int b = threadIdx.x / team, exponent = 16 * b - 150;
        const double per_unit = __hiloint2double((1023 - exponent) << 20, 0);
        int64_t units = 0;
        for (int t = threadIdx.x % team; t < THREADS; t += team)
            units += int64_t(bin[b][t] * per_unit);
        for (int distance = team / 2; distance > 0; distance /= 2)
            units += __shfl_down_sync(whole_warp, units, distance);
        if (threadIdx.x % team == 0)
            deposit_units(sum, units, exponent);
    }
};

// The threads share digits that lie 8 bits apart. Shared memory adds only 32-bit words in one atomic step, so a value
// is cut into pieces of 16 bits. Each lane of a warp has its own column, and so its own bank.
template <int THREADS> struct BlockSum<double, THREADS> {
    static constexpr int columns = 32, rows = 2048 / 8 + 6, most_values = columns << 15;

    int digit[rows][columns]; // row r counts units of 2^(8 r - 1075)

    __device__ __forceinline__ void clear() {
        for (int i = threadIdx.x; i < rows * columns; i += THREADS)
            digit[i / columns][i % columns] = 0;
    }

    __device__ __forceinline__ void add(double x) {
        constexpr int64_t one = int64_t(1) << 52;
        const int64_t bits = __double_as_longlong(x);
        const int biased = int(bits >> 52) & 2047, place = max(biased, 1);
        const int64_t magnitude = ((bits & (one - 1)) | (biased ? one : 0)) << (place & 7);
        const int64_t value = bits < 0 ? -magnitude : magnitude;
#pragma unroll
        for (int i = 0; i < 4; i++)
            atomicAdd(&digit[(place >> 3) + 2 * i][threadIdx.x % columns],
                      int(value >> 16 * i) & (i < 3 ? 0xffff : -1));
    }

    __device__ __forceinline__ void finish(cg_exact *sum) const {
        for (int row = threadIdx.x; row < rows; row += THREADS) {
            int64_t units = 0;
            for (int c = 0; c < columns; c++)
                units += digit[row][(row + c) % columns];
            deposit_units(sum, units, 8 * row - 1075);
        }
    }
};

} // namespace cg
#endif
