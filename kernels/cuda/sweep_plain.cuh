// Which kernel runs a plain problem. A lane's 16 bytes hold n cells, and some sizes are given in those.
#ifndef CG_CUDA_SWEEP_PLAIN_CUH
#define CG_CUDA_SWEEP_PLAIN_CUH

#include "kernels/cuda/sweep2d.cuh"
#include "kernels/cuda/sweep3d.cuh"
#include "kernels/cuda/sweep_small.cuh"

namespace cg {

inline bool is_bare(const cg_sweep_args &a) {
    return source_of(a) == Source::none && a.omega == 1;
}

template <class T, bool RELAX> SweepKernel plain_strips(const cg_sweep_args &a) {
    constexpr int n = Pack<T>::size, wide = n == 4 ? 12 : 8;
    if (a.colour == CG_EVERY_CELL)
        return a.source ? strip_kernel<Strip<Plain<T, Source::array, RELAX>, 2 * n, 6, 4, 4, 2>, 150>()
                        : strip_kernel<Strip<Plain<T, Source::constant, RELAX>, 3 * n, 6, 4, 4, 2>, 150>();
    return a.source ? strip_kernel<Strip<Plain<T, Source::array, RELAX, true>, 2 * n, 6, 4, 4, 2>, 150>()
                    : strip_kernel<Strip<Plain<T, Source::constant, RELAX, true>, wide, 6, 4, 4, 2>, 200>();
}

template <class T> SweepKernel plain_2d(const cg_device *device, const cg_sweep_args &a) {
    constexpr bool single = sizeof(T) == 4;
    using Small = SmallTile<T, single ? 4 : 8, 12, 12, true>;
    if (Small::tiles(a.grid.n[0], a.grid.n[2]) <= 2 * device->multiprocessors)
        return is_bare(a) ? small_kernel<Small>() : small_kernel<SmallTile<T, single ? 4 : 8, 12, 12, false>>();
    if (const SweepKernel bulk = plain_bulk<T>(device, a); bulk.depth > 0)
        return bulk;
    const SweepKernel bare = strip_kernel<Strip<Plain<T, Source::none, false>, single ? 16 : 8, 5, 4, 4, 2>, 150>();
    if (is_bare(a) && a.colour == CG_EVERY_CELL && fits(device, bare))
        return bare;
    return a.omega == 1 ? plain_strips<T, false>(a) : plain_strips<T, true>(a);
}

template <class T, bool RELAX> SweepKernel plain_tiles(const cg_sweep_args &a) {
    constexpr bool single = sizeof(T) == 4;
    if (a.source)
        return a.colour == CG_EVERY_CELL ? tile_kernel<Tile<Plain<T, Source::array, RELAX>, single ? 4 : 5, 8, 4>>()
                                         : tile_kernel<Tile<Plain<T, Source::array, RELAX, true>, 4, 8, 4>>();
    if (a.colour == CG_EVERY_CELL)
        return tile_kernel<Tile<Plain<T, Source::constant, RELAX>, 4, 8, 4>>();
    return tile_kernel<Tile<Plain<T, Source::constant, RELAX, true>, single ? 4 : 6, 8, single ? 4 : 6>>();
}

template <class T> SweepKernel plain_3d(const cg_device *device, const cg_sweep_args &a) {
    if (const SweepKernel bulk = plain_bulk<T>(device, a); bulk.depth > 0)
        return bulk;
    const SweepKernel bare = tile_kernel<Tile<Plain<T, Source::none, false>, 5, 8, sizeof(T) == 4 ? 4 : 5>>();
    if (is_bare(a) && a.colour == CG_EVERY_CELL && fits(device, bare))
        return bare;
    return a.omega == 1 ? plain_tiles<T, false>(a) : plain_tiles<T, true>(a);
}

} // namespace cg
#endif
