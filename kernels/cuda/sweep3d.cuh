// Several 3D sweeps in one pass over memory.
//
// A block owns a tile of (WARPS VY) x (32 VX) cells and streams through the planes. A thread keeps its VY x VX patch of
// the last two planes of each of the D levels in registers. Neighbours along a line come by shuffles, and the lines
// above and below a warp's patch through shared memory; those belong to the plane of the step before, so one barrier a
// plane serves all levels. Planes arrive through a private ring of asynchronous copies. Tiles overlap by D. Each
// pair of steps takes one of two paths: a checked one, which knows of faces, and a fast one for the rest.
#ifndef CG_CUDA_SWEEP3D_CUH
#define CG_CUDA_SWEEP3D_CUH

#include "kernels/cuda/sweep3d_links.cuh"
#include "kernels/cuda/sweep3d_patch.cuh"

namespace cg {

template <class K, int VY, int WARPS, int D, int KEPT = 2> struct Tile {
    using Kind = K;
    using T = typename K::Stored;
    using Work = typename K::Work;
    static constexpr int VX = K::linked ? 1 : Pack<T>::size;
    using Piece = Pack<T, VX>;
    using Line = Pack<Work, VX>;
    using Edge = Pack<Work, K::red_black ? VX / 2 : VX>; // of a line, the cells that its neighbours will ask for
    static constexpr int threads = 32 * WARPS, depth = D, lead = 2 * D + 2;
    static constexpr int margin = (D + VX - 1) / VX * VX, stride_x = 32 * VX - 2 * margin;
    static constexpr int stride_y = WARPS * VY - 2 * D;
    // With a source, memory sets the pace; tiles that all take one path stay in step, and share their overlaps in
    // cache.
    static constexpr bool has_fast_path = !(K::plain && K::source == Source::array);
    static constexpr int ahead = K::linked ? 1 : 2, source_slots = K::source == Source::array ? D + 1 : 0;
    using LinksOf = std::conditional_t<K::linked, Links<VY, threads, D, KEPT>, NoLinks>;
    static constexpr size_t edge_bytes = 2 * D * 2 * threads * sizeof(Edge),
                            ring_bytes = size_t(ahead + source_slots) * VY * threads * sizeof(Piece);
    static constexpr size_t state_bytes = K::masked ? 2 * VY * threads * sizeof(unsigned) : 0;
    static constexpr size_t shared = edge_bytes + ring_bytes + state_bytes + LinksOf::shared + table_bytes<K>;
    static_assert(!K::red_black || (!K::linked && VY % 2 == 0 && D % 2 == 0));
    static_assert(!K::linked || (VY % 2 == 0 && D % 2 == 0));

    const cg_sweep_args &a;
    const WeightsOf<K> &w;
    char *memory;
    const Patch<K, VX, VY> patch;
    LinksOf links = {reinterpret_cast<double *>(memory + edge_bytes + ring_bytes) + threadIdx.x};
    // The two planes of a level take turns as the centre and as the one behind it, which the new plane replaces.
    Line planes[2][D][VY] = {};
    unsigned update[D] = {};                  // a bit for each cell that a level changes in this step
    unsigned free[D] = {};                    // the same for the cells whose states are free
    unsigned low_planes = 0, high_planes = 0; // a bit for each level whose plane has such a place

    // The first or last line of every thread's patch.
    __device__ __forceinline__ Edge *edge(int turn, int l, int last) const {
        return reinterpret_cast<Edge *>(memory) + ((turn * D + l) * 2 + last) * threads;
    }
    __device__ __forceinline__ Piece *ring(int slot, int y) const {
        return reinterpret_cast<Piece *>(memory + edge_bytes) + (slot * VY + y) * threads + threadIdx.x;
    }
    __device__ __forceinline__ Piece *source_ring(int plane, int y) const {
        return ring(ahead + (plane + source_slots) % (source_slots ? source_slots : 1), y);
    }
    __device__ __forceinline__ auto *table() const {
        return reinterpret_cast<typename Weights<T>::Correction *>(memory + edge_bytes + ring_bytes + state_bytes);
    }
    __device__ __forceinline__ unsigned *state_ring(int turn) const {
        return reinterpret_cast<unsigned *>(memory + edge_bytes + ring_bytes) + turn * VY * threads + threadIdx.x;
    }

    static __device__ __forceinline__ Line spread(const Edge edge) {
        Line x;
#pragma unroll
        for (int e = 0; e < VX; e++)
            x.v[e] = edge.v[e * Edge::size / VX];
        return x;
    }
    template <int TURN> __device__ __forceinline__ Line up(int l, int y) const {
        const int me = threadIdx.x;
        return y > 0 ? planes[TURN][l][y - 1] : spread(edge(TURN, l, 1)[me >= 32 ? me - 32 : me]);
    }
    template <int TURN> __device__ __forceinline__ Line down(int l, int y) const {
        const int me = threadIdx.x;
        return y + 1 < VY ? planes[TURN][l][y + 1] : spread(edge(TURN, l, 0)[me + 32 < threads ? me + 32 : me]);
    }
    template <int TURN> __device__ __forceinline__ void arrive(int l, int y, const Line &x) {
        planes[1 - TURN][l][y] = x;
        Edge part;
#pragma unroll
        for (int e = 0; e < Edge::size; e++)
            part.v[e] = x.v[K::red_black ? 2 * e + (TURN + y) % 2 : e];
        if (y == 0 || y == VY - 1)
            edge(1 - TURN, l, y > 0)[threadIdx.x] = part;
    }

    // Feeds the first level one line of the new plane, and leaves in x the last level's result. Level l works on plane
    // step - l - 1. What does not depend on the level before comes first.
    //
    // Red-black segments start so that the cells with even TURN + y + e change. The cell behind one of those is of the
    // other colour, so the next level has it too, and the planes behind need no registers.
    template <int TURN, bool CHECKED> __device__ __forceinline__ void line(int step, int y, Line &x) {
        auto &centre = planes[TURN], &back = planes[1 - TURN];
        auto works = [&](int e) { return !K::red_black || (TURN + y + e) % 2 == 0; };
        const unsigned places = K::uniform && CHECKED ? afresh(patch.places) : 0;
        const int line_place = places >> 2 * y & 3;
        auto column_place = [&](int e) { return int(places >> 2 * (VY + e) & 3); };
        auto plane_place = [&](int l) { return CHECKED ? int((low_planes >> l & 1) + 2 * (high_planes >> l & 1)) : 0; };
        Line sum[D], source[D];
#pragma unroll
        for (int l = 0; l < D; l++) {
            for (T &g : source[l].v)
                g = T(a.constant);
            if (source_slots)
                source[l] = *source_ring(step - 1 - l, y);
        }
#pragma unroll
        for (int l = 0; l < D; l++) {
            const Line &here = centre[l][y], above = up<TURN>(l, y), below = down<TURN>(l, y);
            const Line &behind = K::red_black && l + 1 < D ? centre[l + 1][y] : back[l][y];
            const T west = works(0) ? __shfl_up_sync(whole_warp, here.v[VX - 1], 1) : T(0);
            const T east = works(VX - 1) ? __shfl_down_sync(whole_warp, here.v[0], 1) : T(0);
#pragma unroll
            for (int e = 0; e < VX; e++) {
                const T left = e > 0 ? here.v[e - 1] : west, right = e + 1 < VX ? here.v[e + 1] : east;
                if constexpr (K::plain) {
                    sum[l].v[e] = ((above.v[e] + left) + (below.v[e] + right)) + behind.v[e];
                } else {
                    T t = fma(w.weight(0, plane_place(l)), behind.v[e],
                              source_slots ? w.source * source[l].v[e] : w.constant);
                    t = fma(w.weight(1, line_place), above.v[e] + below.v[e], t);
                    sum[l].v[e] = fma(w.weight(2, column_place(e)), left + right, t);
                }
            }
        }
#pragma unroll
        for (int l = 0; l < D; l++) {
            arrive<TURN>(l, y, x);
#pragma unroll
            for (int e = 0; e < VX; e++) {
                const T old = centre[l][y].v[e];
                T value;
                if constexpr (K::plain) {
                    const T all = sum[l].v[e] + x.v[e];
                    value = sixth(K::source == Source::none ? all : all + source[l].v[e]);
                    value = K::relax ? relaxed(old, value, T(a.omega)) : value;
                } else {
                    value = w.template finish<CHECKED, K::relax>(
                        table(), 9 * plane_place(l) + 3 * line_place + column_place(e),
                        fma(w.weight(0, plane_place(l)), x.v[e], sum[l].v[e]), old);
                }
                x.v[e] = works(e) && (!(CHECKED || K::masked) || (update[l] >> (y * VX + e) & 1)) ? value : old;
            }
        }
    }

    // The same for the linked rule. Once the line below has had it, the centre is multiplied by its links onwards, and
    // so it serves as the plane behind.
    template <int TURN> __device__ __forceinline__ void linked_line(int step, int y, Line &x, double (&onward)[D]) {
        auto &centre = planes[TURN], &back = planes[1 - TURN];
        double c[D][CG_LINK_FIELDS], sum[D];
#pragma unroll
        for (int l = D - 1; l >= 0; l--) {
            double link_up;
            links.get(l, step - 1 - l, y, c[l], link_up);
            const double here = centre[l][y].v[0];
            const double from_left = __shfl_up_sync(whole_warp, c[l][CG_LINK_2] * here, 1);
            const double right = __shfl_down_sync(whole_warp, here, 1);
            sum[l] = fma(c[l][CG_LINK_2], right, (c[l][CG_LINK_INFLOW] + back[l][y].v[0]) + from_left);
            sum[l] = fma(c[l][CG_LINK_1], down<TURN>(l, y).v[0], fma(link_up, up<TURN>(l, y).v[0], sum[l]));
            if (y > 0)
                centre[l][y - 1].v[0] *= onward[l];
            onward[l] = c[l][CG_LINK_0];
        }
#pragma unroll
        for (int l = 0; l < D; l++) {
            arrive<TURN>(l, y, x);
            x.v[0] = linked_value<K>(update[l] >> y & 1, fma(onward[l], x.v[0], sum[l]), c[l][CG_LINK_SCALE],
                                     centre[l][y].v[0], 1 - a.omega);
            if (y == VY - 1)
                centre[l][y].v[0] *= onward[l];
        }
    }

    // A block's planes, counted from slab row `top`. The inner ones are read, and lie inside the grid's faces.
    struct Span {
        int64_t top;
        int read_begin, read_end, inner_begin, inner_end;
        int first_store, steps;
        unsigned kept; // a bit for each line that this thread stores
        __device__ __forceinline__ bool is_inner(int plane) const {
            return (plane >= inner_begin) & (plane < inner_end);
        }
    };

    // Addresses may lie outside a field where nothing is read or written.
    template <bool CHECKED> __device__ __forceinline__ int64_t offset_of(const Span &s, int plane) const {
        return (CHECKED ? cg_stored_row(&a, K::rule, s.top + plane) : s.top + plane) * a.grid.plane + patch.origin;
    }
    template <bool CHECKED> __device__ __forceinline__ unsigned lines_of(const Span &s, int plane) const {
        if (!CHECKED && !K::masked)
            return ~0U;
        return plane >= s.read_begin && plane < s.read_end ? patch.lines : 0;
    }

    // Finds the cells that each level changes in a step.
    template <int TURN, bool CHECKED> __device__ __forceinline__ void mark(const Span &s, int step) {
        constexpr bool faces = CHECKED && !K::plain;
        const int64_t row = a.grid.first + s.top + step - 1;
        if constexpr (K::masked) {
#pragma unroll
            for (int l = D - 1; l > 0; l--)
                free[l] = free[l - 1];
            free[0] = patch.free_states(state_ring(TURN), threads);
            patch.template fetch_states<faces>(state_ring(TURN), threads, a.state + offset_of<CHECKED>(s, step + 1),
                                               a.state ? lines_of<CHECKED>(s, step + 1) : 0);
        }
        unsigned free_planes = 0, odd_planes = 0;
        if (faces) {
            const cg_spot spot = cg_spot_at(&a, K::rule, 0, row - threadIdx.x % 32);
            free_planes = __ballot_sync(whole_warp, spot.free);
            odd_planes = __ballot_sync(whole_warp, spot.index & 1);
            low_planes = K::uniform ? __ballot_sync(whole_warp, spot.place == 1) : 0;
            high_planes = K::uniform ? __ballot_sync(whole_warp, spot.place == 2) : 0;
        }
#pragma unroll
        for (int l = 0; l < D; l++) {
            // Unless a seam lies between the planes, one colour pattern serves all levels.
            const unsigned colour = K::plain || K::red_black ? ~0U
                                    : faces                  ? of_colour(a, l, odd_planes >> l, patch.odd)
                                                             : of_colour(a, 0, unsigned(row), patch.odd);
            const bool moves = !CHECKED || ((l < a.sweeps) & (faces ? free_planes >> l & 1 : s.is_inner(step - l - 1)));
            update[l] = moves ? patch.free & colour & (K::masked ? free[l] : ~0U) : 0;
        }
    }

    // A source plane is first used a step later than the field's, and takes the place of one just used last.
    template <int TURN, bool CHECKED>
    __device__ __forceinline__ void advance(const Span &s, int step, T *to, unsigned stored) {
        constexpr bool wraps = CHECKED && !K::plain;
        const T *from = static_cast<const T *>(a.from) + offset_of<CHECKED>(s, step + ahead);
        const T *source = static_cast<const T *>(a.source) + offset_of<CHECKED>(s, step + 1);
        const unsigned wanted = lines_of<CHECKED>(s, step + ahead), wanted_source = lines_of<CHECKED>(s, step + 1);
        await_copies<1>();
        mark<TURN, CHECKED>(s, step);
        auto at = patch.template first_line<wraps>();
#pragma unroll
        for (int y = 0; y < VY; y++, at.next()) {
            Line x = *ring(TURN, y);
            line<TURN, CHECKED>(step, y, x);
            patch.template fetch<wraps>(ring(TURN, y), from + at.offset, wanted >> y & 1);
            if (source_slots)
                patch.template fetch<wraps>(source_ring(step + 1, y), source + at.offset, wanted_source >> y & 1);
            store_if(stored >> y & 1, to + at.offset, x);
        }
        if (wraps)
            patch.fetch_split(ring(TURN, 0), threads, from, wanted);
        if (wraps && source_slots)
            patch.fetch_split(source_ring(step + 1, 0), threads, source, wanted_source);
        commit_copies();
    }

    // Copies are awaited and started for two lines at a time. On the fast path, half a warp copies each, in pairs.
    template <int TURN, bool CHECKED>
    __device__ __forceinline__ void linked_advance(const Span &s, int step, T *to, unsigned stored) {
        const T *from = static_cast<const T *>(a.from) + offset_of<CHECKED>(s, step + 1);
        const int64_t plane = offset_of<CHECKED>(s, step);
        const unsigned wanted = lines_of<CHECKED>(s, step + 1), wanted_links = lines_of<CHECKED>(s, step);
        const unsigned with_inflow = !a.inflow_on_rim ? ~0U : !CHECKED ? 0 : s.is_inner(step) ? patch.rim : ~0U;
        const int lane = threadIdx.x % 32, half = lane / 16, along = lane % 16 * 2 - lane;
        mark<TURN, CHECKED>(s, step);
        double onward[D];
        auto at = patch.template first_line<CHECKED>();
#pragma unroll
        for (int first = 0; first < VY; first += 2) {
            await_copies<VY / 2 - 1>();
            __syncwarp();
            const int64_t pair = at.offset + half * a.grid.pitch + along;
#pragma unroll
            for (int y = first; y < first + 2; y++, at.next()) {
                Line x = {ring(0, y)->v[0]};
                linked_line<TURN>(step, y, x, onward);
                if (CHECKED) {
                    patch.template fetch<true>(ring(0, y), from + at.offset, wanted >> y & 1);
                    links.template fetch<1>(a, step, y, 0, plane + at.offset, wanted_links >> y & 1,
                                            with_inflow >> y & 1);
                }
                store_if(stored >> y & 1, to + at.offset, Piece{T(x.v[0])});
            }
            if (!CHECKED) {
                __syncwarp();
                copy_async<2 * sizeof(T)>(ring(0, first) + half * threads + along, from + pair, 2 * sizeof(T));
                links.template fetch<2>(a, step, first, half * threads + along, plane + pair, true, with_inflow);
            }
            if (first == 0)
                links.fetch_above(a, step, plane + patch.above, !CHECKED || (wanted_links && patch.above != 0));
            commit_copies();
        }
    }

    template <int TURN, bool CHECKED> __device__ __forceinline__ void take_step(const Span &s, int step) {
        T *to = static_cast<T *>(a.to) + offset_of<false>(s, step - D);
        const unsigned stored = step >= s.first_store && (!CHECKED || step < s.steps) ? s.kept : 0;
        if constexpr (K::linked)
            linked_advance<TURN, CHECKED>(s, step, to, stored);
        else
            advance<TURN, CHECKED>(s, step, to, stored);
        __syncthreads();
    }

    __device__ __forceinline__ void fetch_first_planes(const Span &s) {
#pragma unroll 1
        for (int plane = 0; plane < ahead; plane++) {
            const T *from = static_cast<const T *>(a.from) + offset_of<true>(s, plane);
            auto at = patch.template first_line<!K::plain>();
#pragma unroll
            for (int y = 0; y < VY; y++, at.next()) {
                patch.template fetch<!K::plain>(ring(plane, y), from + at.offset, lines_of<true>(s, plane) >> y & 1);
                if (K::linked && y % 2)
                    commit_copies();
            }
            patch.fetch_split(ring(plane, 0), threads, from, lines_of<true>(s, plane));
            if (K::masked && plane == 1)
                patch.template fetch_states<true>(state_ring(1), threads, a.state + offset_of<true>(s, 0),
                                                  a.state ? lines_of<true>(s, 0) : 0);
            if (!K::linked)
                commit_copies();
        }
    }

    // Slab rows begin..end-1. Only an `ordinary` tile takes the fast path.
    __device__ __forceinline__ void pass(int64_t begin, int64_t end, unsigned kept, bool ordinary) {
        const int64_t top = begin - D - (K::red_black ? (a.grid.first + begin - D - 1 + a.colour) & 1 : 0);
        const RowRange readable = readable_rows(a, begin, end);
        const int read_begin = int(readable.begin - top), read_end = int(readable.end - top);
        const int64_t inner_begin = 1 - a.grid.first - top, inner_end = a.grid.n[0] - 1 - a.grid.first - top;
        const Span s = {top,
                        read_begin,
                        read_end,
                        int(cg_max(inner_begin, read_begin)),
                        int(cg_min(inner_end, read_end)),
                        int(begin - top) + D,
                        int(end - top) + D,
                        kept};
        const int fast_begin = int(cg_max(inner_begin + D, 0));
        const int fast_end = has_fast_path && ordinary && a.sweeps == D ? s.inner_end - ahead - 1 : 0;
        fetch_first_planes(s);
        if constexpr (K::uniform) {
            w.share(table());
            __syncthreads();
        }
#pragma unroll 1
        for (int step = 0; step < s.steps;) {
#pragma unroll 1
            for (; step < s.steps && (step < fast_begin || step >= fast_end); step += 2) {
                take_step<0, true>(s, step);
                take_step<1, true>(s, step + 1);
            }
#pragma unroll 1
            for (; has_fast_path && step < fast_end; step += 2) {
                take_step<0, false>(s, step);
                take_step<1, false>(s, step + 1);
            }
        }
        await_copies<0>();
    }
};

// Whether `count` cells from `first` along an axis reach no face. A kernel that has masks in any case can take walls.
template <class K>
__device__ __forceinline__ bool is_ordinary(const cg_sweep_args &a, int axis, int64_t first, int count) {
    return (first > 0 || (K::masked && a.weights.end[axis][0] == CG_END_HELD)) &&
           (first + count < a.grid.n[axis] || (K::masked && a.weights.end[axis][1] == CG_END_HELD));
}

template <class S, int VY>
__global__ void __launch_bounds__(S::threads, 1)
    sweep_tiles(const __grid_constant__ cg_sweep_args a, const __grid_constant__ WeightsOf<typename S::Kind> w,
                int tiles_x, int tiles_y, int height) {
    extern __shared__ uint4 memory[];
    const int patch_x = threadIdx.x % 32 * S::VX - S::margin, patch_y = threadIdx.x / 32 * VY - S::depth;
    const int64_t tile_x = int64_t(blockIdx.x % tiles_x) * S::stride_x, x0 = tile_x + patch_x;
    const int64_t tile_y = int64_t(blockIdx.x / tiles_x % tiles_y) * S::stride_y, y0 = tile_y + patch_y;
    const int64_t begin = a.begin + int64_t(blockIdx.x / tiles_x / tiles_y) * height;
    unsigned kept = 0;
    for (int y = 0; y < VY; y++)
        kept |= unsigned(patch_x >= 0 && patch_x < S::stride_x && x0 < a.grid.n[2] && patch_y + y >= 0 &&
                         patch_y + y < S::stride_y && y0 + y < a.grid.n[1])
                << y;
    S tile = {a, w, reinterpret_cast<char *>(memory), {a, x0, y0}};
    tile.pass(begin, cg_min(begin + height, a.end), kept,
              is_ordinary<typename S::Kind>(a, 2, tile_x - S::margin, 32 * S::VX) &&
                  is_ordinary<typename S::Kind>(a, 1, tile_y - S::depth, S::stride_y + 2 * S::depth));
}

// Segments are short enough for neighbouring tiles not to drift apart, so that they find their overlaps in cache.
template <class S> void run_tiles(cg_device *device, cg_stream stream, const cg_sweep_args &a, int64_t height) {
    auto kernel = sweep_tiles<S, (S::stride_y + 2 * S::depth) * 32 / S::threads>;
    const int64_t tiles_x = cg_ceil_div(a.grid.n[2], S::stride_x), tiles_y = cg_ceil_div(a.grid.n[1], S::stride_y);
    const int64_t rows = a.end - a.begin, tiles = tiles_x * tiles_y;
    if (height == 0)
        height =
            segment_height(rows, double(tiles), resident_blocks(device, kernel, S::threads, S::shared), S::lead, 192);
    launch(device, stream, {"fused 3D sweeps", tiles * cg_ceil_div(rows, height), S::threads, S::shared}, kernel, a,
           WeightsOf<typename S::Kind>(a), int(tiles_x), int(tiles_y), int(height));
}

template <class S> SweepKernel tile_kernel() {
    return {S::depth, S::shared,
            [](cg_device *device, cg_stream stream, const cg_sweep_args &a) { run_tiles<S>(device, stream, a, 0); }};
}

} // namespace cg
#endif
