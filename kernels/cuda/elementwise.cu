// The comparison of two arrays.
#include "kernels/cuda/common.cuh"
#include "kernels/shared/elementwise.h"

namespace cg {
namespace {

constexpr int threads = 256;

__global__ void compare_kernel(const __grid_constant__ cg_compare_args p) {
    const int64_t i = int64_t(blockIdx.x) * threads + threadIdx.x;
    const int differing = __syncthreads_count(i < p.count && cg_compare_pair(&p, i));
    if (threadIdx.x == 0)
        atomic_add(p.differing, differing);
}

} // namespace

void compare(cg_device *device, cg_stream stream, const cg_compare_args *args) {
    launch(device, stream, {"compare", cg_ceil_div(args->count, threads), threads}, compare_kernel, *args);
}

} // namespace cg
