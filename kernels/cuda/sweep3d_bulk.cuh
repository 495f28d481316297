// Several plain 3D sweeps in one pass over memory, on cards with a copy engine.
//
// As in sweep3d.cuh, a block streams through the planes, and a thread keeps a patch of VY lines of each of the D levels
// in registers. Here the engine brings each plane with a rim of one cell, so the first level is right in the whole
// tile, and tiles overlap by only D - 1. The BLOCKS blocks of a cluster lie one below the other, and do not overlap at
// all.
//
// A warp does its outer lines first and puts them in its neighbours' inboxes, so it seldom waits at the step's barrier.
// Every tile takes the same path, even one with no fixed cell: tiles that keep step find their overlaps in the cache.
#ifndef CG_CUDA_SWEEP3D_BULK_CUH
#define CG_CUDA_SWEEP3D_BULK_CUH

#include "kernels/cuda/bulk.cuh"
#include "kernels/cuda/sweep_common.cuh"

namespace cg {

// The tiles of one launch, and the height of their segments.
struct TileCut {
    int tiles_x, first_tile, tiles, height;
    int first_plane; // of the slab, at which the maps begin
};

template <class K, int VY, int D, int BLOCKS> struct BulkTile {
    using T = typename K::Stored;
    using Line = Pack<T>;
    static constexpr bool red_black = K::red_black, has_field = K::source == Source::array;
    static constexpr int VX = Line::size, spacing = red_black ? 2 : 1;
    using Cells = Pack<T, VX / spacing>; // those of a line that a step works on
    static constexpr int warps = 8, threads = 32 * warps, blocks = BLOCKS, depth = D, lead = 2 * D + 2;
    static constexpr int width = 32 * VX, margin_x = (D - 1 + VX - 1) / VX * VX, stride_x = width - 2 * margin_x;
    static constexpr int lines = warps * VY, margin_y = D - 1, stride_y = BLOCKS * lines - 2 * margin_y;
    static_assert(VX * VY <= 32 && !(red_black && (VY % 2 || has_field)));

    // A source leaves little shared memory for the field. The first level then keeps its planes in registers, as the
    // others do, and warps get no further apart than a step.
    static constexpr bool rereads = !has_field, arrives_early = !has_field;
    static constexpr int ahead = has_field ? 1 : 2;
    static constexpr int box_columns = width + 2 * VX, box_lines = lines + 2, line_bytes = box_columns * sizeof(T);
    static constexpr int box_bytes = box_lines * line_bytes, slot_bytes = (box_bytes + 127) / 128 * 128;
    static constexpr int source_bytes = has_field * threads * VY * sizeof(Line);
    static constexpr unsigned slots = 2 + rereads + ahead + arrives_early, source_slots = D + ahead + arrives_early;
    static constexpr int inboxes = 2 * warps + 2, inbox_bytes = (D - 1) * 32 * sizeof(Cells);
    static constexpr int sources_at = slots * slot_bytes, inboxes_at = sources_at + source_slots * source_bytes,
                         barriers_at = inboxes_at + 2 * inboxes * inbox_bytes;
    static constexpr size_t shared = barriers_at + 8 * (slots + 2);

    const cg_sweep_args &a;
    const CUtensorMap &field_map, &source_map;
    char *memory;
    int lane = threadIdx.x % 32, warp = __shfl_sync(whole_warp, threadIdx.x / 32, 0), block = blockIdx.x % BLOCKS;

    // In step s, plane s arrives and level l works on plane s - l - 1.
    struct Span {
        int x, y, z; // the tile's corner, in the maps
        int free_begin, free_end, store_begin, store_end, steps;
        unsigned free, kept; // a bit for each cell of the patch, and for each line
    } s = {};

    // The two planes of a level take turns as the centre and as the one behind it, which the new plane replaces. A
    // half-sweep reads one colour of each, so there they are one plane.
    Line planes[2][D][VY] = {};

    __device__ __forceinline__ Barrier landed(unsigned plane) const {
        return Barrier{shared_address(memory + barriers_at)}[plane % slots];
    }
    __device__ __forceinline__ Barrier delivered(int turn) const { return landed(0)[slots + turn]; }
    __device__ __forceinline__ const Line *input(int plane, int y) const {
        return reinterpret_cast<const Line *>(memory + (plane + slots) % slots * slot_bytes +
                                              (warp * VY + 1 + y) * line_bytes) +
               1 + lane;
    }
    __device__ __forceinline__ Line source(int step, int y) const {
        return reinterpret_cast<const Line *>(
            memory + sources_at + (step + source_slots) % source_slots * source_bytes)[(warp * VY + y) * 32 + lane];
    }
    // Side 0 has the line above a warp's patches, and side 1 the line below. Those of the next warp follow.
    __device__ __forceinline__ Cells *inbox(int turn, int l, int side) const {
        return reinterpret_cast<Cells *>(memory + inboxes_at + (turn * inboxes + 1 + 2 * warp + side) * inbox_bytes) +
               (l - 1) * 32 + lane;
    }

    __device__ __forceinline__ void fetch(int step) const {
        if (step >= s.steps)
            return;
        landed(step).arrive(box_bytes + source_bytes);
        box_load(shared_address(memory) + step % slots * slot_bytes, field_map, s.x - VX, s.y - 1, s.z + step,
                 landed(step));
        if (has_field)
            box_load(shared_address(memory + sources_at) + step % source_slots * source_bytes, source_map, s.x, s.y,
                     s.z + step - 1, landed(step));
    }

    // The block's first and last warps pass on what they left in the boxes at its ends.
    __device__ __forceinline__ void deliver(int turn) const {
        const bool up = warp == 0 && block > 0, down = warp == warps - 1 && block < BLOCKS - 1;
        if (BLOCKS > 1 && (up || down)) {
            show_to_copy_engine();
            __syncwarp();
            const unsigned from = shared_address(inbox(turn, 1, up ? -1 : 2) - lane), other = block + (up ? -1 : 1);
            if (is_elected())
                bulk_send(in_block(from + (up ? 2 : -2) * warps * inbox_bytes, other), from, inbox_bytes,
                          {in_block(delivered(turn).address, other)});
        }
        delivered(turn).arrive(threadIdx.x == 0 ? ((block > 0) + (block < BLOCKS - 1)) * inbox_bytes : 0);
    }

    static __device__ __forceinline__ Cells cells_of(const Line &line, int first) {
        Cells x;
#pragma unroll
        for (int k = 0; k < Cells::size; k++)
            x.v[k] = line.v[first + k * spacing];
        return x;
    }

    // All that a level adds up before the new plane.
    template <int TURN> __device__ __forceinline__ Cells partial_sums(int step, int l, int y, int first) const {
        const auto &centre = planes[red_black ? 0 : TURN][l], &back = planes[red_black ? 0 : 1 - TURN][l];
        auto beside = [&](int other) {
            return other >= 0 && other < VY ? cells_of(centre[other], first)
                   : l == 0                 ? cells_of(Line(*input(step - 1, other)), first)
                                            : *inbox(TURN, l, other > 0);
        };
        const Cells up = beside(y - 1), down = beside(y + 1);
        const Line &here = centre[y];
        T west = first == 0 ? __shfl_up_sync(whole_warp, here.v[VX - 1], 1) : 0;
        T east = first == spacing - 1 ? __shfl_down_sync(whole_warp, here.v[0], 1) : 0;
        if (l == 0 && first == 0 && lane == 0)
            west = input(step - 1, y)[-1].v[VX - 1];
        if (l == 0 && first == spacing - 1 && lane == 31)
            east = input(step - 1, y)[1].v[0];
        const Cells behind = cells_of(l == 0 && rereads ? Line(*input(step - 2, y)) : back[y], first);
        Cells sum;
#pragma unroll
        for (int k = 0; k < Cells::size; k++) {
            const int e = first + k * spacing;
            const T left = e > 0 ? here.v[e - 1] : west, right = e + 1 < VX ? here.v[e + 1] : east;
            sum.v[k] = ((up.v[k] + left) + (down.v[k] + right)) + behind.v[k];
        }
        return sum;
    }

    // Takes a line of the new plane through all levels. `update` has a bit for each cell that a level may change.
    template <int TURN> __device__ __forceinline__ Line line(int step, int y, const unsigned (&update)[D]) {
        auto &centre = planes[red_black ? 0 : TURN], &back = planes[red_black ? 0 : 1 - TURN];
        const int first = red_black ? (TURN + y) % 2 : 0;
        Cells sum[D];
#pragma unroll
        for (int l = 0; l < D; l++)
            sum[l] = partial_sums<TURN>(step, l, y, first);
        Cells x = cells_of(Line(*input(step, y)), first);
        Line before = centre[0][y];
#pragma unroll
        for (int l = 0; l < D; l++) {
            if (l > 0 && (y == 0 || y == VY - 1))
                *inbox(1 - TURN, l, y > 0 ? 2 : -1) = x;
            // A half-sweep finds its cells' old values in the plane behind of the level before.
            const Line old = red_black ? before : centre[l][y], f = has_field ? source(step - l, y) : Line{};
            before = l == 0 && rereads ? *input(step - 2, y) : back[l][y];
#pragma unroll
            for (int k = 0; k < Cells::size; k++) {
                const int e = first + k * spacing;
                if (l > 0 || !rereads)
                    back[l][y].v[e] = x.v[k];
                T value = sum[l].v[k] + x.v[k];
                if (K::source != Source::none)
                    value += has_field ? f.v[e] : T(a.constant);
                value = K::relax ? relaxed(old.v[e], sixth(value), T(a.omega)) : sixth(value);
                x.v[k] = select(update[l] & 1U << (y * VX + e), value, old.v[e]);
            }
        }
        Line result = centre[D - 1][y];
#pragma unroll
        for (int k = 0; k < Cells::size; k++)
            result.v[first + k * spacing] = x.v[k];
        return result;
    }

    template <int TURN> __device__ __forceinline__ void advance(int step, char *to) {
        if (step > 0)
            delivered(TURN).await((step - 1) >> 1);
        if (warp == 0 && is_elected())
            fetch(step + ahead);
        __syncwarp();
        landed(step).await(step / slots);
        const unsigned stored = step >= s.store_begin && step < s.store_end ? s.kept : 0;
        unsigned update[D];
#pragma unroll
        for (int l = 0; l < D; l++)
            update[l] = l < a.sweeps && step - l - 1 >= s.free_begin && step - l - 1 < s.free_end ? s.free : 0;
#pragma unroll
        for (int y = 0; y < VY && rereads; y++)
            planes[red_black ? 0 : TURN][0][y] = *input(step - 1, y);
#pragma unroll
        for (int i = 0; i < VY; i++) {
            const int y = (i + VY - 1) % VY;
            store_if(stored & 1U << y, to + y * int(a.grid.pitch * sizeof(T)), line<TURN>(step, y, update));
            if (i == (arrives_early ? 1 : VY - 1))
                deliver(1 - TURN);
        }
    }

    // The first tile along y starts at the grid's face. Along x it has a margin too, so that stores fill whole sectors.
    __device__ __forceinline__ void mark_patch(int cluster_y) {
        const int nx = int(a.grid.n[2]), ny = int(a.grid.n[1]), x0 = s.x + lane * VX, y0 = s.y + warp * VY;
        const int cluster_end = cluster_y + BLOCKS * lines;
        const int keep_begin = cluster_y > 0 ? cluster_y + margin_y : 0,
                  keep_end = cluster_end < ny ? cluster_end - margin_y : ny;
        const bool keeps = lane * VX >= margin_x && lane * VX < width - margin_x && x0 < nx;
#pragma unroll
        for (int y = 0; y < VY; y++) {
            s.kept |= unsigned(keeps && y0 + y >= keep_begin && y0 + y < keep_end) << y;
#pragma unroll
            for (int e = 0; e < VX; e++)
                s.free |= unsigned(y0 + y > 0 && y0 + y < ny - 1 && x0 + e > 0 && x0 + e < nx - 1) << (y * VX + e);
        }
    }

    __device__ __forceinline__ void pass(const TileCut &cut) {
        const unsigned cluster = blockIdx.x / BLOCKS, tile = cut.first_tile + cluster % cut.tiles;
        const int cluster_y = tile / cut.tiles_x * stride_y;
        const int64_t begin = a.begin + int64_t(cluster / cut.tiles) * cut.height;
        const int64_t end = cg_min(begin + cut.height, a.end);
        // Half-sweeps start so that step s changes the cells of a patch with an even s + y + e.
        const int64_t top = begin - D - (red_black ? (a.grid.first + begin - D - 1 + cluster_y + a.colour) & 1 : 0);
        s = {int(tile % cut.tiles_x) * stride_x - margin_x,
             cluster_y + block * lines,
             int(top - cut.first_plane),
             int(cg_max(1 - a.grid.first - top, -1024)),
             int(cg_min(a.grid.n[0] - 1 - a.grid.first - top, 1 << 30)),
             int(begin - top) + D,
             int(end - top) + D,
             (int(end - top) + D + 1) & ~1};
        mark_patch(cluster_y);
        if (threadIdx.x < slots + 2)
            landed(0)[threadIdx.x].init(threadIdx.x < slots ? 1 : threads);
        BLOCKS > 1 ? sync_cluster() : __syncthreads();
        if (warp == 0 && is_elected())
            for (int step = 0; step < ahead; step++)
                fetch(step);
        const int64_t plane_bytes = a.grid.plane * sizeof(T);
        char *to = static_cast<char *>(a.to) + (top - D) * plane_bytes +
                   ((s.y + warp * VY) * a.grid.pitch + s.x + lane * VX) * int(sizeof(T));
#pragma unroll 1
        for (int step = 0; step < s.steps; step += 2, to += 2 * plane_bytes) {
            advance<0>(step, to);
            advance<1>(step + 1, to + plane_bytes);
        }
        // A block must not end before the lines that were sent to it have come.
        if (BLOCKS > 1) {
            delivered(0).await((s.steps - 1) >> 1);
            sync_cluster();
        }
    }
};

template <class S>
__global__ void __launch_bounds__(S::threads, 1)
    sweep_bulk_tiles(const __grid_constant__ cg_sweep_args a, const __grid_constant__ CUtensorMap field,
                     const __grid_constant__ CUtensorMap source, const TileCut cut) {
#if __CUDA_ARCH__ >= 900
    extern __shared__ __align__(128) char bulk_memory[];
    S tile = {a, field, source, bulk_memory};
    tile.pass(cut);
#endif
}

// Tall tiles go in waves that fill the card, so that they start in step. The last wave is cut up until it does too.
template <class S> void run_bulk_tiles(cg_device *device, cg_stream stream, const cg_sweep_args &a) {
    const cg_grid &grid = a.grid;
    const int64_t tiles_x = cg_ceil_div(grid.n[2], S::stride_x);
    const int64_t tiles_y = cg_ceil_div(cg_max(grid.n[1] - 2 * S::margin_y, 1), S::stride_y);
    const int64_t rows = a.end - a.begin, tiles = tiles_x * tiles_y;
    const int resident = resident_blocks(device, sweep_bulk_tiles<S>, S::threads, S::shared) / S::blocks;
    const RowRange readable = readable_rows(a, a.begin, a.end);
    auto map = [&](const void *field, int columns, int lines) {
        return plane_map(device, grid, a.type, static_cast<const typename S::T *>(field) + readable.begin * grid.plane,
                         readable.end - readable.begin, columns, lines);
    };
    const CUtensorMap field = map(a.from, S::box_columns, S::box_lines),
                      source = S::has_field ? map(a.source, S::width, S::lines) : field;
    const int64_t at_once = rows < 256 ? tiles : resident;
    for (int64_t first = 0; first < tiles; first += at_once) {
        const int64_t count = cg_min(at_once, tiles - first);
        const int64_t height = segment_height(rows, double(count), resident, S::lead, 1024);
        launch(
            device, stream,
            {"fused 3D sweeps", count * cg_ceil_div(rows, height) * S::blocks, S::threads, S::shared, false, S::blocks},
            sweep_bulk_tiles<S>, a, field, source,
            TileCut{int(tiles_x), int(first), int(count), int(height), int(readable.begin)});
    }
}

// The copy engine's coordinates have 32 bits.
template <class S> SweepKernel bulk_tile_kernel(const cg_grid &grid) {
    const bool within_reach = grid.n[0] < 1 << 30 && grid.n[1] < 1 << 30 && grid.pitch < 1 << 24;
    return within_reach ? SweepKernel{S::depth, S::shared, run_bulk_tiles<S>} : SweepKernel{};
}

} // namespace cg
#endif
