// Which kernel runs the uniform and the linked rule. A lane's 16 bytes hold n cells, and some sizes are given in those.
#ifndef CG_CUDA_SWEEP_GENERAL_CUH
#define CG_CUDA_SWEEP_GENERAL_CUH

#include "kernels/cuda/sweep2d.cuh"
#include "kernels/cuda/sweep3d.cuh"

namespace cg {

template <class T> SweepKernel general_2d(const cg_device *, const cg_sweep_args &a) {
    constexpr int n = Pack<T>::size;
    if (a.rule == CG_LINKED_RULE)
        return a.omega == 1 ? strip_kernel<Strip<Linked<T, false>, 4, 3, 4, 2, 2>>()
                            : strip_kernel<Strip<Linked<T, true>, 4, 3, 4, 2, 2>>();
    if (a.colour != CG_EVERY_CELL)
        return a.source ? strip_kernel<Strip<Uniform<T, Source::array, true, true, true>, 2 * n, 6, 4, 4, 2>, 300>()
               : a.state
                   ? strip_kernel<Strip<Uniform<T, Source::constant, true, true, true>, 3 * n, 6, 4, 4, 2>, 300>()
                   : strip_kernel<Strip<Uniform<T, Source::constant, true, true, false>, 3 * n, 6, 4, 4, 2>, 350>();
    if (a.source)
        return strip_kernel<Strip<Uniform<T, Source::array, true, false, true>, 2 * n, 6, 4, 4, 2>, 200>();
    if (a.omega != 1)
        return strip_kernel<Strip<Uniform<T, Source::constant, true, false, true>, 2 * n, 6, 4, 4, 2>, 200>();
    if (a.state)
        return strip_kernel<Strip<Uniform<T, Source::constant, false, false, true>, 4 * n, 4, 4, 4, 2>, 220>();
    return strip_kernel<Strip<Uniform<T, Source::constant, false, false, false>, 3 * n, 6, 4, 4, 2>, 250>();
}

// There the colours change places, which a tile that works out only one of them cannot follow.
inline bool has_odd_seam(const cg_sweep_args &a) {
    for (int axis = 0; axis < 3; axis++)
        if (a.periodic[axis] && a.grid.n[axis] % 2)
            return true;
    return false;
}

template <class K> SweepKernel linked_tiles(const cg_device *device) {
    const SweepKernel deep = tile_kernel<Tile<K, 6, 8, 4>>();
    return fits(device, deep) ? deep : tile_kernel<Tile<K, 4, 8, 2>>();
}

template <class T> SweepKernel general_3d(const cg_device *device, const cg_sweep_args &a) {
    constexpr int lines = sizeof(T) == 4 ? 4 : 5;
    if (a.rule == CG_LINKED_RULE)
        return a.omega == 1 ? linked_tiles<Linked<T, false>>(device) : linked_tiles<Linked<T, true>>(device);
    if (a.colour != CG_EVERY_CELL && !has_odd_seam(a)) {
        constexpr int even_lines = sizeof(T) == 4 ? 4 : 6;
        return a.source ? tile_kernel<Tile<Uniform<T, Source::array, true, true, true>, 4, 8, 4>>()
                        : tile_kernel<Tile<Uniform<T, Source::constant, true, true, true>, even_lines, 8, 4>>();
    }
    if (a.source)
        return tile_kernel<Tile<Uniform<T, Source::array, true, false, true>, lines, 8, 4>>();
    if (a.state || a.omega != 1 || a.colour != CG_EVERY_CELL)
        return tile_kernel<Tile<Uniform<T, Source::constant, true, false, true>, lines, 8, 4>>();
    return tile_kernel<Tile<Uniform<T, Source::constant, false, false, false>, lines, 8, 4>>();
}

} // namespace cg
#endif
