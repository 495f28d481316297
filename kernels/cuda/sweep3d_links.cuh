// The fields of the linked rule, for one column of a 3D tile's cells at each of its D levels.
//
// They are most of what a tile holds, so they fill both the shared memory and the registers. The first KEPT fields
// arrive in one slot and then move from level to level in registers; the others stay in a ring of D slots. A line's
// copy starts as soon as its slot is free, a step before it is needed.
#ifndef CG_CUDA_SWEEP3D_LINKS_CUH
#define CG_CUDA_SWEEP3D_LINKS_CUH

#include "kernels/cuda/sweep_common.cuh"

namespace cg {

template <int VY, int THREADS, int D, int KEPT> struct Links {
    // A slot of the ring also has the links from the line above the patch.
    static constexpr int ring_lines = (CG_LINK_FIELDS - KEPT) * VY + 1;
    static constexpr size_t shared = size_t(KEPT * VY + D * ring_lines) * THREADS * sizeof(double);
    static_assert(KEPT <= CG_LINK_1);

    double *memory; // this thread's first element
    double kept[KEPT][D][VY] = {}, from_above[D] = {};

    __device__ __forceinline__ double *slot(int plane, int f, int y) const {
        const int line = f < KEPT ? f * VY : KEPT * VY + unsigned(plane + D) % D * ring_lines + (f - KEPT) * VY;
        return memory + (line + y) * THREADS;
    }

    // Starts the copies of CELLS cells at `at` in the fields, to where line y has them, `shift` elements on.
    template <int CELLS>
    __device__ __forceinline__ void fetch(const cg_sweep_args &a, int plane, int y, int shift, int64_t at, bool wanted,
                                          bool with_inflow) const {
#pragma unroll
        for (int f = 0; f < CG_LINK_FIELDS; f++)
            copy_async<8 * CELLS>(slot(plane, f, y) + shift, a.links[f] + at,
                                  wanted && (f != CG_LINK_INFLOW || with_inflow) ? 8 * CELLS : 0);
    }

    __device__ __forceinline__ void fetch_above(const cg_sweep_args &a, int plane, int64_t at, bool wanted) const {
        copy_async<8>(slot(plane, CG_LINK_1, VY), a.links[CG_LINK_1] + at, wanted ? 8 : 0);
    }

    // Level l's fields for line y of `plane`. The levels must ask from the last to the first.
    __device__ __forceinline__ void get(int l, int plane, int y, double (&c)[CG_LINK_FIELDS], double &link_up) {
#pragma unroll
        for (int f = 0; f < CG_LINK_FIELDS; f++) {
            c[f] = f < KEPT && l > 0 ? kept[f][l - 1][y] : *slot(plane, f, y);
            if (f < KEPT)
                kept[f][l][y] = c[f];
        }
        link_up = y > 0 ? from_above[l] : *slot(plane, CG_LINK_1, VY);
        from_above[l] = c[CG_LINK_1];
    }
};

struct NoLinks {
    static constexpr size_t shared = 0;
    double *memory;
};

} // namespace cg
#endif
