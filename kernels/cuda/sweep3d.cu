// Which 3D kernel runs which problem.
#include "kernels/cuda/sweep3d.cuh"

namespace cg {

template <class T, int VY, int D, Source SOURCE> static SweepKernel tiles_for(const cg_sweep_args &a) {
    return a.omega == 1 ? tile_kernel<Tile<T, Pack<T>::size, VY, 8, D, 1, SOURCE, false>>()
                        : tile_kernel<Tile<T, Pack<T>::size, VY, 8, D, 1, SOURCE, true>>();
}

template <class T> SweepKernel fused_3d(const cg_device *device, const cg_sweep_args &a) {
    using Bare = Tile<T, Pack<T>::size, sizeof(T) == 4 ? 5 : 6, 8, 4, 1, Source::none, false>;
    if (source_of(a) == Source::none && a.omega == 1 && int64_t(Bare::shared) <= device->max_shared_memory)
        return tile_kernel<Bare>();
    return source_of(a) == Source::array ? tiles_for < T, sizeof(T) == 4 ? 4 : 5, 4,
           Source::array > (a)           : tiles_for<T, 4, 4, Source::constant>(a);
}

template SweepKernel fused_3d<float>(const cg_device *, const cg_sweep_args &);
template SweepKernel fused_3d<double>(const cg_device *, const cg_sweep_args &);

} // namespace cg
