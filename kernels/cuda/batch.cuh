// Short cuts for exact sums: a few values with like exponents add up in one or two doubles without any rounding.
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

// Bounds on the exponents of some values, not counting zeros: 2^low <= |x| < 2^high, unless x is subnormal. NaN and
// infinity lie above all others.
template <class T> struct Exponents {
    static constexpr int shift = sizeof(T) == 4 ? 24 : 21, bias = sizeof(T) == 4 ? 127 : 1023;
    unsigned least = ~0U, most = 0; // of the doubled top word; `least` is one less, so that zeros do not count

    __device__ __forceinline__ void see(T x) {
        unsigned key;
        if constexpr (sizeof(T) == 4)
            key = __float_as_uint(x) * 2;
        else
            key = unsigned(__double2hiint(x)) * 2 + min(unsigned(__double2loint(x)), 1U);
        least = min(least, key - 1);
        most = max(most, key);
    }
    __device__ __forceinline__ int high() const { return most ? int(most >> shift) - bias + 1 : 0; }
    __device__ __forceinline__ int low() const { return most ? int(least >> shift) - bias : 0; }
};

// Adds up at most 16 doubles below 2^top. They are cut at a fixed place by adding them to a large constant; the parts
// below the cut add up exactly if none has a bit below 2^(top - 97).
struct CutSum {
    double constant, high, low = 0;

    __device__ __forceinline__ explicit CutSum(int top) {
        high = constant = __hiloint2double((top + 5 + 1023) << 20 | 1 << 19, 0);
    }
    __device__ __forceinline__ void add(double x) {
        const double before = high;
        high += x;
        low += x - (high - before);
    }
    __device__ __forceinline__ double upper() const { return high - constant; }
};

} // namespace cg
#endif
