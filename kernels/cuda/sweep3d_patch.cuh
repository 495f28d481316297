// Where a thread's VY x VX cells of a 3D tile lie in each plane, and how they get to shared memory. Only with WRAPS
// may the patch reach around a periodic face, or past the end of a line that does not end in a wall.
#ifndef CG_CUDA_SWEEP3D_PATCH_CUH
#define CG_CUDA_SWEEP3D_PATCH_CUH

#include "kernels/cuda/sweep_common.cuh"

namespace cg {

// Goes through a patch's lines. For any rule but the plain one, a plane has fewer than 2^30 cells.
template <bool WRAPS> struct LineCursor {
    const cg_sweep_args &a;
    int last; // the offset of the line after which the grid starts again
    std::conditional_t<WRAPS, int, int64_t> offset = 0;

    __device__ __forceinline__ void next() {
        if constexpr (WRAPS)
            offset += int(a.grid.pitch) - (offset == last ? int(a.grid.plane) : 0);
        else
            offset += a.grid.pitch;
    }
};

template <class K, int VX, int VY> struct Patch {
    static_assert(VX * VY <= 32 && VY >= 2);
    const cg_sweep_args &a;
    std::conditional_t<K::plain, int64_t, int> origin; // of the first cell in its plane; other offsets count from there
    unsigned lines = 0;                                // a bit for each that is in the grid
    unsigned rim = 0;                                  // a bit for each that has a cell on a face
    unsigned free = 0, odd = 0;                        // a bit for each cell, at y VX + e
    unsigned places = 0;                               // two bits for each line, and then for each column
    int width;     // a line's cells before the end of the grid; 0 if it is split by a seam, or not aligned
    int to_end;    // the cells from the first to the end of the grid
    int last_line; // see LineCursor
    int above;     // the offset of the line before the first, or 0 if there is none

    __device__ __forceinline__ Patch(const cg_sweep_args &args, int64_t x0, int64_t y0) : a(args) {
        const cg_spot x = cg_spot_at(&a, K::rule, 2, x0), y = cg_spot_at(&a, K::rule, 1, y0);
        const cg_spot before = cg_spot_at(&a, K::rule, 1, y0 - 1);
        origin = decltype(origin)(y.index * a.grid.pitch + x.index);
        to_end = int(cg_min(a.grid.n[2] - x.index, VX));
        width = !a.periodic[2] ? int(cg_max(to_end, 1)) : x.index % VX == 0 && to_end == VX ? VX : 0;
        last_line = a.periodic[1] ? int((a.grid.n[1] - 1 - y.index) * a.grid.pitch) : -1;
        above = before.exists ? int((before.index - y.index) * a.grid.pitch) : 0;
        unsigned free_columns = 0, odd_columns = 0;
        bool on_rim = false;
#pragma unroll 1
        for (int e = 0; e < VX; e++) {
            const cg_spot s = cg_spot_at(&a, K::rule, 2, x0 + e);
            free_columns |= unsigned(s.free) << e;
            odd_columns |= unsigned(s.index & 1) << e;
            places |= unsigned(s.place) << 2 * (VY + e);
            on_rim |= s.index == 0 || s.index == a.grid.n[2] - 1;
        }
#pragma unroll 1
        for (int j = 0; j < VY; j++) {
            const cg_spot s = cg_spot_at(&a, K::rule, 1, y0 + j);
            lines |= unsigned(s.exists && x.exists) << j;
            rim |= unsigned(on_rim || s.index == 0 || s.index == a.grid.n[1] - 1) << j;
            free |= (s.free ? free_columns : 0) << j * VX;
            odd |= (s.index & 1 ? odd_columns ^ ((1U << VX) - 1) : odd_columns) << j * VX;
            places |= unsigned(s.place) << 2 * j;
        }
    }

    __device__ __forceinline__ bool is_split() const {
        return !K::plain && VX > 1 && width == 0;
    }

    template <bool WRAPS> __device__ __forceinline__ LineCursor<WRAPS> first_line() const {
        return {a, WRAPS ? afresh(last_line) : 0};
    }

    // Starts the copy of a line, or of zeros; but not if the patch is split.
    template <bool WRAPS, class E>
    __device__ __forceinline__ void fetch(Pack<E, VX> *to, const E *line, bool wanted) const {
        if (!WRAPS || !is_split())
            copy_async<sizeof *to>(to, line, wanted ? (WRAPS && VX > 1 ? width : VX) * sizeof(E) : 0);
    }

    // Calls visit(y, e, offset) for each cell, if any patch of the warp is split.
    template <class Visit> __device__ __forceinline__ void visit_if_split(Visit visit) const {
        if constexpr (!K::plain && VX > 1) {
            if (!__any_sync(whole_warp, is_split()))
                return;
#pragma unroll 1
            for (int e = 0, column = 0; e < VX; e++, column += column + 1 == to_end ? 1 - int(a.grid.n[2]) : 1) {
                auto at = first_line<true>();
#pragma unroll
                for (int y = 0; y < VY; y++, at.next())
                    visit(y, e, at.offset + column);
            }
        }
    }

    // The copies of all the lines of a patch that is split. They go `step` apart.
    template <class E>
    __device__ __forceinline__ void fetch_split(Pack<E, VX> *to, int step, const E *plane, unsigned wanted) const {
        visit_if_split([&](int y, int e, int offset) {
            if (is_split())
                copy_async<sizeof(E)>(&to[y * step].v[e], plane + offset, wanted >> y & 1 ? sizeof(E) : 0);
        });
    }

    // Starts the copies of the words that hold each line's states. Those of a split patch are put in the same bytes.
    template <bool WRAPS>
    __device__ __forceinline__ void fetch_states(unsigned *to, int step, const uint8_t *plane, unsigned wanted) const {
        auto at = first_line<WRAPS>();
#pragma unroll
        for (int y = 0; y < VY; y++, at.next())
            if (!WRAPS || !is_split())
                copy_async<4>(to + y * step, plane + at.offset - first_byte(), wanted >> y & 1 ? 4 : 0);
        if (WRAPS)
            visit_if_split([&](int y, int e, int offset) {
                if (is_split())
                    reinterpret_cast<uint8_t *>(to + y * step)[first_byte() + e] = wanted >> y & 1 ? plane[offset] : 0;
            });
    }

    __device__ __forceinline__ int first_byte() const {
        return VX == 2 ? int(origin) & 2 : 0;
    }

    // A bit for each cell whose state is free, once those copies are done.
    __device__ __forceinline__ unsigned free_states(const unsigned *from, int step) const {
        auto pair = [&](int y) { return reinterpret_cast<const uint16_t *>(from + y * step)[first_byte() / 2]; };
        unsigned bits = 0;
#pragma unroll
        for (int y = 0; y < VY; y += 4 / VX)
            bits |= free_bits(VX == 4 ? from[y * step] : pair(y) | (y + 1 < VY ? pair(y + 1) << 16 : 0)) << y * VX;
        return bits;
    }
};

} // namespace cg
#endif
