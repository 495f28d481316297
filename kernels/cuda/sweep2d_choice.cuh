// Which 2D kernel runs which problem. A lane's 16 bytes hold N cells, and the sizes are given in those.
#ifndef CG_CUDA_SWEEP2D_CHOICE_CUH
#define CG_CUDA_SWEEP2D_CHOICE_CUH

#include "kernels/cuda/sweep2d.cuh"
#include "kernels/cuda/sweep_small.cuh"

namespace cg {

template <class S> SweepKernel strips_for(const cg_sweep_args &a) {
    return a.omega == 1 ? strip_kernel<S, false>() : strip_kernel<S, true>();
}

template <class T> SweepKernel fused_2d(const cg_device *device, const cg_sweep_args &a) {
    constexpr int n = Pack<T>::size;
    constexpr bool single = n == 4;
    const bool red_black = a.colour != CG_EVERY_CELL;
    using Small = SmallTile<T, single ? 4 : 8, 12, 12, true>;
    if (Small::tiles(a.grid.n[0], a.grid.n[2]) <= 2 * device->multiprocessors)
        return a.omega == 1 && source_of(a) == Source::none
                   ? small_kernel<Small>()
                   : small_kernel<SmallTile<T, single ? 4 : 8, 12, 12, false>>();
    if (source_of(a) == Source::array) {
        return red_black ? strips_for<Strip<T, 2 * n, 6, 4, 4, 2, Source::array, true>>(a)
                         : strips_for<Strip<T, 2 * n, 6, 4, 4, 2, Source::array, false>>(a);
    }
    if (red_black)
        return strips_for<Strip<T, single ? 12 : 8, 6, 4, 4, 2, Source::constant, true>>(a);
    using Bare = Strip<T, single ? 12 : 10, 4, 4, 4, single ? 3 : 2, Source::none, false>;
    if (source_of(a) == Source::none && a.omega == 1 && int64_t(Bare::shared) <= device->max_shared_memory)
        return strip_kernel<Bare, false>();
    return strips_for<Strip<T, 3 * n, 6, 4, 4, 2, Source::constant, false>>(a);
}

} // namespace cg
#endif
