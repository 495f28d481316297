// Which kernel runs the uniform and the linked rule. A lane's 16 bytes hold n cells, and some sizes are given in those.
#ifndef CG_CUDA_SWEEP_GENERAL_CUH
#define CG_CUDA_SWEEP_GENERAL_CUH

#include "kernels/cuda/sweep2d.cuh"
#include "kernels/cuda/sweep3d.cuh"

namespace cg {

template <class T, bool RELAX> SweepKernel general_strips(const cg_device *device, const cg_sweep_args &a) {
    constexpr int n = Pack<T>::size;
    constexpr Source array = Source::array, constant = Source::constant;
    if (a.rule == CG_LINKED_RULE)
        return strip_kernel<Strip<Linked<T, RELAX>, 4, 3, 4, 2, 2>>();
    if (a.colour != CG_EVERY_CELL) {
        if (a.source)
            return strip_kernel<Strip<Uniform<T, array, RELAX, true, true>, 2 * n, 6, 4, 4, 2>, 400>();
        return a.state ? strip_kernel<Strip<Uniform<T, constant, RELAX, true, true>, 3 * n, 6, 4, 4, 2>, 400>()
                       : strip_kernel<Strip<Uniform<T, constant, RELAX, true, false>, 3 * n, 6, 4, 4, 2>, 400>();
    }
    if constexpr (!RELAX) {
        const SweepKernel unmasked =
            a.source ? strip_kernel<Strip<Uniform<T, array, false, false, false>, 3 * n, 4, 4, 4, 2>, 250>()
                     : strip_kernel<Strip<Uniform<T, constant, false, false, false>, 3 * n, 6, 4, 4, 2>, 300>();
        if (!a.state && fits(device, unmasked))
            return unmasked;
    }
    return a.source ? strip_kernel<Strip<Uniform<T, array, RELAX, false, true>, 2 * n, 6, 4, 4, 2>, 250>()
                    : strip_kernel<Strip<Uniform<T, constant, RELAX, false, true>, n == 4 ? 12 : 8, 4, 4, 4, 2>, 300>();
}

template <class T> SweepKernel general_2d(const cg_device *device, const cg_sweep_args &a) {
    return a.omega == 1 ? general_strips<T, false>(device, a) : general_strips<T, true>(device, a);
}

// There the colours change places, which a tile that works out only one of them cannot follow.
inline bool has_odd_seam(const cg_sweep_args &a) {
    for (int axis = 0; axis < 3; axis++)
        if (a.periodic[axis] && a.grid.n[axis] % 2)
            return true;
    return false;
}

template <class T> SweepKernel general_3d(const cg_device *, const cg_sweep_args &a) {
    constexpr int lines = sizeof(T) == 4 ? 4 : 5, even_lines = sizeof(T) == 4 ? 4 : 6;
    constexpr Source array = Source::array, constant = Source::constant;
    if (a.rule == CG_LINKED_RULE)
        return a.omega == 1 ? tile_kernel<Tile<Linked<T, false>, 4, 8, 4, 3>>()
                            : tile_kernel<Tile<Linked<T, true>, 4, 8, 4, 3>>();
    if (a.colour != CG_EVERY_CELL && !has_odd_seam(a))
        return a.source ? tile_kernel<Tile<Uniform<T, array, true, true, true>, 4, 8, 4>>()
                        : tile_kernel<Tile<Uniform<T, constant, true, true, true>, even_lines, 8, 4>>();
    if (a.source)
        return tile_kernel<Tile<Uniform<T, array, true, false, true>, lines, 8, 4>>();
    if (a.state || a.omega != 1 || a.colour != CG_EVERY_CELL)
        return tile_kernel<Tile<Uniform<T, constant, true, false, true>, lines, 8, 4>>();
    return tile_kernel<Tile<Uniform<T, constant, false, false, false>, lines, 8, 4>>();
}

} // namespace cg
#endif
