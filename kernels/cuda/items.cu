// Runs the per-item kernels, with a thread for each item. Where rows are few, the longest would keep all the rest
// waiting, so each gets a warp.
#include "kernels/cuda/common.cuh"
#include "kernels/shared/item_kernels.h"

namespace cg {
namespace {

constexpr int most_threads = 256, few_rows = 30000;

#define CG_DEFINE(name)                                                                                         \
    __global__ void __launch_bounds__(most_threads) name##_kernel(const __grid_constant__ cg_##name##_args a) { \
        const int64_t i = a.items.begin + int64_t(blockIdx.x) * blockDim.x + threadIdx.x;                       \
        await_previous_kernel();                                                                                \
        if (i < a.items.end)                                                                                    \
            cg_##name##_item(&a, i);                                                                            \
    }
CG_ITEM_KERNELS(CG_DEFINE)

#define CG_DEFINE_ROW(name)                                                                                       \
    __global__ void __launch_bounds__(most_threads) name##_by_warps(const __grid_constant__ cg_##name##_args a) { \
        const int64_t i = a.items.begin + (blockIdx.x * most_threads + threadIdx.x) / CG_ROW_LANES;               \
        const unsigned lane = threadIdx.x % CG_ROW_LANES;                                                         \
        await_previous_kernel();                                                                                  \
        if (i >= a.items.end)                                                                                     \
            return;                                                                                               \
        const cg_row row = cg_##name##_row(&a, i);                                                                \
        double part = 0, sum = 0;                                                                                 \
        _Pragma("unroll 8") for (unsigned term = row.begin + lane; term < row.end; term += CG_ROW_LANES) part +=  \
            cg_##name##_term(&a, i, term);                                                                        \
        for (unsigned l = 0; l < min(row.end - row.begin, unsigned(CG_ROW_LANES)); l++)                           \
            sum += __shfl_sync(whole_warp, part, l);                                                              \
        if (lane == 0)                                                                                            \
            cg_##name##_store(&a, i, sum);                                                                        \
    }
CG_ROW_KERNELS(CG_DEFINE_ROW)

} // namespace

void load_items(cg_device *device) {
    resident_blocks(device, pick_kernel, most_threads, 0);
}

void items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items) {
    const int64_t count = items->end - items->begin;
    const Launch by_warps = {"rows", cg_ceil_div(count * CG_ROW_LANES, most_threads), most_threads, 0, true};
#define CG_TRY_WARPS(name)                              \
    if (kernel == CG_ITEMS_##name && count <= few_rows) \
        return launch(device, stream, by_warps, name##_by_warps, *reinterpret_cast<const cg_##name##_args *>(items));
    CG_ROW_KERNELS(CG_TRY_WARPS)
    // Small blocks spread a few items over all the multiprocessors.
    const unsigned threads = count < int64_t(device->multiprocessors) * most_threads ? 64 : most_threads;
    const Launch shape = {"items", cg_ceil_div(count, threads), threads, 0, true};
    switch (kernel) {
#define CG_CASE(name)     \
    case CG_ITEMS_##name: \
        return launch(device, stream, shape, name##_kernel, *reinterpret_cast<const cg_##name##_args *>(items));
        CG_ITEM_KERNELS(CG_CASE)
    }
}

} // namespace cg
