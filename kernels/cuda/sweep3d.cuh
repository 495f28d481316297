// Several 3D sweeps in one pass over memory.
//
// A block owns a tile of (WARPS VY) x (32 VX) cells and streams through the planes. A thread keeps its VY x VX patch of
// the last two planes of each of the D levels in registers. Neighbours along a line come by shuffles, and the lines
// above and below a warp's patch through shared memory; those belong to the plane of the step before, so one barrier a
// plane serves all levels. Planes arrive through a private ring of asynchronous copies. Tiles overlap by D.
#ifndef CG_CUDA_SWEEP3D_CUH
#define CG_CUDA_SWEEP3D_CUH

#include "kernels/cuda/sweep_common.cuh"

namespace cg {

template <class T, int VX, int VY, int WARPS, int D, int BLOCKS, Source SOURCE, bool RELAX> struct Tile {
    using Piece = Pack<T, VX>;
    static constexpr int threads = 32 * WARPS, blocks = BLOCKS, depth = D, lead = 2 * D + 2;
    static constexpr int margin = (D + VX - 1) / VX * VX, stride_x = 32 * VX - 2 * margin;
    static constexpr int stride_y = WARPS * VY - 2 * D;
    static constexpr int source_slots = SOURCE == Source::array ? D + 1 : 0;
    static constexpr size_t shared = size_t((2 + source_slots) * VY + 2 * D * 2) * threads * sizeof(Piece);
    static_assert(VX * VY <= 32 && VY >= 2);

    // The two planes of a level take turns as the centre and as the one behind it, which the new plane replaces.
    Piece planes[2][D][VY] = {};

    // Feeds the first level one line of the new plane, and leaves in x the last level's result. `update` has a bit for
    // each cell that changes, and `edges` the first and last line of every thread's patch, for each level.
    template <int TURN>
    __device__ __forceinline__ void line(int y, Piece &x, const unsigned (&update)[D], Piece *edges,
                                         const Piece (&source)[D], T omega) {
        auto edge = [&](int turn, int l, int last) { return edges + ((turn * D + l) * 2 + last) * threads; };
        auto &centre = planes[TURN], &back = planes[1 - TURN];
        const int me = threadIdx.x;
        Piece sum[D];
#pragma unroll
        for (int l = 0; l < D; l++) {
            const Piece &here = centre[l][y];
            const Piece up = y > 0 ? centre[l][y - 1] : edge(TURN, l, 1)[me >= 32 ? me - 32 : me];
            const Piece down = y + 1 < VY ? centre[l][y + 1] : edge(TURN, l, 0)[me + 32 < threads ? me + 32 : me];
            const T west = __shfl_up_sync(whole_warp, here.v[VX - 1], 1);
            const T east = __shfl_down_sync(whole_warp, here.v[0], 1);
#pragma unroll
            for (int e = 0; e < VX; e++) {
                const T left = e > 0 ? here.v[e - 1] : west, right = e + 1 < VX ? here.v[e + 1] : east;
                sum[l].v[e] = ((up.v[e] + left) + (down.v[e] + right)) + back[l][y].v[e];
            }
        }
#pragma unroll
        for (int l = 0; l < D; l++) {
            back[l][y] = x;
            if (y == 0 || y == VY - 1)
                edge(1 - TURN, l, y > 0)[me] = x;
#pragma unroll
            for (int e = 0; e < VX; e++) {
                const T old = centre[l][y].v[e], all = sum[l].v[e] + x.v[e];
                const T average = sixth(SOURCE == Source::none ? all : all + source[l].v[e]);
                x.v[e] = !(update[l] >> (y * VX + e) & 1) ? old : RELAX ? relaxed(old, average, omega) : average;
            }
        }
    }

    __device__ __forceinline__ void pass(const cg_sweep_args &a, int tiles_x, int tiles_y, int height) {
        extern __shared__ uint4 memory[];
        Piece *ring = reinterpret_cast<Piece *>(memory) + threadIdx.x;
        Piece *edges = reinterpret_cast<Piece *>(memory) + 2 * VY * threads;
        Piece *sources = edges + 2 * D * 2 * threads + threadIdx.x;
        const int patch_x = threadIdx.x % 32 * VX, patch_y = threadIdx.x / 32 * VY;
        const int64_t x0 = int64_t(blockIdx.x % tiles_x) * stride_x - margin + patch_x;
        const int64_t y0 = int64_t(blockIdx.x / tiles_x % tiles_y) * stride_y - D + patch_y;
        const int64_t begin = a.begin + int64_t(blockIdx.x / tiles_x / tiles_y) * height;
        const int64_t end = cg_min(begin + height, a.end), top = begin - D;
        // From here on, planes count from `top`.
        const RowRange readable = readable_rows(a, begin, end);
        const int read_begin = int(readable.begin - top), read_end = int(readable.end - top);
        const int free_begin = int(cg_max(1 - a.grid.first - top, read_begin));
        const int free_end = int(cg_min(a.grid.n[0] - 1 - a.grid.first - top, read_end));
        const int steps = int(end - top) + D;
        unsigned free_cells = 0, even = 0, lines = 0, kept = 0;
        for (int y = 0; y < VY; y++) {
            bool inside = y0 + y >= 0 && y0 + y < a.grid.n[1] && x0 >= 0 && x0 < a.grid.n[2];
            lines |= unsigned(inside) << y;
            kept |= unsigned(inside && patch_y + y >= D && patch_y + y < D + stride_y && patch_x >= margin &&
                             patch_x < margin + stride_x)
                    << y;
            for (int e = 0; e < VX; e++) {
                bool is_free = y0 + y > 0 && y0 + y < a.grid.n[1] - 1 && x0 + e > 0 && x0 + e < a.grid.n[2] - 1;
                free_cells |= unsigned(is_free) << (y * VX + e);
                even |= unsigned((a.grid.first + top + y0 + y + x0 + e + a.colour) & 1) << (y * VX + e);
            }
        }
        const int64_t origin = top * a.grid.plane + y0 * a.grid.pitch + x0;
        // The addresses move on by a plane at a time. They may lie outside the field where nothing is read or written.
        const T *from = static_cast<const T *>(a.from) + origin;
        const T *source_plane = static_cast<const T *>(a.source) + origin + a.grid.plane;
        T *to = static_cast<T *>(a.to) + origin - D * a.grid.plane;
        auto lines_to_fetch = [&](int plane) { return plane >= read_begin && plane < read_end ? lines : 0; };
        auto fetch = [&](int slot, int y, unsigned wanted) {
            copy_async<sizeof(Piece)>(ring + (slot * VY + y) * threads, from + y * a.grid.pitch,
                                      wanted >> y & 1 ? sizeof(Piece) : 0);
        };
        // A source plane is first used a step later than the field's, and takes the place of one just used last.
        auto fetch_source = [&](int plane, int y) {
            if constexpr (SOURCE == Source::array)
                copy_async<sizeof(Piece)>(
                    sources + (plane % source_slots * VY + y) * threads, source_plane + y * a.grid.pitch,
                    plane >= free_begin && plane < free_end && (lines >> y & 1) ? sizeof(Piece) : 0);
        };
        for (int plane = 0; plane < 2; plane++, from += a.grid.plane) {
            for (int y = 0; y < VY; y++)
                fetch(plane, y, lines_to_fetch(plane));
            commit_copies();
        }

        auto advance = [&](int step, auto turn) {
            // Level l works on plane step - l - 1 in half-sweep l, so one colour pattern serves a whole step.
            const unsigned cells = free_cells & (a.colour == CG_EVERY_CELL ? ~0U : turn.value ? ~even : even);
            const unsigned wanted = lines_to_fetch(step + 2), stored = step >= 2 * D && step < steps ? kept : 0;
            unsigned update[D];
#pragma unroll
            for (int l = 0; l < D; l++)
                update[l] = l < a.sweeps && step - l - 1 >= free_begin && step - l - 1 < free_end ? cells : 0;
            await_copies<1>();
#pragma unroll
            for (int y = 0; y < VY; y++) {
                Piece x = ring[(turn.value * VY + y) * threads], source[D];
#pragma unroll
                for (int l = 0; l < D; l++) {
                    for (T &g : source[l].v)
                        g = T(a.constant);
                    if constexpr (SOURCE == Source::array)
                        source[l] = sources[((step + source_slots - 1 - l) % source_slots * VY + y) * threads];
                }
                line<turn.value>(y, x, update, edges, source, T(a.omega));
                fetch(turn.value, y, wanted);
                fetch_source(step + 1, y);
                store_if(stored >> y & 1, to + y * a.grid.pitch, x);
            }
            commit_copies();
            from += a.grid.plane;
            source_plane += a.grid.plane;
            to += a.grid.plane;
            __syncthreads();
        };
#pragma unroll 1
        for (int step = 0; step < steps; step += 2) {
            advance(step, std::integral_constant<int, 0>());
            advance(step + 1, std::integral_constant<int, 1>());
        }
        await_copies<0>();
    }
};

template <class S>
__global__ void __launch_bounds__(S::threads, S::blocks)
    sweep_tiles(const __grid_constant__ cg_sweep_args a, int tiles_x, int tiles_y, int height) {
    S tile;
    tile.pass(a, tiles_x, tiles_y, height);
}

template <class S> SweepKernel tile_kernel() {
    return {S::depth, S::shared, [](cg_device *device, cg_stream stream, const cg_sweep_args &a) {
                auto kernel = sweep_tiles<S>;
                int64_t tiles_x = cg_ceil_div(a.grid.n[2], S::stride_x),
                        tiles_y = cg_ceil_div(a.grid.n[1], S::stride_y);
                int64_t rows = a.end - a.begin, tiles = tiles_x * tiles_y;
                int resident = resident_blocks(device, kernel, S::threads, S::shared);
                int64_t height = segment_height(rows, tiles, resident, S::lead);
                launch(device, stream, {"fused 3D sweeps", tiles * cg_ceil_div(rows, height), S::threads, S::shared},
                       kernel, a, int(tiles_x), int(tiles_y), int(height));
            }};
}

} // namespace cg
#endif
