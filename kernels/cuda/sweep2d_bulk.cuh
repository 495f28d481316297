// Many plain 2D Jacobi sweeps in one pass over memory, on cards with a copy engine.
//
// As in sweep2d.cuh, the W warps of a block form a pipeline in time down a strip of 32 V columns, with L levels each.
// Here a chunk of R rows stays in one slot of a ring: the engine fills it, each warp in turn updates it in place, and
// the engine writes it out. The outer strips end at the grid's faces, so only a few of a lane's columns can be fixed
// ones.
#ifndef CG_CUDA_SWEEP2D_BULK_CUH
#define CG_CUDA_SWEEP2D_BULK_CUH

#include "kernels/cuda/bulk.cuh"
#include "kernels/cuda/sweep_common.cuh"

namespace cg {

template <class T, Source SOURCE, int V, int L, int R> struct BulkStrip {
    static constexpr int W = 4, ahead = 2, n = Pack<T>::size;
    using Piece = Pack<T, (V & -V) < n ? V & -V : n>;
    static constexpr int pieces = V / Piece::size;
    static_assert(pieces % 2 == 1, "or lanes meet in a bank");
    static constexpr int threads = 32 * W, depth = L * W, lead = 2 * depth + (W + 1) * R;
    static constexpr int width = 32 * V, margin = (depth + n - 1) / n * n, stride = width - 2 * margin;
    static constexpr bool has_field = SOURCE == Source::array;
    // Source rows stay in a ring of their own until the last warp has had them.
    static constexpr unsigned slots = ahead + W + 1, source_rows = (ahead + W) * R + (W - 1) * L + 1;
    static constexpr int row_bytes = width * sizeof(T), sources_at = slots * R * row_bytes,
                         barriers_at = sources_at + has_field * source_rows * row_bytes;
    static constexpr size_t shared = barriers_at + 8 * slots;

    // Which cells may have to keep their value.
    enum class Held { none, columns, rows_too };

    const cg_sweep_args &a;
    char *memory;
    T centre[L][V] = {}, up_left[L][V] = {}, source[L][V] = {};

    static __host__ __device__ int64_t columns_of(const cg_grid &grid) { return (grid.n[2] + n - 1) / n * n; }

    static __device__ __forceinline__ void read(const char *from, T (&x)[V]) {
#pragma unroll
        for (int p = 0; p < pieces; p++) {
            const Piece piece = reinterpret_cast<const Piece *>(from)[p];
#pragma unroll
            for (int e = 0; e < Piece::size; e++)
                x[p * Piece::size + e] = piece.v[e];
        }
    }

    static __device__ __forceinline__ void write(char *to, const T (&x)[V]) {
#pragma unroll
        for (int p = 0; p < pieces; p++) {
            Piece piece;
#pragma unroll
            for (int e = 0; e < Piece::size; e++)
                piece.v[e] = x[p * Piece::size + e];
            reinterpret_cast<Piece *>(to)[p] = piece;
        }
    }

    // Takes the row x, and leaves in x the result for the row above. A cell's down + right is the up + left of the
    // cell diagonally below it.
    template <Held HELD> __device__ __forceinline__ void level(int l, T (&x)[V], unsigned free_row, unsigned columns) {
        const T east = __shfl_down_sync(whole_warp, centre[l][0], 1);
        const unsigned free_cells = HELD != Held::rows_too || free_row ? columns : 0;
        T carried = up_left[l][0];
#pragma unroll
        for (int j = 0; j < V; j++) {
            const T old = centre[l][j], down_right = x[j] + (j + 1 < V ? centre[l][j + 1] : east);
            T sum = carried + down_right;
            centre[l][j] = x[j];
            carried = j + 1 < V ? up_left[l][j + 1] : T(0);
            up_left[l][(j + 1) % V] = j + 1 < V ? down_right : __shfl_up_sync(whole_warp, down_right, 1);
            if (SOURCE != Source::none)
                sum += has_field ? source[l][j] : T(a.constant);
            x[j] = sum * T(0.25);
            if (HELD != Held::none && (j == 0 || j >= V - n))
                x[j] = select(free_cells & 1U << j, x[j], old);
            else if (HELD == Held::rows_too)
                x[j] = select(free_row, x[j], old);
        }
    }

    // In step r, level l works on row `lowest` + i, where i is r + L - 1 - l. It changes the row if bit i of `rows` is
    // set and l is below `levels`.
    template <Held HELD>
    __device__ __forceinline__ void chunk(unsigned slot, int lowest, unsigned rows, int levels, unsigned columns) {
        char *const mine = memory + threadIdx.x % 32 * V * sizeof(T);
#pragma unroll
        for (int r = 0; r < R; r++) {
            T x[V];
            read(mine + (slot * R + r) * row_bytes, x);
            if constexpr (has_field) {
#pragma unroll
                for (int l = L - 1; l > 0; l--)
#pragma unroll
                    for (int j = 0; j < V; j++)
                        source[l][j] = source[l - 1][j];
                read(mine + sources_at + (lowest + L - 1 + r + source_rows) % source_rows * row_bytes, source[0]);
            }
#pragma unroll
            for (int l = 0; l < L; l++)
                level<HELD>(l, x, l < levels ? rows & 1U << (r + L - 1 - l) : 0, columns);
            write(mine + (slot * R + r) * row_bytes, x);
        }
    }

    // A block's part of the grid. Rows count from `depth` before the first that it writes, and columns from its left.
    struct Segment {
        int64_t origin;
        int read_begin, read_end, write_end, first_kept, kept;
    };

    __device__ __forceinline__ Barrier landed(unsigned slot) const {
        return Barrier{shared_address(memory + barriers_at)}[slot];
    }

    // Each warp moves every W-th row.
    __device__ __forceinline__ void fetch(const Segment &s, int chunk, unsigned slot, int warp) const {
        int bytes = 0;
#pragma unroll
        for (int i = 0; i < R; i += W) {
            const int r = i + warp, row = chunk * R + r;
            const int64_t at = s.origin + row * a.grid.pitch;
            if ((i + W <= R || r < R) && row >= s.read_begin && row < s.read_end) {
                bulk_load(shared_address(memory) + (slot * R + r) * row_bytes, static_cast<const T *>(a.from) + at,
                          row_bytes, landed(slot));
                if (has_field)
                    bulk_load(shared_address(memory + sources_at) + row % source_rows * row_bytes,
                              static_cast<const T *>(a.source) + at, row_bytes, landed(slot));
                bytes += (1 + has_field) * row_bytes;
            }
        }
        landed(slot).arrive(bytes);
    }

    __device__ __forceinline__ void store(const Segment &s, int chunk, unsigned slot, int warp) const {
#pragma unroll
        for (int i = 0; i < R; i += W) {
            const int r = i + warp, row = chunk * R + r - depth;
            if ((i + W <= R || r < R) && row >= depth && row < s.write_end)
                bulk_store(static_cast<T *>(a.to) + s.origin + row * a.grid.pitch + s.first_kept,
                           shared_address(memory) + (slot * R + r) * row_bytes + s.first_kept * sizeof(T),
                           s.kept * sizeof(T));
        }
    }

    __device__ __forceinline__ void pass(int strips, int height) {
        const int lane = threadIdx.x % 32, warp = __shfl_sync(whole_warp, threadIdx.x / 32, 0);
        const int64_t strip = blockIdx.x % strips, left = cg_min(strip * stride, columns_of(a.grid) - width);
        const int64_t begin = a.begin + int64_t(blockIdx.x / strips) * height, end = cg_min(begin + height, a.end);
        const int64_t top = begin - depth;
        const RowRange readable = readable_rows(a, begin, end);
        const int first_kept = strip == 0 ? 0 : int(strip * stride + margin - left);
        const Segment s = {top * a.grid.pitch + left,
                           int(readable.begin - top),
                           int(readable.end - top),
                           int(end - top),
                           first_kept,
                           (strip == strips - 1 ? width : width - margin) - first_kept};
        const int free_begin = int(cg_max(1 - a.grid.first - top, -1024));
        const int free_end = int(cg_min(a.grid.n[0] - 1 - a.grid.first - top, 1 << 30));
        const int chunks = (s.write_end + depth + R - 1) / R, levels = a.sweeps - warp * L;
        const bool inner = strip > 0 && strip < strips - 1;
        const int64_t column = left + lane * V;
        const unsigned columns = ((1U << cg_min(cg_max(a.grid.n[2] - 1 - column, 0), V)) - 1) & ~unsigned(column == 0);
        if (threadIdx.x < slots)
            landed(threadIdx.x).init(W);
        __syncthreads();

        unsigned filling = 0, slot = slots - ahead - warp;
#pragma unroll 1
        for (int step = -ahead; step < chunks + W; step++) {
            const unsigned leaving = filling + 1 == slots ? 0 : filling + 1;
            if (is_elected()) {
                if (step + ahead < chunks)
                    fetch(s, step + ahead, filling, warp);
                store(s, step - W, leaving, warp);
            }
            __syncwarp();
            const int mine = step - warp, lowest = mine * R - warp * L - L;
            if (mine >= 0 && mine < chunks) {
                if (warp == 0)
                    landed(slot).await(mine / slots);
                if (levels < L || lowest < free_begin || lowest + R + L - 1 > free_end) {
                    const bool is_free = lowest + lane >= free_begin && lowest + lane < free_end;
                    chunk<Held::rows_too>(slot, lowest, __ballot_sync(whole_warp, is_free), levels, columns);
                } else if (inner) {
                    chunk<Held::none>(slot, lowest, 0, L, 0);
                } else {
                    chunk<Held::columns>(slot, lowest, 0, L, columns);
                }
                if (warp == W - 1)
                    show_to_copy_engine();
            }
            filling = leaving;
            slot = slot + 1 == slots ? 0 : slot + 1;
            await_bulk_stores();
            __syncthreads();
        }
    }
};

template <class S>
__global__ void __launch_bounds__(S::threads, 2)
    sweep_bulk_strips(const __grid_constant__ cg_sweep_args a, int strips, int height) {
#if __CUDA_ARCH__ >= 900
    extern __shared__ __align__(128) char bulk_memory[];
    S strip = {a, bulk_memory};
    strip.pass(strips, height);
#endif
}

template <class S> void run_bulk_strips(cg_device *device, cg_stream stream, const cg_sweep_args &a) {
    const int64_t rows = a.end - a.begin, strips = cg_ceil_div(S::columns_of(a.grid) - 2 * S::margin, S::stride);
    const int resident = resident_blocks(device, sweep_bulk_strips<S>, S::threads, S::shared);
    const int64_t height = segment_height(rows, double(strips), resident, S::lead, 1 << 24);
    launch(device, stream, {"fused 2D sweeps", strips * cg_ceil_div(rows, height), S::threads, S::shared},
           sweep_bulk_strips<S>, a, int(strips), int(height));
}

// There is none for a grid that is narrower than a strip.
template <class S> SweepKernel bulk_strip_kernel(const cg_grid &grid) {
    return S::columns_of(grid) < S::width ? SweepKernel{} : SweepKernel{S::depth, S::shared, run_bulk_strips<S>};
}

} // namespace cg
#endif
