// Chooses the kernel for a pass. One level at a time needs no shared memory, so it runs on any card.
#include "kernels/cuda/sweep_common.cuh"

namespace cg {
namespace {

constexpr int threads = 256, rows_at_once = 8;

// A thread goes down a few rows, and keeps the cells above and below in registers.
template <class T, int DIMS>
__global__ void sweep_once(const __grid_constant__ cg_sweep_args a, unsigned blocks_per_line) {
    const cg_grid &grid = a.grid;
    const unsigned line = blockIdx.x / blocks_per_line, lines = DIMS == 2 ? 1 : unsigned(grid.n[1]);
    const int64_t top = a.begin + int64_t(line / lines) * rows_at_once, j = line % lines;
    const int64_t k = int64_t(blockIdx.x % blocks_per_line) * threads + threadIdx.x;
    if (k >= grid.n[2])
        return;
    const bool free_column = k > 0 && k < grid.n[2] - 1 && (DIMS == 2 || (j > 0 && j < grid.n[1] - 1));
    const int64_t first = top * grid.plane + j * grid.pitch + k;
    const int rows = int(cg_min(rows_at_once, a.end - top)), free_begin = grid.first + top == 0;
    const int free_end = int(cg_min(rows, grid.n[0] - 1 - grid.first - top)),
              parity = int(grid.first + top + j + k) & 1;
    auto u = [&](bool wanted, int r, int64_t step) {
        return wanted ? __ldg(static_cast<const T *>(a.from) + first + r * grid.plane + step) : T(0);
    };
    T column[rows_at_once + 2];
#pragma unroll
    for (int r = -1; r <= rows_at_once; r++)
        column[r + 1] = u(r >= free_begin - 1 && r <= free_end, r, 0);
#pragma unroll
    for (int r = 0; r < rows_at_once; r++) {
        const bool changes = free_column && r >= free_begin && r < free_end &&
                             (a.colour == CG_EVERY_CELL || (parity + r) % 2 == a.colour);
        const T up = DIMS == 2 ? column[r] : u(changes, r, -grid.pitch),
                down = DIMS == 2 ? column[r + 2] : u(changes, r, grid.pitch);
        T sum = (up + u(changes, r, -1)) + (down + u(changes, r, 1));
        if (DIMS == 3)
            sum = (sum + column[r]) + column[r + 2];
        sum += changes && a.source ? __ldg(static_cast<const T *>(a.source) + first + r * grid.plane) : T(a.constant);
        const T average = DIMS == 2 ? sum * T(0.25) : sixth(sum), old = column[r + 1];
        if (r < rows)
            static_cast<T *>(a.to)[first + r * grid.plane] = !changes       ? old
                                                             : a.omega == 1 ? average
                                                                            : relaxed(old, average, T(a.omega));
    }
}

void run_once(cg_device *device, cg_stream stream, const cg_sweep_args &a) {
    const int64_t blocks_per_line = cg_ceil_div(a.grid.n[2], threads);
    const auto kernel = a.grid.dims == 2 ? (a.type == CGDIST_F32 ? sweep_once<float, 2> : sweep_once<double, 2>)
                                         : (a.type == CGDIST_F32 ? sweep_once<float, 3> : sweep_once<double, 3>);
    launch(device, stream,
           {"single sweep", blocks_per_line * a.grid.n[1] * cg_ceil_div(a.end - a.begin, rows_at_once), threads},
           kernel, a, unsigned(blocks_per_line));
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
    (args->sweeps == 1 ? run_once : choose(device, *args).run)(device, stream, *args);
}

} // namespace cg
