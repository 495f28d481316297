// Reductions along an axis. A block's threads lie along the inner axis (x), the reduced one (y) and the outer one (z),
// in proportions that follow the shape, so that loads stay coalesced. The threads along y merge their records in a
// tree.
#include "kernels/cuda/batch.cuh"
#include "kernels/cuda/common.cuh"
#include "kernels/shared/axis.h"

namespace cg {
namespace {

constexpr int threads = 256, in_flight = 8;

template <class T, cg_axis_kind KIND>
__global__ void __launch_bounds__(threads) axis_kernel(const cg_axis_args p, unsigned blocks_across) {
    constexpr int words = KIND == CG_AXIS_MOMENTS ? CG_RECORD_MOST : CG_RECORD_SQUARES;
    __shared__ double posted[words][threads];
    const int64_t inner = int64_t(blockIdx.x % blocks_across) * blockDim.x + threadIdx.x;
    const int64_t outer = int64_t(blockIdx.x / blocks_across) * blockDim.z + threadIdx.z;
    const bool exists = inner < p.inner && outer < p.outer;
    double record[words] = {};
    if (exists) {
        const T *at = static_cast<const T *>(p.data) + (outer * p.length + threadIdx.y) * p.inner + inner;
        const int64_t step = blockDim.y * p.inner;
        int64_t left = (p.length - threadIdx.y + blockDim.y - 1) / blockDim.y;
        auto add = [&](T x) { cg_record_add(record, KIND, dtype_of<T>, double(x), int64_t(x)); };
        for (; left >= in_flight; left -= in_flight, at += in_flight * step) {
            T x[in_flight];
#pragma unroll
            for (int i = 0; i < in_flight; i++)
                x[i] = at[i * step];
            if constexpr (std::is_same_v<T, float> && KIND == CG_AXIS_SUM) {
                double total;
                if (sum_without_rounding(x, total)) {
                    record[CG_RECORD_VALID] += in_flight;
                    cg_record_absorb(record, CG_RECORD_SUM, CG_SUM_TERMS, total);
                    continue;
                }
            }
#pragma unroll
            for (int i = 0; i < in_flight; i++)
                add(x[i]);
        }
#pragma unroll 1
        for (; left > 0; left--, at += step)
            add(*at);
    }
    const int me = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    double other[words] = {};
    for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
#pragma unroll
        for (int w = 0; w < words; w++)
            if (threadIdx.y >= half && threadIdx.y < 2 * half)
                posted[w][me] = record[w];
        __syncthreads();
        if (threadIdx.y < half) {
#pragma unroll
            for (int w = 0; w < words; w++)
                other[w] = posted[w][me + half * blockDim.x];
            cg_record_merge(record, other, KIND);
        }
    }
    if (!exists || threadIdx.y != 0)
        return;
    double *total = p.records + (outer * p.inner + inner) * cg_record_words(KIND);
#pragma unroll
    for (int w = 0; w < cg_record_words(KIND); w++)
        other[w] = total[w];
    cg_record_merge(record, other, KIND);
#pragma unroll
    for (int w = 0; w < cg_record_words(KIND); w++)
        total[w] = record[w];
}

// The least power of two that is at least `wanted`, up to `most`.
unsigned power_of_two(int64_t wanted, unsigned most) {
    unsigned power = 1;
    while (power < wanted && power < most)
        power *= 2;
    return power;
}

} // namespace

void axis(cg_device *device, cg_stream stream, const cg_axis_args *p) {
    // Along the reduced axis: enough threads to fill a warp and then the card, while each keeps some work.
    const int64_t card = int64_t(device->multiprocessors) * 2048;
    dim3 block(power_of_two(p->inner, 32));
    int64_t wanted = cg_max(32 / block.x, card / (p->outer * p->inner));
    block.y = power_of_two(cg_min(wanted, p->length / in_flight), threads / block.x);
    block.z = power_of_two(p->outer, cg_min(64, threads / (block.x * block.y)));
    block.x = power_of_two(p->inner, threads / (block.y * block.z));
    const int64_t across = cg_ceil_div(p->inner, block.x);
    with_type(p->type, [&](auto zero) {
        using T = decltype(zero);
        auto kernel = p->kind == CG_AXIS_SUM       ? axis_kernel<T, CG_AXIS_SUM>
                      : p->kind == CG_AXIS_MOMENTS ? axis_kernel<T, CG_AXIS_MOMENTS>
                      : p->kind == CG_AXIS_MIN     ? axis_kernel<T, CG_AXIS_MIN>
                                                   : axis_kernel<T, CG_AXIS_MAX>;
        launch(device, stream, {"axis reduction", across * cg_ceil_div(p->outer, block.z), block}, kernel, *p,
               unsigned(across));
    });
}

} // namespace cg
