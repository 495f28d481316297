// Many 2D sweeps in one pass over memory.
//
// A block streams down a strip of 32 V columns. Its W warps form a pipeline in time: each applies L levels to the rows
// that the warp before it left in shared memory, R rows between barriers. A lane keeps, for each level, V cells of the
// current row and their sums up + left. A cell's down + right is the up + left of the cell diagonally below it, so an
// update costs two additions and a multiplication, and a row of V cells two shuffles. Strips overlap by the depth L W.
#ifndef CG_CUDA_SWEEP2D_CUH
#define CG_CUDA_SWEEP2D_CUH

#include "kernels/cuda/sweep_common.cuh"

namespace cg {

template <class T, int V, int L, int W, int R, int BLOCKS, Source SOURCE, bool RED_BLACK> struct Strip {
    using Piece = Pack<T>;
    static constexpr int threads = 32 * W, blocks = BLOCKS, depth = L * W;
    static constexpr int pieces = V / Piece::size, row_pieces = 32 * pieces;
    static constexpr int margin = (depth + Piece::size - 1) / Piece::size * Piece::size, stride = 32 * V - 2 * margin;
    // Source rows stay in a ring from their arrival until the last warp has had them.
    static constexpr int ring = SOURCE == Source::array ? (W + 1) * R + (W - 1) * L + 1 : 0;
    static constexpr size_t shared = size_t((W + 1) * 2 * R + ring) * row_pieces * sizeof(Piece);
    static_assert(V % Piece::size == 0 && R % 2 == 0 && R * row_pieces % threads == 0);

    T centre[L][V] = {}, up_left[L][V] = {}, source[L][V] = {};

    // Where a piece of a row lies, so that neither lanes reading their own pieces nor threads copying the row in order
    // meet in a bank.
    static __device__ __forceinline__ int place(int piece) {
        return (pieces & (pieces - 1)) == 0 ? piece ^ (piece >> 3 & (pieces - 1)) : piece;
    }

    static __device__ __forceinline__ void read(const Piece *row, int lane, T (&x)[V]) {
#pragma unroll
        for (int p = 0; p < pieces; p++) {
            Piece piece = row[place(lane * pieces + p)];
#pragma unroll
            for (int e = 0; e < Piece::size; e++)
                x[p * Piece::size + e] = piece.v[e];
        }
    }

    static __device__ __forceinline__ void write(Piece *row, int lane, const T (&x)[V]) {
#pragma unroll
        for (int p = 0; p < pieces; p++) {
            Piece piece;
#pragma unroll
            for (int e = 0; e < Piece::size; e++)
                piece.v[e] = x[p * Piece::size + e];
            row[place(lane * pieces + p)] = piece;
        }
    }

    // Feeds level l the row x, and leaves in x the level's result for the row above. With CHECKED, only the cells in
    // `update` change. Red-black segments start so that row r of a chunk updates the cells with even r + j.
    template <bool CHECKED, bool RELAX>
    __device__ __forceinline__ void level(int l, int r, T (&x)[V], unsigned update, T constant, T omega) {
        T right = __shfl_down_sync(whole_warp, centre[l][0], 1), carried = up_left[l][0];
#pragma unroll
        for (int j = 0; j < V; j++) {
            T old = centre[l][j], value = old, sum = carried;
            centre[l][j] = x[j];
            carried = j + 1 < V ? up_left[l][j + 1] : T(0);
            if (!RED_BLACK || (r + j) % 2 == 0) {
                T down_right = x[j] + (j + 1 < V ? centre[l][j + 1] : right);
                up_left[l][(j + 1) % V] = j + 1 < V ? down_right : __shfl_up_sync(whole_warp, down_right, 1);
                sum += down_right;
                if (SOURCE != Source::none)
                    sum += SOURCE == Source::array ? source[l][j] : constant;
                value = RELAX ? relaxed(old, sum * T(0.25), omega) : sum * T(0.25);
            }
            x[j] = !CHECKED || (update >> j & 1) ? value : old;
        }
    }

    // This warp's levels on one chunk. Bit r + L - 1 - l of `rows` says whether level l may change its row for step r,
    // `levels` how many of the levels are wanted, and `columns` which of the lane's cells are free.
    template <bool CHECKED, bool RELAX>
    __device__ __forceinline__ void chunk(const Piece *in, Piece *out, const Piece *sources, int source_row, int lane,
                                          unsigned rows, int levels, unsigned columns, T constant, T omega) {
#pragma unroll
        for (int r = 0; r < R; r++) {
            T x[V];
            read(in + r * row_pieces, lane, x);
            if constexpr (SOURCE == Source::array) {
#pragma unroll
                for (int l = L - 1; l > 0; l--)
#pragma unroll
                    for (int j = 0; j < V; j++)
                        source[l][j] = source[l - 1][j];
                read(sources + (source_row + r) % ring * row_pieces, lane, source[0]);
            }
#pragma unroll
            for (int l = 0; l < L; l++)
                level<CHECKED, RELAX>(l, r, x, l < levels && (rows >> (r + L - 1 - l) & 1) ? columns : 0, constant,
                                      omega);
            write(out + r * row_pieces, lane, x);
        }
    }

    template <bool RELAX> __device__ __forceinline__ void pass(const cg_sweep_args &a, int strips, int height) {
        extern __shared__ uint4 memory[];
        Piece *stages = reinterpret_cast<Piece *>(memory), *sources = stages + (W + 1) * 2 * R * row_pieces;
        auto stage = [&](int s, int step) { return stages + (2 * s + (step & 1)) * R * row_pieces; };
        const int lane = threadIdx.x % 32, warp = __shfl_sync(whole_warp, threadIdx.x / 32, 0);
        const int64_t left = int64_t(blockIdx.x % strips) * stride - margin;
        const int64_t begin = a.begin + int64_t(blockIdx.x / strips) * height, end = cg_min(begin + height, a.end);
        const int64_t top = begin - depth - (RED_BLACK ? (a.grid.first + begin - depth - 1 + a.colour) & 1 : 0);
        // From here on, rows count from `top` and columns from `left`.
        const RowRange readable = readable_rows(a, begin, end);
        const int read_begin = int(readable.begin - top), read_end = int(readable.end - top);
        const int write_begin = int(begin - top), write_end = int(end - top);
        const int free_begin = int(cg_max(1 - a.grid.first - top, -1024));
        const int free_end = int(cg_min(a.grid.n[0] - 1 - a.grid.first - top, 1 << 30));
        const int first_column = left < 0 ? margin : 0, end_column = int(cg_min(a.grid.n[2] - left, 1 << 30));
        const bool inner_strip = left > 0 && end_column > 32 * V;
        const int levels = a.sweeps - warp * L, chunks = (write_end + depth + R - 1) / R;
        const int64_t origin = top * a.grid.pitch + left;
        unsigned columns = 0;
        for (int j = 0; j < V; j++)
            columns |= unsigned(left + lane * V + j > 0 && lane * V + j < end_column - 1) << j;

        for (int step = 0; step <= chunks + W; step++) {
#pragma unroll
            for (int i = 0; i < R * row_pieces / threads; i++) {
                // With as many rows as warps, each warp copies one row and the addresses differ by constants.
                const int flat = warp * (R * row_pieces / W) + i * 32;
                const int r = R == W ? warp : flat / row_pieces, piece = (R == W ? i * 32 : flat % row_pieces) + lane;
                const int column = piece * Piece::size, slot = r * row_pieces + place(piece);
                int row = step * R + r;
                int64_t at = origin + row * a.grid.pitch + column;
                bool wanted = row >= read_begin && row < read_end && column >= first_column && column < end_column;
                copy_async<16>(stage(0, step) + slot, static_cast<const T *>(a.from) + (wanted ? at : 0),
                               wanted ? 16 : 0);
                if constexpr (SOURCE == Source::array)
                    copy_async<16>(sources + row % ring * row_pieces + place(piece),
                                   static_cast<const T *>(a.source) + (wanted ? at : 0), wanted ? 16 : 0);
                row -= (W + 1) * R + depth;
                at -= ((W + 1) * R + depth) * a.grid.pitch;
                if (row >= write_begin && row < write_end && column >= margin && column < margin + stride &&
                    column < end_column)
                    *reinterpret_cast<Piece *>(static_cast<T *>(a.to) + at) = stage(W, step - 1)[slot];
            }
            commit_copies();
            const int mine = step - 1 - warp, lowest = mine * R - warp * L - L; // the top row that this chunk changes
            if (mine >= 0 && mine < chunks) {
                const Piece *in = stage(warp, step - 1);
                Piece *out = stage(warp + 1, step);
                const int source_row = lowest + L - 1 + ring;
                if (inner_strip && levels >= L && lowest >= free_begin && lowest + R + L - 1 <= free_end) {
                    chunk<false, RELAX>(in, out, sources, source_row, lane, 0, L, 0, T(a.constant), T(a.omega));
                } else {
                    unsigned rows = __ballot_sync(whole_warp, lowest + lane >= free_begin && lowest + lane < free_end);
                    chunk<true, RELAX>(in, out, sources, source_row, lane, rows, levels, columns, T(a.constant),
                                       T(a.omega));
                }
            }
            await_copies<0>();
            __syncthreads();
        }
    }

    static constexpr int lead = 2 * depth + (W + 1) * R;
};

template <class S, bool RELAX>
__global__ void __launch_bounds__(S::threads, S::blocks)
    sweep_strips(const __grid_constant__ cg_sweep_args a, int strips, int height) {
    S strip;
    strip.template pass<RELAX>(a, strips, height);
}

template <class S, bool RELAX> SweepKernel strip_kernel() {
    return {S::depth, S::shared, [](cg_device *device, cg_stream stream, const cg_sweep_args &a) {
                auto kernel = sweep_strips<S, RELAX>;
                int64_t rows = a.end - a.begin, strips = cg_ceil_div(a.grid.n[2], S::stride);
                int resident = resident_blocks(device, kernel, S::threads, S::shared);
                int64_t height = segment_height(rows, strips, resident, S::lead);
                launch(device, stream, {"fused 2D sweeps", strips * cg_ceil_div(rows, height), S::threads, S::shared},
                       kernel, a, int(strips), int(height));
            }};
}

} // namespace cg
#endif
