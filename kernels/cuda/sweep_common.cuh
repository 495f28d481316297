// What the sweep kernels share: the last steps of an update, and the cut of the rows into segments.
#ifndef CG_CUDA_SWEEP_COMMON_CUH
#define CG_CUDA_SWEEP_COMMON_CUH

#include "kernels/cuda/common.cuh"
#include "kernels/shared/sixth.h"

#include <cmath>

namespace cg {

enum class Source { none, constant, array };

__device__ __forceinline__ float sixth(float s) {
    return fmaf(s, CG_SIXTH_HEAD_F32, s * CG_SIXTH_TAIL_F32);
}
__device__ __forceinline__ double sixth(double s) {
    return fma(s, CG_SIXTH_HEAD_F64, s * CG_SIXTH_TAIL_F64);
}

template <class T> __device__ __forceinline__ T relaxed(T old, T average, T omega) {
    return fma(omega, average - old, old);
}

// A store without a branch, which would keep the compiler from interleaving the work on either side of it.
template <class Piece> __device__ __forceinline__ void store_if(bool wanted, void *to, const Piece &piece) {
    static_assert(sizeof piece == 16);
    uint4 x;
    memcpy(&x, &piece, sizeof x);
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v4.b32 [%1], {%2, %3, %4, %5}; }" ::"r"(int(wanted)),
        "l"(to), "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w));
}

// The slab's rows, halo included, that exist and that a pass may depend on.
struct RowRange {
    int64_t begin, end;
    __device__ __forceinline__ bool has(int64_t row) const { return row >= begin && row < end; }
};

__device__ __forceinline__ RowRange readable_rows(const cg_sweep_args &a, int64_t begin, int64_t end) {
    return {cg_max(begin - a.sweeps, -a.grid.first), cg_min(end + a.sweeps, a.grid.n[0] - a.grid.first)};
}

// A block streams down one segment of one column of tiles, and spends `lead` rows on filling its pipeline. Gives the
// segment height that finishes first when `resident` blocks run at once.
inline int64_t segment_height(int64_t rows, int64_t columns, int resident, int lead) {
    int64_t best = rows, least = INT64_MAX;
    for (int waves = 1; waves <= 24; waves++) {
        int64_t height = cg_ceil_div(rows, cg_max(1, waves * int64_t(resident) / columns));
        int64_t cost = cg_ceil_div(cg_ceil_div(rows, height) * columns, resident) * (height + lead);
        if (cost < least) {
            least = cost;
            best = height;
        }
    }
    return cg_min(best, 1 << 24);
}

// One way to run a pass.
struct SweepKernel {
    int depth;
    size_t shared;
    void (*run)(cg_device *device, cg_stream stream, const cg_sweep_args &args);
};

inline Source source_of(const cg_sweep_args &a) {
    return a.source ? Source::array : a.constant == 0 && std::signbit(a.constant) ? Source::none : Source::constant;
}

// The best fused kernel that needs no more shared memory than the card has, or the least demanding one.
template <class T> SweepKernel fused_2d(const cg_device *device, const cg_sweep_args &a);
template <class T> SweepKernel fused_3d(const cg_device *device, const cg_sweep_args &a);

} // namespace cg
#endif
