// Which plain problems have a kernel that uses the copy engine, and its shape.
#ifndef CG_CUDA_SWEEP_BULK_CUH
#define CG_CUDA_SWEEP_BULK_CUH

#include "kernels/cuda/sweep2d_bulk.cuh"
#include "kernels/cuda/sweep3d_bulk.cuh"

namespace cg {

template <class T, Source SOURCE> SweepKernel bulk_jacobi(const cg_grid &grid) {
    constexpr bool single = sizeof(T) == 4;
    using K = Plain<T, SOURCE, false>;
    if constexpr (SOURCE == Source::array)
        return grid.dims == 2 ? bulk_strip_kernel<BulkStrip<T, SOURCE, single ? 12 : 6, 5, 4>>(grid)
                              : bulk_tile_kernel<BulkTile<K, 4, 5, 2>>(grid);
    else
        return grid.dims == 2 ? bulk_strip_kernel<BulkStrip<T, SOURCE, single ? 18 : 10, 5, 6>>(grid)
                              : bulk_tile_kernel<BulkTile<K, 5, 5, 1>>(grid);
}

template <class T, bool RELAX> SweepKernel bulk_red_black(const cg_grid &grid) {
    return bulk_tile_kernel<BulkTile<Plain<T, Source::constant, RELAX, true>, 6, 7, 2>>(grid);
}

template <class T> SweepKernel bulk_kernel(const cg_sweep_args &a) {
    if (a.colour != CG_EVERY_CELL) {
        if (a.grid.dims == 2 || a.source)
            return {};
        return a.omega == 1 ? bulk_red_black<T, false>(a.grid) : bulk_red_black<T, true>(a.grid);
    }
    if (a.omega != 1)
        return {};
    switch (source_of(a)) {
    case Source::none: return bulk_jacobi<T, Source::none>(a.grid);
    case Source::constant: return bulk_jacobi<T, Source::constant>(a.grid);
    default: return bulk_jacobi<T, Source::array>(a.grid);
    }
}

template <class T> SweepKernel plain_bulk(const cg_device *device, const cg_sweep_args &a) {
    const SweepKernel kernel = bulk_kernel<T>(a);
    return static_cast<const Gpu *>(device->state)->since_hopper && fits(device, kernel) ? kernel : SweepKernel{};
}

} // namespace cg
#endif
