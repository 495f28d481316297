// Runs the per-cell kernels. A map takes a thread for each cell; a sum takes a warp for each segment of a line, which
// gives the order of additions that args/cells.h lays down.
#include "kernels/cuda/common.cuh"
#include "kernels/shared/cell_kernels.h"

namespace cg {
namespace {

constexpr int threads = 256;

// What a cell, or a lane, adds to each total.
template <int TOTALS> struct Terms {
    double of[TOTALS > 0 ? TOTALS : 1] = {};

    __device__ __forceinline__ void operator+=(const Terms &other) {
#pragma unroll
        for (int t = 0; t < TOTALS; t++)
            of[t] += other.of[t];
    }
};

// Each line of the list becomes a type, which the templates below take as K.
#define CG_DESCRIBE(type, args, kernel_traits, kernel_totals, call)                                             \
    struct type {                                                                                               \
        using Args = args;                                                                                      \
        static constexpr int traits = kernel_traits, totals = kernel_totals;                                    \
        static __device__ __forceinline__ Terms<totals> run(const Args &a, cg_form form, const cg_cell &cell) { \
            Terms<totals> terms;                                                                                \
            call;                                                                                               \
            return terms;                                                                                       \
        }                                                                                                       \
    };
#define CG_MAP(name, traits) CG_DESCRIBE(name##_cells, cg_##name##_args, traits, 0, cg_##name##_cell(&a, form, &cell))
#define CG_SUM(name, traits, totals) \
    CG_DESCRIBE(name##_cells, cg_##name##_args, traits, totals, cg_##name##_cell(&a, form, &cell, terms.of))
CG_CELL_KERNELS(CG_MAP, CG_SUM)

// In place of DIMS: one kernel for 2D and 3D. General problems take such kernels, since those that know their arguments
// need more registers and are slower. So do the seldom ones, whose loops would put a copy of them in local memory.
constexpr int any_dims = 0;
template <class K, cg_form FORM, int DIMS>
constexpr int dims_for = FORM == CG_GENERAL || K::traits &CG_SELDOM ? any_dims : DIMS;

// Lines are counted through the first two axes.
template <int DIMS>
__device__ __forceinline__ void line_index(const cg_cells &cells, unsigned line, int64_t &i, int64_t &j) {
    const bool flat = (DIMS == any_dims ? cells.op.grid.dims : DIMS) == 2;
    const unsigned per_row = unsigned(cells.end[1] - cells.begin[1]), row = flat ? line : line / per_row;
    i = cells.begin[0] + row;
    j = cells.begin[1] + (flat ? 0 : line - row * per_row);
}

template <class K, cg_form FORM>
__device__ __forceinline__ auto run_at(const typename K::Args &a, int64_t i, int64_t j, int64_t k, bool inner) {
    cg_cell cell = cg_cell_at(&a.cells.op.grid, i, j, k);
    cell.inner = inner;
    return K::run(a, FORM, cell);
}

// A warp whose cells all lie on no face runs code without the tests for one.
template <class K, cg_form FORM>
__device__ __forceinline__ auto run_in_warp(const typename K::Args &a, int64_t i, int64_t j, int64_t k) {
    const bool inner = cg_line_is_inner(K::traits, &a.cells, i, j) && k > 0 && k < a.cells.op.grid.n[2] - 1;
    if (!__all_sync(__activemask(), inner))
        return run_at<K, FORM>(a, i, j, k, false);
    return run_at<K, FORM>(a, i, j, k, true);
}

// What a kernel knows of its arguments goes into a copy, since nvcc draws nothing from an assumption about them.
template <class K, cg_form FORM, int DIMS>
__device__ __forceinline__ auto run_cell(const typename K::Args &a, int64_t i, int64_t j, int64_t k) {
    if constexpr ((K::traits & CG_POINTWISE) != 0) {
        return run_at<K, FORM>(a, i, j, k, false);
    } else if constexpr (DIMS == any_dims) {
        return run_in_warp<K, FORM>(a, i, j, k);
    } else {
        typename K::Args known = a;
        known.cells.op.grid.dims = DIMS;
        return run_in_warp<K, FORM>(known, i, j, k);
    }
}

// A lane's share of a CG_FREE_ONLY sum of the plain problem, in a line inside the grid. Its loads do not wait for one
// another; the cells at the line's ends are not free, and are left out.
template <class K, cgdist_dtype TYPE, int DIMS>
__device__ __forceinline__ auto plain_lane(typename K::Args a, int64_t i, int64_t j, int64_t first, int begin,
                                           int end) {
    a.cells.op.grid.dims = DIMS;
    a.cells.type = TYPE;
    Terms<K::totals> sum;
#pragma unroll 4
    for (int k = begin; k < end; k += CG_LANES)
        sum += run_at<K, CG_PLAIN>(a, i, j, first + k, true);
    return sum;
}

template <class K, cg_form FORM, int DIMS>
__device__ __forceinline__ auto lane_sum(const typename K::Args &a, int64_t i, int64_t j, int64_t first, int length,
                                         int lane) {
    if constexpr (FORM == CG_PLAIN && (K::traits & CG_FREE_ONLY) != 0) {
        if (cg_line_is_inner(K::traits, &a.cells, i, j)) {
            const int begin = first + lane == 0 ? CG_LANES : lane,
                      end = int(cg_min(length, a.cells.op.grid.n[2] - 1 - first));
            return K::traits & CG_FOR_F32 && a.cells.type == CGDIST_F32
                       ? plain_lane<K, CGDIST_F32, DIMS>(a, i, j, first, begin, end)
                       : plain_lane<K, CGDIST_F64, DIMS>(a, i, j, first, begin, end);
        }
    }
    Terms<K::totals> sum;
#pragma unroll(K::traits &CG_POINTWISE ? 4 : 1)
    for (int k = lane; k < length; k += CG_LANES)
        sum += run_cell<K, FORM, DIMS>(a, i, j, first + k);
    return sum;
}

template <class K, cg_form FORM, int DIMS>
__global__ void __launch_bounds__(threads)
    map_kernel(const __grid_constant__ typename K::Args a, unsigned lines, unsigned per_line) {
    const unsigned line = blockIdx.x / per_line * blockDim.y + threadIdx.y;
    const int64_t k = a.cells.begin[2] + int64_t(blockIdx.x % per_line) * blockDim.x + threadIdx.x;
    int64_t i, j;
    line_index<DIMS>(a.cells, line, i, j);
    await_previous_kernel();
    if (line < lines && k < a.cells.end[2])
        run_cell<K, FORM, DIMS>(a, i, j, k);
}

// Left alone, ptxas gives a sum of general residuals so many registers that only two blocks fit on a multiprocessor.
template <class K, cg_form FORM, int DIMS>
__global__ void __launch_bounds__(threads, (FORM == CG_GENERAL && !(K::traits & (CG_POINTWISE | CG_SELDOM))) ? 4 : 0)
    sum_kernel(const __grid_constant__ typename K::Args a, unsigned lines, unsigned per_line) {
    __shared__ cg_exact block[K::totals];
    for (cg_exact &total : block)
        for (int w = threadIdx.x; w < CG_EXACT_WORDS; w += threads)
            total.word[w] = 0;
    __syncthreads();
    constexpr int warps = threads / CG_LANES;
    const int lane = threadIdx.x % CG_LANES;
    for (unsigned s = blockIdx.x * warps + threadIdx.x / CG_LANES; s < lines * per_line; s += gridDim.x * warps) {
        int64_t i, j;
        line_index<DIMS>(a.cells, s / per_line, i, j);
        const int64_t first = a.cells.begin[2] + int64_t(s % per_line) * CG_SEGMENT;
        const int length = int(cg_min(CG_SEGMENT, a.cells.end[2] - first));
        const Terms<K::totals> sums = lane_sum<K, FORM, DIMS>(a, i, j, first, length, lane);
#pragma unroll
        for (int t = 0; t < K::totals; t++) {
            double sum = sums.of[t];
            for (int distance = CG_LANES / 2; distance > 0; distance /= 2)
                sum += __shfl_down_sync(whole_warp, sum, distance);
            if (lane == 0 && isfinite(sum))
                deposit(&block[t], cg_term_of_real(sum));
            else if (lane == 0)
                atomic_add(&a.cells.totals[t].non_finite, 1);
        }
    }
    __syncthreads();
    for (int t = 0; t < K::totals; t++)
        for (int w = threadIdx.x; w < CG_EXACT_WORDS; w += threads)
            atomic_add(&a.cells.totals[t].sum.word[w], block[t].word[w]);
}

template <class K, cg_form FORM, int DIMS> auto variant() {
    if constexpr (K::totals > 0)
        return &sum_kernel<K, FORM, dims_for<K, FORM, DIMS>>;
    else
        return &map_kernel<K, FORM, dims_for<K, FORM, DIMS>>;
}

template <class K, int DIMS> auto variant_for(cg_form form) {
    if constexpr ((K::traits & CG_FOR_PLAIN) != 0)
        if (form == CG_PLAIN)
            return variant<K, CG_PLAIN, DIMS>();
    return variant<K, CG_GENERAL, DIMS>();
}

template <class K> void start(cg_device *device, cg_stream stream, const cg_cells &cells) {
    const auto &a = reinterpret_cast<const typename K::Args &>(cells);
    const int64_t lines = (cells.end[0] - cells.begin[0]) * (cells.end[1] - cells.begin[1]);
    const int64_t length = cells.end[2] - cells.begin[2], segments = cg_ceil_div(length, CG_SEGMENT);
    const auto kernel = cells.op.grid.dims == 2 ? variant_for<K, 2>(cells.op.form) : variant_for<K, 3>(cells.op.form);
    if (lines * segments > int64_t(1) << 30) {
        cg_fail(device->error, "a slab has too many lines for one launch; use more ranks");
    } else if (K::totals > 0) {
        int64_t blocks = cg_ceil_div(lines * segments, threads / CG_LANES);
        blocks = cg_min(blocks, 4 * resident_blocks(device, kernel, threads, 0));
        launch(device, stream, {"sums over cells", blocks, threads}, kernel, a, unsigned(lines), unsigned(segments));
    } else {
        const unsigned across = lines == 1 ? threads : length > 32 ? 64 : length > 8 ? 32 : 8;
        const int64_t per_line = cg_ceil_div(length, across);
        launch(device, stream,
               {"cells", per_line * cg_ceil_div(lines, threads / across), dim3(across, threads / across), 0, true},
               kernel, a, unsigned(lines), unsigned(per_line));
    }
}

} // namespace

// CUDA loads a file's code at the first use of any of it, and the solvers' is in this one and in items.cu.
void load_solvers(cg_device *device) {
    resident_blocks(device, variant<residual_norm_cells, CG_PLAIN, 2>(), threads, 0);
    load_items(device);
}

void cells(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *cells) {
    switch (kernel) {
#define CG_CASE(name, ...) \
    case CG_CELLS_##name: return start<name##_cells>(device, stream, *cells);
        CG_CELL_KERNELS(CG_CASE, CG_CASE)
    }
}

} // namespace cg
