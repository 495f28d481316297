// Short cuts for exact sums: a few values with like exponents add up in one or two doubles without any rounding.
#ifndef CG_CUDA_BATCH_CUH
#define CG_CUDA_BATCH_CUH

namespace cg {

// Bounds on some values, not counting zeros: 2^low <= |x| < 2^high, unless x is subnormal. NaN and infinity lie above
// all others.
struct Exponents {
    int low, high;

    __device__ __forceinline__ bool within(int limit) const { return high <= limit && low >= -limit; }
};

// From keys that are 0 for a zero, and have the biased exponent from bit SHIFT up.
template <int N, int SHIFT, int BIAS, class Key> __device__ __forceinline__ Exponents exponents_by(Key key) {
    unsigned least = ~0U, most = 0; // `least` is one less, so that zeros do not count
#pragma unroll
    for (int i = 0; i < N; i++) {
        least = min(least, key(i) - 1);
        most = max(most, key(i));
    }
    return most ? Exponents{int(least >> SHIFT) - BIAS, int(most >> SHIFT) - BIAS + 1} : Exponents{0, 0};
}

template <int N> __device__ __forceinline__ Exponents exponents_of(const float (&x)[N]) {
    return exponents_by<N, 24, 127>([&](int i) { return __float_as_uint(x[i]) * 2; });
}

template <int N> __device__ __forceinline__ Exponents exponents_of(const double (&x)[N]) {
    return exponents_by<N, 21, 1023>(
        [&](int i) { return unsigned(__double2hiint(x[i])) * 2 + (__double2loint(x[i]) != 0); });
}

// No weight is subnormal, so its top word tells all.
template <int N> __device__ __forceinline__ Exponents exponents_of_weights(const double (&w)[N]) {
    return exponents_by<N, 20, 1023>([&](int i) { return unsigned(__double2hiint(w[i])); });
}

// Adds up at most 16 numbers below 2^top. They are cut at a fixed place by adding them to a large constant; the parts
// below the cut add up exactly if none has a bit below 2^(top - bits).
struct CutSum {
    static constexpr int bits = 97;
    double constant, high, low = 0;

    __device__ __forceinline__ explicit CutSum(int top) {
        high = constant = __hiloint2double((top + 5 + 1023) << 20 | 1 << 19, 0);
    }
    __device__ __forceinline__ void add(double x) {
        const double before = high;
        high += x;
        low += x - (high - before);
    }
    __device__ __forceinline__ void add(double x, double factor) {
        const double before = high;
        high = fma(x, factor, high);
        low += fma(x, factor, before - high);
    }
    __device__ __forceinline__ double upper() const { return high - constant; }
};

// Gives whether `sum` has been set to the exact and finite sum of the values.
template <int N> __device__ __forceinline__ bool sum_without_rounding(const float (&x)[N], double &sum) {
    static_assert(N <= 16);
    const Exponents e = exponents_of(x);
    if (e.high - e.low > 53 - 23 - 4 || !e.within(128))
        return false;
    sum = x[0];
#pragma unroll
    for (int i = 1; i < N; i++)
        sum += x[i];
    return true;
}

} // namespace cg
#endif
