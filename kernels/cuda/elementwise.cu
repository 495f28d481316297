// Arithmetic and comparison. Both are bound by memory: a thread moves one 16-byte pack of each array.
#include "kernels/cuda/common.cuh"
#include "kernels/shared/elementwise.h"

namespace cg {
namespace {

constexpr int threads = 256;

template <class T> __device__ __forceinline__ T apply(const cg_arithmetic_args &p, T a, T b, int64_t i) {
    T out;
    bool fits = true;
    if constexpr (std::is_floating_point_v<T>)
        out = CG_APPLY_OPERATOR(p.op, a, b);
    else if constexpr (sizeof(T) == 4)
        fits = cg_apply_i32(p.op, a, b, &out);
    else
        fits = cg_apply_i64(p.op, a, b, &out);
    if (!fits)
        atomic_max(p.overflow, ~uint64_t(i));
    return out;
}

template <class T> __global__ void arithmetic_kernel(const __grid_constant__ cg_arithmetic_args p) {
    constexpr int n = Pack<T>::size;
    const int64_t first = (int64_t(blockIdx.x) * threads + threadIdx.x) * n;
    const T *a = static_cast<const T *>(p.a) + first, *b = static_cast<const T *>(p.b) + first;
    const T number = std::is_floating_point_v<T> ? T(p.real) : T(p.integer);
    T *out = static_cast<T *>(p.out) + first;
    if (first + n > p.count) {
        for (int e = 0; first + e < p.count; e++)
            out[e] = apply(p, a[e], p.b ? b[e] : number, first + e);
        return;
    }
    Pack<T> x = *reinterpret_cast<const Pack<T> *>(a), y = {};
    if (p.b)
        y = *reinterpret_cast<const Pack<T> *>(b);
#pragma unroll
    for (int e = 0; e < n; e++)
        x.v[e] = apply(p, x.v[e], p.b ? y.v[e] : number, first + e);
    *reinterpret_cast<Pack<T> *>(out) = x;
}

__global__ void compare_kernel(const __grid_constant__ cg_compare_args p) {
    const int64_t i = int64_t(blockIdx.x) * threads + threadIdx.x;
    const int differing = __syncthreads_count(i < p.count && cg_compare_pair(&p, i));
    if (threadIdx.x == 0)
        atomic_add(p.differing, differing);
}

} // namespace

void arithmetic(cg_device *device, cg_stream stream, const cg_arithmetic_args *args) {
    with_type(args->type, [&](auto zero) {
        using T = decltype(zero);
        int64_t blocks = cg_ceil_div(args->count, threads * Pack<T>::size);
        launch(device, stream, {"arithmetic", blocks, threads}, arithmetic_kernel<T>, *args);
    });
}

void compare(cg_device *device, cg_stream stream, const cg_compare_args *args) {
    launch(device, stream, {"compare", cg_ceil_div(args->count, threads), threads}, compare_kernel, *args);
}

} // namespace cg
