// 2D sweeps on a grid so small that launches, not memory, set the pace. BARE is without a source or relaxation.
//
// A block holds a whole tile of (WARPS VY) x (32 VX) cells in registers and sweeps it up to D times, with one barrier
// for each. Tiles overlap by D. There is no pipeline to fill, which is what the streaming kernel would spend its time
// on.
#ifndef CG_CUDA_SWEEP_SMALL_CUH
#define CG_CUDA_SWEEP_SMALL_CUH

#include "kernels/cuda/sweep_common.cuh"

namespace cg {

template <class T, int VY, int WARPS, int D, bool BARE> struct SmallTile {
    using Piece = Pack<T>;
    static constexpr int vx = Piece::size, threads = 32 * WARPS, depth = D;
    static constexpr int stride_x = 32 * vx - 2 * D, stride_y = WARPS * VY - 2 * D;
    static constexpr size_t shared = 2 * 2 * threads * sizeof(Piece);
    static_assert(D % vx == 0 && vx * VY <= 32);

    static int64_t tiles(int64_t rows, int64_t columns) {
        return cg_ceil_div(rows, stride_y) * cg_ceil_div(columns, stride_x);
    }

    static __device__ __forceinline__ void pass(const cg_sweep_args &a, int tiles_x) {
        extern __shared__ uint4 memory[];
        const int me = threadIdx.x, patch_x = me % 32 * vx, patch_y = me / 32 * VY;
        const int64_t x0 = int64_t(blockIdx.x % tiles_x) * stride_x - D + patch_x;
        const int64_t y0 = a.begin + int64_t(blockIdx.x / tiles_x) * stride_y - D + patch_y;
        const RowRange readable = readable_rows(a, a.begin, a.end);
        const bool inside = x0 >= 0 && x0 < a.grid.n[2];
        const int64_t row = a.grid.first + y0;
        unsigned columns = 0, chequer = 0, free_cells = 0, colour = 0;
        for (int e = 0; e < vx; e++) {
            columns |= unsigned(x0 + e > 0 && x0 + e < a.grid.n[2] - 1) << e;
            chequer |= unsigned(((row + x0 + e) & 1) == a.colour) << e;
        }
        for (int y = 0; y < VY; y++) {
            free_cells |= (row + y > 0 && row + y < a.grid.n[0] - 1 ? columns : 0) << y * vx;
            colour |= (y % 2 ? chequer ^ ((1U << vx) - 1) : chequer) << y * vx;
        }
        await_previous_kernel();
        Piece u[VY] = {}, source[VY];
#pragma unroll
        for (int y = 0; y < VY; y++) {
            const int64_t at = (y0 + y) * a.grid.pitch + x0;
            for (T &g : source[y].v)
                g = T(a.constant);
            if (inside && readable.has(y0 + y))
                u[y] = *reinterpret_cast<const Piece *>(static_cast<const T *>(a.from) + at);
            if (!BARE && inside && readable.has(y0 + y) && a.source)
                source[y] = *reinterpret_cast<const Piece *>(static_cast<const T *>(a.source) + at);
        }
        for (int level = 0; level < a.sweeps; level++, colour = ~colour) {
            Piece *edges = reinterpret_cast<Piece *>(memory) + level % 2 * 2 * threads;
            edges[me] = u[0];
            edges[threads + me] = u[VY - 1];
            __syncthreads();
            const unsigned update = a.colour == CG_EVERY_CELL ? free_cells : free_cells & colour;
            Piece up = edges[threads + (me >= 32 ? me - 32 : me)];
#pragma unroll
            for (int y = 0; y < VY; y++) {
                const Piece here = u[y], down = y + 1 < VY ? u[y + 1] : edges[me + 32 < threads ? me + 32 : me];
                const T west = __shfl_up_sync(whole_warp, here.v[vx - 1], 1);
                const T east = __shfl_down_sync(whole_warp, here.v[0], 1);
#pragma unroll
                for (int e = 0; e < vx; e++) {
                    const T left = e > 0 ? here.v[e - 1] : west, right = e + 1 < vx ? here.v[e + 1] : east;
                    const T sum = (up.v[e] + left) + (down.v[e] + right),
                            average = (BARE ? sum : sum + source[y].v[e]) * T(0.25);
                    const T value = !BARE && a.omega != 1 ? relaxed(here.v[e], average, T(a.omega)) : average;
                    u[y].v[e] = update >> (y * vx + e) & 1 ? value : here.v[e];
                }
                up = here;
            }
        }
#pragma unroll
        for (int y = 0; y < VY; y++)
            if (inside && patch_x >= D && patch_x < D + stride_x && patch_y + y >= D && patch_y + y < D + stride_y &&
                y0 + y < a.end)
                *reinterpret_cast<Piece *>(static_cast<T *>(a.to) + (y0 + y) * a.grid.pitch + x0) = u[y];
    }
};

template <class S>
__global__ void __launch_bounds__(S::threads) sweep_small(const __grid_constant__ cg_sweep_args a, int tiles_x) {
    S::pass(a, tiles_x);
}

template <class S> SweepKernel small_kernel() {
    return {S::depth, S::shared, [](cg_device *device, cg_stream stream, const cg_sweep_args &a) {
                launch(device, stream,
                       {"small 2D sweeps", S::tiles(a.end - a.begin, a.grid.n[2]), S::threads, S::shared, true},
                       sweep_small<S>, a, int(cg_ceil_div(a.grid.n[2], S::stride_x)));
            }};
}

} // namespace cg
#endif
