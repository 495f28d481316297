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

// The uniform rule, a cell to a thread.
template <class T>
__global__ void weigh_once(const __grid_constant__ cg_sweep_args a, const __grid_constant__ Weights<T> w) {
    const cg_grid &grid = a.grid;
    const int64_t at = a.begin * grid.plane + int64_t(blockIdx.x) * threads + threadIdx.x;
    const int64_t index[3] = {at / grid.plane, at % grid.plane / grid.pitch, at % grid.pitch};
    if (index[0] >= a.end || index[2] >= grid.n[2])
        return;
    const T *u = static_cast<const T *>(a.from);
    T next[3][2], weight[3];
    bool changes = (!a.state || a.state[at] == CG_FREE) &&
                   (a.colour == CG_EVERY_CELL || (grid.first + index[0] + index[1] + index[2]) % 2 == a.colour);
    int place = 0;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const int64_t own = index[axis] + (axis == 0 ? grid.first : 0);
        const cg_spot spot = cg_spot_at(&a, CG_UNIFORM_RULE, axis, own);
        changes &= spot.free;
        place = 3 * place + spot.place;
        weight[axis] = w.weight(axis, spot.place);
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const cg_spot other = cg_spot_at(&a, CG_UNIFORM_RULE, axis, own + 2 * side - 1);
            const int64_t step =
                axis == 0 ? (cg_stored_row(&a, CG_UNIFORM_RULE, index[0] + 2 * side - 1) - index[0]) * grid.plane
                          : (other.index - own) * (axis == 1 ? grid.pitch : 1);
            next[axis][side] = other.exists ? u[at + step] : T(0);
        }
    }
    T sum = fma(weight[0], next[0][0], a.source ? w.source * static_cast<const T *>(a.source)[at] : w.constant);
    if (grid.dims == 3)
        sum = fma(weight[1], next[1][0] + next[1][1], sum);
    sum = fma(weight[0], next[0][1], fma(weight[2], next[2][0] + next[2][1], sum));
    sum = w.template finish<true, true>(w.at, place, sum, u[at]);
    static_cast<T *>(a.to)[at] = changes ? sum : u[at];
}

template <class T> void run_uniform_once(cg_device *device, cg_stream stream, const cg_sweep_args &a) {
    launch(device, stream, {"single sweep", cg_ceil_div((a.end - a.begin) * a.grid.plane, threads), threads},
           weigh_once<T>, a, Weights<T>(a));
}

void run_once(cg_device *device, cg_stream stream, const cg_sweep_args &a) {
    assert(a.rule != CG_LINKED_RULE);
    if (a.rule == CG_UNIFORM_RULE)
        return (a.type == CGDIST_F32 ? run_uniform_once<float> : run_uniform_once<double>)(device, stream, a);
    const int64_t blocks_per_line = cg_ceil_div(a.grid.n[2], threads);
    const auto kernel = a.grid.dims == 2 ? (a.type == CGDIST_F32 ? sweep_once<float, 2> : sweep_once<double, 2>)
                                         : (a.type == CGDIST_F32 ? sweep_once<float, 3> : sweep_once<double, 3>);
    launch(device, stream,
           {"single sweep", blocks_per_line * a.grid.n[1] * cg_ceil_div(a.end - a.begin, rows_at_once), threads},
           kernel, a, unsigned(blocks_per_line));
}

template <class T> SweepKernel fused(const cg_device *device, const cg_sweep_args &a) {
    if (a.rule == CG_PLAIN_RULE)
        return a.grid.dims == 2 ? plain_2d<T>(device, a) : plain_3d<T>(device, a);
    return a.grid.dims == 2 ? general_2d<T>(device, a) : general_3d<T>(device, a);
}

SweepKernel choose(cg_device *device, const cg_sweep_args &a) {
    const SweepKernel kernel = a.type == CGDIST_F32 ? fused<float>(device, a) : fused<double>(device, a);
    const bool within_reach = a.rule == CG_PLAIN_RULE || a.grid.dims == 2 || a.grid.plane < 1 << 30; // see LineCursor
    return within_reach && fits(device, kernel) ? kernel : SweepKernel{1, 0, run_once};
}

} // namespace

int sweep_depth(cg_device *device, const cg_sweep_args *args) {
    return choose(device, *args).depth;
}

void sweep(cg_device *device, cg_stream stream, const cg_sweep_args *args) {
    (args->sweeps == 1 ? run_once : choose(device, *args).run)(device, stream, *args);
}

} // namespace cg
