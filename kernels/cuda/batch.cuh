// A short cut for sums of f32: a few of them with like exponents add up in f64 without any rounding.
#ifndef CG_CUDA_BATCH_CUH
#define CG_CUDA_BATCH_CUH

namespace cg {

// Gives whether `sum` is the exact and finite sum of the N values.
template <int N> __device__ __forceinline__ bool sum_without_rounding(const float (&x)[N], double &sum) {
    static_assert(N <= 16);
    constexpr unsigned spread = 53 - 24 - 4 - 1; // the bits of f64, less those of f32, of N and of a margin
    unsigned least = ~0U;                        // of the doubled bits less one, so that zeros do not count
    float most = 0;
    sum = 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
        least = min(least, __float_as_uint(x[i]) * 2 - 1);
        most = fmaxf(most, fabsf(x[i]));
        sum += x[i];
    }
    return isfinite(sum) && __float_as_uint(most) >> 23 <= (least >> 24) + spread;
}

} // namespace cg
#endif
