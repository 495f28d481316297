// Many 2D sweeps in one pass over memory.
//
// A block streams down a strip of 32 V columns. Its W warps form a pipeline in time: each applies L levels to the rows
// that the warp before it left in shared memory, R rows between barriers. A lane keeps, for each level, V cells of the
// current row and what the row above gives them. Strips overlap by the depth L W. Each chunk of rows takes one of two
// paths: a checked one, which knows of faces, and a fast one for the rest.
#ifndef CG_CUDA_SWEEP2D_CUH
#define CG_CUDA_SWEEP2D_CUH

#include "kernels/cuda/sweep_common.cuh"

namespace cg {

// The strips that touch a face are the first and the last few. They are slower, so their segments are shorter, and
// their blocks come first.
struct StripCut {
    int strips, height;
    int outer_strips, outer_height, outer_blocks;
};

template <class K, int V, int L, int W, int R, int BLOCKS> struct Strip {
    using Kind = K;
    using T = typename K::Stored;
    using Work = typename K::Work;
    static constexpr int n = Pack<Work>::size;
    using Piece = Pack<T, n>;
    static constexpr int threads = 32 * W, blocks = BLOCKS, depth = L * W, lead = 2 * depth + (W + 1) * R;
    static constexpr int pieces = V / n, row_pieces = 32 * pieces, align = K::masked ? 4 : n;
    static constexpr int width = 32 * V, margin = (depth + align - 1) / align * align, stride = width - 2 * margin;
    // The rows of the source, of the links and of the states stay in rings until the last warp has had them.
    static constexpr int fields = K::linked ? CG_LINK_1 : K::source == Source::array;
    static constexpr int ring = (W + 1) * R + (W - 1) * L + 1;
    static constexpr size_t stage_bytes = (W + 1) * 2 * R * width * sizeof(T),
                            field_bytes = fields * ring * width * sizeof(Work),
                            state_bytes = K::masked ? ring * width : 0;
    static_assert(V % n == 0 && R % 2 == 0 && R * row_pieces % threads == 0 && R + L <= 32 && (!K::masked || R == W));

    // Bits for each of a lane's columns, and for each of a chunk's rows.
    struct alignas(16) Columns {
        unsigned free, odd, places;
        int lane; // see Segment
    };
    struct Rows {
        unsigned free, odd, low, high;
        __device__ __forceinline__ int place(int i) const { return (low >> i & 1) + 2 * (high >> i & 1); }
    };

    // A block's part of the grid. Rows count from slab row `top`, and columns from `left`. It is read again in each
    // step, and so is the lane's number, or the compiler would keep every address in a register and spill the cells.
    struct alignas(32) Segment {
        int64_t top, left;
        int read_begin, read_end, write_begin, write_end;
        int inner_begin, inner_end; // the rows that lie inside the faces
        int first_column, end_column;
        Columns columns[32];
    };
    static constexpr size_t shared = sizeof(Segment) + table_bytes<K> + stage_bytes + field_bytes + state_bytes;

    const cg_sweep_args &a;
    const WeightsOf<K> &w;
    char *memory;
    Work centre[L][V] = {}, above[L][V] = {}, field[L][fields ? fields : 1][V] = {};
    unsigned free[L] = {}; // by the states

    __device__ __forceinline__ Piece *stage(int s, int step) const {
        return reinterpret_cast<Piece *>(memory) + (2 * s + (step & 1)) * R * row_pieces;
    }
    __device__ __forceinline__ Pack<Work> *field_row(int f, int row) const {
        return reinterpret_cast<Pack<Work> *>(memory + stage_bytes) + (unsigned(row) % ring * fields + f) * row_pieces;
    }
    __device__ __forceinline__ uint8_t *state_row(int row) const {
        return reinterpret_cast<uint8_t *>(memory + stage_bytes + field_bytes) + unsigned(row) % ring * width;
    }
    __device__ __forceinline__ auto *table() const {
        return reinterpret_cast<typename Weights<T>::Correction *>(memory + shared - table_bytes<K>);
    }
    __device__ __forceinline__ Segment &segment() const {
        return *reinterpret_cast<Segment *>(memory + stage_bytes + field_bytes + state_bytes);
    }
    __device__ __forceinline__ const Work *field_of(int f) const {
        return static_cast<const Work *>(K::linked ? a.links[f] : a.source);
    }

    // Where a piece of a row lies, so that neither lanes reading their own pieces nor threads copying the row in order
    // meet in a bank.
    static __device__ __forceinline__ int place(int piece) {
        return (pieces & (pieces - 1)) == 0 ? piece ^ (piece >> 3 & (pieces - 1)) : piece;
    }

    template <class P> static __device__ __forceinline__ void read(const P *row, int lane, Work (&x)[V]) {
#pragma unroll
        for (int p = 0; p < pieces; p++) {
            P piece = row[place(lane * pieces + p)];
#pragma unroll
            for (int e = 0; e < n; e++)
                x[p * n + e] = piece.v[e];
        }
    }

    static __device__ __forceinline__ void write(Piece *row, int lane, const Work (&x)[V]) {
#pragma unroll
        for (int p = 0; p < pieces; p++) {
            Piece piece;
#pragma unroll
            for (int e = 0; e < n; e++)
                piece.v[e] = T(x[p * n + e]);
            row[place(lane * pieces + p)] = piece;
        }
    }

    // Each rule's level l takes the row x, and leaves in x its result for the row above. With SOME, only the cells in
    // `update` change. Red-black segments start so that row r of a chunk updates the cells with even r + j.

    // `above` is up + left. A cell's down + right is the up + left of the cell diagonally below it, so an update costs
    // two additions and a multiplication, and a row of V cells two shuffles.
    template <bool SOME> __device__ __forceinline__ void plain_level(int l, int r, T (&x)[V], unsigned update) {
        T right = __shfl_down_sync(whole_warp, centre[l][0], 1), carried = above[l][0];
#pragma unroll
        for (int j = 0; j < V; j++) {
            T old = centre[l][j], value = old, sum = carried;
            centre[l][j] = x[j];
            carried = j + 1 < V ? above[l][j + 1] : T(0);
            if (!K::red_black || (r + j) % 2 == 0) {
                T down_right = x[j] + (j + 1 < V ? centre[l][j + 1] : right);
                above[l][(j + 1) % V] = j + 1 < V ? down_right : __shfl_up_sync(whole_warp, down_right, 1);
                sum += down_right;
                if (K::source != Source::none)
                    sum += fields ? field[l][0][j] : T(a.constant);
                value = K::relax ? relaxed(old, sum * T(0.25), T(a.omega)) : sum * T(0.25);
            }
            x[j] = !SOME || (update >> j & 1) ? value : old;
        }
    }

    // `above` is the row itself or, if the source is a constant, already the sum of that and the row's share. The
    // checked path works out both colours, since they may change places at a seam.
    template <bool CHECKED>
    __device__ __forceinline__ void uniform_level(int l, int r, T (&x)[V], unsigned update, int row_place,
                                                  int next_place, unsigned column_places) {
        auto works = [&](int j) { return CHECKED || !K::red_black || (r + j) % 2 == 0; };
        const T west = works(0) ? __shfl_up_sync(whole_warp, centre[l][V - 1], 1) : T(0);
        const T east = works(V - 1) ? __shfl_down_sync(whole_warp, centre[l][0], 1) : T(0);
        T sum[V];
#pragma unroll
        for (int j = 0; j < V; j++) {
            const T sides = (j > 0 ? centre[l][j - 1] : west) + (j + 1 < V ? centre[l][j + 1] : east);
            sum[j] = fma(w.weight(2, column_places >> 2 * j & 3), sides,
                         fields ? fma(w.weight(0, row_place), above[l][j], field[l][0][j]) : above[l][j]);
            above[l][j] = fields ? centre[l][j] : fma(w.weight(0, next_place), centre[l][j], w.constant);
        }
#pragma unroll
        for (int j = 0; j < V; j++) {
            T value = centre[l][j];
            centre[l][j] = x[j];
            const unsigned changes = update & 1U << j;
            const T moved = fma(w.weight(0, row_place), x[j], sum[j]);
            if (CHECKED) {
                const int place = 9 * row_place + (column_places >> 2 * j & 3);
                const T corrected = w.template finish<true, K::relax>(table(), place, moved, value);
                value = changes ? corrected : value;
            } else if (works(j) && !K::masked) {
                value = K::relax ? fma(w.at[0].keep, value, moved) : moved;
            } else if (works(j) && K::relax) {
                fma_if(changes, value, w.at[0].keep, value, moved);
            } else if (works(j)) {
                fma_if(changes, value, w.along[0][0], x[j], sum[j]);
            }
            x[j] = value;
        }
    }

    // `above` is the row times its links downwards.
    __device__ __forceinline__ void linked_level(int l, double (&x)[V], unsigned update) {
        const auto &c = field[l];
        double from_left = __shfl_up_sync(whole_warp, c[CG_LINK_2][V - 1] * centre[l][V - 1], 1);
        const double east = __shfl_down_sync(whole_warp, centre[l][0], 1);
#pragma unroll
        for (int j = 0; j < V; j++) {
            const double old = centre[l][j], right = j + 1 < V ? centre[l][j + 1] : east;
            double sum = fma(c[CG_LINK_2][j], right, (c[CG_LINK_INFLOW][j] + above[l][j]) + from_left);
            sum = fma(c[CG_LINK_0][j], x[j], sum);
            from_left = c[CG_LINK_2][j] * old;
            above[l][j] = c[CG_LINK_0][j] * old;
            centre[l][j] = x[j];
            x[j] = linked_value<K>(update >> j & 1, sum, c[CG_LINK_SCALE][j], old, 1 - a.omega);
        }
    }

    // Moves what each level knows of its row on to the next level, and gives the first that of `row`.
    __device__ __forceinline__ void next_row(int row, int lane) {
#pragma unroll
        for (int f = 0; f < fields; f++) {
#pragma unroll
            for (int l = L - 1; l > 0; l--)
#pragma unroll
                for (int j = 0; j < V; j++)
                    field[l][f][j] = field[l - 1][f][j];
            read(field_row(f, row), lane, field[0][f]);
        }
        if constexpr (K::uniform && fields)
            for (T &g : field[0][0])
                g *= w.source;
        if constexpr (K::masked) {
#pragma unroll
            for (int l = L - 1; l > 0; l--)
                free[l] = free[l - 1];
            free[0] = 0;
            using Word = std::conditional_t<V % 4 == 0, unsigned, uint16_t>;
#pragma unroll
            for (int j = 0; j < V; j += 4) {
                const Word *states = reinterpret_cast<const Word *>(state_row(row) + lane * V + j);
                free[0] |= free_bits(V % 4 == 0 || j + 2 == V ? states[0] : states[0] | states[1] << 16) << j;
            }
        }
    }

    // This warp's levels, which follow `done` others, on one chunk. In step r, level l has row r + L - 1 - l of `rows`,
    // of which `lowest` is the first.
    template <bool CHECKED>
    __device__ __forceinline__ void chunk(const Piece *in, Piece *out, int lowest, int lane, int done, const Rows &rows,
                                          const Columns columns) {
        constexpr int unrolled = CHECKED && K::uniform ? 1 : R;
#pragma unroll unrolled
        for (int r = 0; r < R; r++) {
            Work x[V];
            read(in + r * row_pieces, lane, x);
            next_row(lowest + L - 1 + ring + r, lane);
#pragma unroll
            for (int l = 0; l < L; l++) {
                const int i = r + L - 1 - l;
                unsigned update = K::masked ? free[l] : ~0U;
                if (CHECKED)
                    update &= done + l < a.sweeps && (rows.free >> i & 1) ? columns.free : 0;
                if (CHECKED && (K::linked || (K::uniform && K::red_black)))
                    update &= of_colour(a, done + l, rows.odd >> i, columns.odd);
                if constexpr (K::plain)
                    plain_level<CHECKED>(l, r, x, update);
                else if constexpr (K::uniform)
                    uniform_level<CHECKED>(l, r, x, update, rows.place(i), rows.place(i + 1),
                                           CHECKED ? afresh(columns.places) : 0);
                else
                    linked_level(l, x, update);
            }
            write(out + r * row_pieces, lane, x);
        }
    }

    __device__ __forceinline__ Columns mark_columns(int64_t first) const {
        Columns m = {};
#pragma unroll 1
        for (int j = 0; j < V; j++) {
            const cg_spot s = cg_spot_at(&a, K::rule, 2, first + j);
            m = {m.free | unsigned(s.free) << j, m.odd | unsigned(s.index & 1) << j,
                 m.places | unsigned(s.place) << 2 * j, int(threadIdx.x)};
        }
        return m;
    }

    __device__ __forceinline__ Rows mark_rows(int64_t first, int lane) const {
        const cg_spot s = cg_spot_at(&a, K::rule, 0, first + lane);
        if (K::plain)
            return {__ballot_sync(whole_warp, s.free), 0, 0, 0};
        return {__ballot_sync(whole_warp, s.free), __ballot_sync(whole_warp, s.index & 1),
                __ballot_sync(whole_warp, s.place == 1), __ballot_sync(whole_warp, s.place == 2)};
    }

    // Starts the copies of a piece of a row of each field, given a function that starts one.
    template <class Copy> __device__ __forceinline__ void fetch(Piece *to, int row, int piece, Copy copy) const {
        copy(to + place(piece), static_cast<const T *>(a.from), -1);
#pragma unroll
        for (int f = 0; f < fields; f++)
            copy(field_row(f, row) + place(piece), field_of(f), f);
    }

    // Starts the copy of a row's states, in words. Those that a seam cuts or puts out of line go byte by byte.
    __device__ __forceinline__ void fetch_states(int row, int lane, const uint8_t *line, int64_t left, bool wanted,
                                                 bool inner_strip) const {
        if (inner_strip) {
#pragma unroll
            for (int i = 0; i < width; i += 128)
                if (i + 128 <= width || i + 4 * lane < width)
                    copy_async<4>(state_row(row) + i + 4 * lane, line + left + i + 4 * lane, wanted ? 4 : 0);
            return;
        }
#pragma unroll 1
        for (int i = 4 * lane; i < width; i += 128) {
            const cg_spot first = cg_spot_at(&a, K::rule, 2, left + i);
            int64_t column = first.index;
            if (!wanted || !a.periodic[2] || (column % 4 == 0 && column + 4 <= a.grid.n[2]))
                copy_async<4>(state_row(row) + i, line + (column & ~3), wanted && first.exists ? 4 : 0);
            else
                for (int e = 0; e < 4; e++, column = next_index(a, 2, column))
                    state_row(row)[i + e] = line[column];
        }
    }

    __device__ __forceinline__ void place_block(const StripCut &cut, bool inner_strip) const {
        const int number = blockIdx.x - (inner_strip ? cut.outer_blocks : 0);
        const int across = inner_strip ? cut.strips - cut.outer_strips : cut.outer_strips, nth = number % across;
        const int height = inner_strip ? cut.height : cut.outer_height;
        const int64_t begin = a.begin + int64_t(number / across) * height, end = cg_min(begin + height, a.end);
        const int64_t left = int64_t(inner_strip ? 1 + nth : nth ? cut.strips - nth : 0) * stride - margin;
        const int64_t top = begin - depth - (K::red_black ? (a.grid.first + begin - depth - 1 + a.colour) & 1 : 0);
        const RowRange readable = readable_rows(a, begin, end);
        Segment &s = segment();
        s.columns[threadIdx.x] = mark_columns(left + threadIdx.x * V);
        if (threadIdx.x > 0)
            return;
        s.top = top;
        s.left = left;
        s.read_begin = int(readable.begin - top);
        s.read_end = int(readable.end - top);
        s.write_begin = int(begin - top);
        s.write_end = int(end - top);
        s.inner_begin = int(cg_max(1 - a.grid.first - top, -1024));
        s.inner_end = int(cg_min(a.grid.n[0] - 1 - a.grid.first - top, 1 << 30));
        s.first_column = left < 0 ? margin : 0;
        s.end_column = int(cg_min(a.grid.n[2] - left, 1 << 30));
    }

    // A warp brings in and takes out `share` pieces of row r of a chunk, from the first on, 32 at a time.
    static constexpr int share = R * row_pieces / W;
    static_assert(row_pieces % share == 0);

    __device__ __forceinline__ void fetch_row(int step, int r, int first_piece, bool inner_strip) const {
        const Segment &s = segment();
        const int row = step * R + r, first_column = s.first_column, end_column = s.end_column;
        const int64_t line = cg_stored_row(&a, K::rule, s.top + row) * a.grid.pitch, left = s.left;
        const bool is_read = (row >= s.read_begin) & (row < s.read_end);
        const bool no_inflow = K::linked && a.inflow_on_rim && row >= s.inner_begin && row < s.inner_end;
        Piece *arriving = stage(0, step) + r * row_pieces;
        if (K::plain || inner_strip) {
#pragma unroll
            for (int i = 0; i < share; i += 32) {
                const int column = (first_piece + i) * n;
                const bool wanted = is_read && (!K::plain || (column >= first_column && column < end_column));
                fetch(arriving, row, first_piece + i, [&](auto *to, auto *from, int f) {
                    copy_async<sizeof *to>(to, from + line + left + first_piece * n + i * n,
                                           wanted && !(f == CG_LINK_INFLOW && no_inflow) ? sizeof *to : 0);
                });
            }
        } else { // cell by cell, since a piece may be cut by a face
#pragma unroll 1
            for (int i = 0; i < share; i += 32) {
                int64_t column = cg_spot_at(&a, K::rule, 2, left + (first_piece + i) * n).index;
#pragma unroll
                for (int e = 0; e < n; e++, column = next_index(a, 2, column))
                    fetch(arriving, row, first_piece + i, [&](auto *to, auto *from, int) {
                        copy_async<sizeof *from>(&to->v[e], from + line + column,
                                                 is_read && column >= 0 && column < a.grid.n[2] ? sizeof *from : 0);
                    });
            }
        }
        if (K::masked)
            fetch_states(row, first_piece, a.state + line, left, is_read && a.state, inner_strip);
        commit_copies();
    }

    __device__ __forceinline__ void store_row(int step, int r, int first_piece) const {
        const Segment &s = segment();
        const int row = (step - W - 1) * R + r - depth, end_column = int(cg_min(s.end_column, margin + stride));
        if (row < s.write_begin || row >= s.write_end)
            return;
        Piece *to =
            reinterpret_cast<Piece *>(static_cast<T *>(a.to) + (s.top + row) * a.grid.pitch + s.left) + first_piece;
        Piece done[share / 32];
#pragma unroll
        for (int i = 0; i < share; i += 32)
            done[i / 32] = stage(W, step - 1)[r * row_pieces + place(first_piece + i)];
#pragma unroll
        for (int i = 0; i < share; i += 32)
            store_if((first_piece + i) * n >= margin && (first_piece + i) * n < end_column, to + i, done[i / 32]);
    }

    __device__ __forceinline__ void pass(const StripCut &cut) {
        const int warp = __shfl_sync(whole_warp, threadIdx.x / 32, 0);
        const bool inner_strip = int(blockIdx.x) >= cut.outer_blocks;
        if (warp == 0)
            place_block(cut, inner_strip);
        if constexpr (K::uniform)
            w.share(table());
        __syncthreads();
        const Segment &s = segment();
        const int chunks = (s.write_end + depth + R - 1) / R;
        for (int step = 0; step <= chunks + W; step++) {
            const int lane = s.columns[threadIdx.x % 32].lane, r = R == W ? warp : warp * share / row_pieces;
            const int first_piece = (R == W ? 0 : warp * share % row_pieces) + lane;
            const int mine = step - 1 - warp, done = warp * L;
            const int lowest = mine * R - done - L; // the top row that this chunk changes
            const bool fast = !K::linked && inner_strip & (done + L <= a.sweeps) & (lowest >= s.inner_begin) &
                                                (lowest + R + L - K::plain <= s.inner_end);
            fetch_row(step, r, first_piece, inner_strip);
            store_row(step, r, first_piece);
            if (mine >= 0 && mine < chunks) {
                const Piece *in = stage(warp, step - 1);
                Piece *out = stage(warp + 1, step);
                if (fast)
                    chunk<false>(in, out, lowest, lane, done, {}, {});
                else
                    chunk<true>(in, out, lowest, lane, done, mark_rows(a.grid.first + s.top + lowest, lane),
                                s.columns[lane]);
            }
            await_copies<0>();
            __syncthreads();
        }
    }
};

template <class S>
__global__ void __launch_bounds__(S::threads, S::blocks)
    sweep_strips(const __grid_constant__ cg_sweep_args a, const __grid_constant__ WeightsOf<typename S::Kind> w,
                 const StripCut cut) {
    extern __shared__ uint4 memory[];
    S strip = {a, w, reinterpret_cast<char *>(memory)};
    strip.pass(cut);
}

// `slowness` is the time that the checked path takes, over that of the fast one.
template <class S> void run_strips(cg_device *device, cg_stream stream, const cg_sweep_args &a, double slowness) {
    const int64_t rows = a.end - a.begin, strips = cg_ceil_div(a.grid.n[2], S::stride);
    const int64_t inner = cg_max(a.grid.n[2] - 1 + S::margin - S::width, 0) / S::stride, outer = strips - inner;
    const int resident = resident_blocks(device, sweep_strips<S>, S::threads, S::shared);
    const int64_t height = segment_height(rows, double(inner) + double(outer) * slowness, resident, S::lead, 1 << 24);
    const int64_t segments = cg_ceil_div(rows, height);
    const int64_t outer_height = cg_ceil_div(rows, height > S::lead ? int64_t(double(segments) * slowness) : segments);
    const int64_t outer_blocks = outer * cg_ceil_div(rows, outer_height);
    launch(device, stream, {"fused 2D sweeps", outer_blocks + inner * segments, S::threads, S::shared}, sweep_strips<S>,
           a, WeightsOf<typename S::Kind>(a),
           StripCut{int(strips), int(height), int(outer), int(outer_height), int(outer_blocks)});
}

template <class S, int SLOWNESS_PERCENT = 100> SweepKernel strip_kernel() {
    return {S::depth, S::shared, [](cg_device *device, cg_stream stream, const cg_sweep_args &a) {
                run_strips<S>(device, stream, a, SLOWNESS_PERCENT / 100.0);
            }};
}

} // namespace cg
#endif
