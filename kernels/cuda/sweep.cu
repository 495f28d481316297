// Chooses the kernel for a pass. One level at a time needs no shared memory, so it runs on any card.
#include "kernels/cuda/sweep_common.cuh"

namespace cg {
namespace {

constexpr int threads = 256;

template <class T> __global__ void sweep_once(const __grid_constant__ cg_sweep_args a, unsigned blocks_per_line) {
    const cg_grid &grid = a.grid;
    const unsigned line = blockIdx.x / blocks_per_line;
    const int64_t i = a.begin + line / unsigned(grid.n[1]), j = line % unsigned(grid.n[1]);
    const int64_t k = int64_t(blockIdx.x % blocks_per_line) * threads + threadIdx.x;
    if (k >= grid.n[2])
        return;
    const int64_t at = i * grid.plane + j * grid.pitch + k, row = grid.first + i;
    auto u = [&](int64_t step) { return a.from ? static_cast<const T *>(a.from)[at + step] : T(0); };
    T value = u(0);
    bool is_free = row > 0 && row < grid.n[0] - 1 && k > 0 && k < grid.n[2] - 1 &&
                   (grid.dims == 2 || (j > 0 && j < grid.n[1] - 1));
    if (is_free && (a.colour == CG_EVERY_CELL || ((row + j + k) & 1) == a.colour)) {
        T sum = (u(-grid.pitch) + u(-1)) + (u(grid.pitch) + u(1));
        if (grid.dims == 3)
            sum = (sum + u(-grid.plane)) + u(grid.plane);
        sum += a.source ? static_cast<const T *>(a.source)[at] : T(a.constant);
        T average = grid.dims == 2 ? sum * T(0.25) : sixth(sum);
        value = a.omega == 1 ? average : relaxed(value, average, T(a.omega));
    }
    static_cast<T *>(a.to)[at] = value;
}

void run_once(cg_device *device, cg_stream stream, const cg_sweep_args &a) {
    int64_t blocks_per_line = cg_ceil_div(a.grid.n[2], threads);
    launch(device, stream, {"single sweep", blocks_per_line * a.grid.n[1] * (a.end - a.begin), threads},
           a.type == CGDIST_F32 ? sweep_once<float> : sweep_once<double>, a, unsigned(blocks_per_line));
}

SweepKernel choose(cg_device *device, const cg_sweep_args &a) {
    const bool single = a.type == CGDIST_F32;
    const SweepKernel fused = a.grid.dims == 3 ? (single ? fused_3d<float> : fused_3d<double>)(device, a)
                                               : (single ? fused_2d<float> : fused_2d<double>)(device, a);
    return int64_t(fused.shared) <= device->max_shared_memory ? fused : SweepKernel{1, 0, run_once};
}

} // namespace

int sweep_depth(cg_device *device, const cg_sweep_args *args) {
    return choose(device, *args).depth;
}

void sweep(cg_device *device, cg_stream stream, const cg_sweep_args *args) {
    (args->levels == 1 ? run_once : choose(device, *args).run)(device, stream, *args);
}

} // namespace cg
