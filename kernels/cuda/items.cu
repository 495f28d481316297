// Runs the per-item kernels, with a thread for each item.
#include "kernels/cuda/common.cuh"
#include "kernels/shared/item_kernels.h"

namespace cg {
namespace {

constexpr int most_threads = 256;

#define CG_DEFINE(name)                                                                                         \
    __global__ void __launch_bounds__(most_threads) name##_kernel(const __grid_constant__ cg_##name##_args a) { \
        const int64_t i = a.items.begin + int64_t(blockIdx.x) * blockDim.x + threadIdx.x;                       \
        await_previous_kernel();                                                                                \
        if (i < a.items.end)                                                                                    \
            cg_##name##_item(&a, i);                                                                            \
    }
CG_ITEM_KERNELS(CG_DEFINE)

} // namespace

void load_items(cg_device *device) {
    resident_blocks(device, pick_kernel, most_threads, 0);
}

void items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items) {
    const int64_t count = items->end - items->begin;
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
