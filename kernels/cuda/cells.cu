// The solvers' work on single cells. Tasks without a total take a thread for each cell; those with one take a warp for
// each segment of a line, which gives the order of additions that shared/cells.h lays down.
#include "kernels/cuda/common.cuh"
#include "kernels/shared/cells.h"

namespace cg {
namespace {

constexpr int threads = 256;

// In place of DIMS: one kernel for 2D and 3D. General problems take such kernels, since those that know their arguments
// need more registers and are slower. So do two rare tasks, whose loops would put a copy of them in local memory.
constexpr int any_dims = 0;
template <cg_task TASK, cg_form FORM, int DIMS>
constexpr int dims_for = FORM == CG_GENERAL || TASK == CG_COARSEN || TASK == CG_FLUX ? any_dims : DIMS;

// Lines are counted through the first two axes.
template <int DIMS>
__device__ __forceinline__ void line_index(const cg_cells_args &a, unsigned line, int64_t &i, int64_t &j) {
    const bool flat = (DIMS == any_dims ? a.op.grid.dims : DIMS) == 2;
    const unsigned per_row = unsigned(a.end[1] - a.begin[1]), row = flat ? line : line / per_row;
    i = a.begin[0] + row;
    j = a.begin[1] + (flat ? 0 : line - row * per_row);
}

// A warp whose cells all lie on no face runs code without the tests for one.
template <cg_task TASK, cg_form FORM>
__device__ __forceinline__ double do_cell_in_warp(const cg_cells_args &a, int64_t i, int64_t j, int64_t k) {
    const bool inner = cg_line_is_inner(TASK, &a, i, j) && k > 0 && k < cg_task_grid(TASK, &a)->n[2] - 1;
    if (!__all_sync(__activemask(), inner))
        return cg_do_cell(TASK, FORM, &a, i, j, k, false);
    return cg_do_cell(TASK, FORM, &a, i, j, k, true);
}

// What a kernel knows of its arguments goes into a copy, since nvcc draws nothing from an assumption about them.
template <cg_task TASK, cg_form FORM, int DIMS>
__device__ __forceinline__ double do_cell(const cg_cells_args &a, int64_t i, int64_t j, int64_t k) {
    if constexpr (DIMS == any_dims) {
        return do_cell_in_warp<TASK, FORM>(a, i, j, k);
    } else {
        cg_cells_args known = a;
        known.op.grid.dims = DIMS;
        if (cg_always_f64(TASK, FORM))
            known.type = CGDIST_F64;
        return do_cell_in_warp<TASK, FORM>(known, i, j, k);
    }
}

// A lane's share of a norm of the plain problem, in a line inside the grid. Its loads do not wait for one another;
// the cells at the line's ends are not free, and are left out.
template <cg_task TASK, cgdist_dtype TYPE, int DIMS>
__device__ __forceinline__ double plain_lane(cg_cells_args a, int64_t i, int64_t j, int64_t first, int begin, int end) {
    a.op.grid.dims = DIMS;
    a.type = TYPE;
    __builtin_assume(a.u != nullptr);
    double sum = 0;
#pragma unroll 4
    for (int k = begin; k < end; k += CG_LANES)
        sum += cg_do_cell(TASK, CG_PLAIN, &a, i, j, first + k, true);
    return sum;
}

template <cg_task TASK, cg_form FORM, int DIMS>
__global__ void __launch_bounds__(threads)
    map_kernel(const __grid_constant__ cg_cells_args a, unsigned lines, unsigned per_line) {
    const unsigned line = blockIdx.x / per_line * blockDim.y + threadIdx.y;
    const int64_t k = a.begin[2] + int64_t(blockIdx.x % per_line) * blockDim.x + threadIdx.x;
    int64_t i, j;
    line_index<DIMS>(a, line, i, j);
    await_previous_kernel();
    if (line < lines && k < a.end[2])
        do_cell<TASK, FORM, DIMS>(a, i, j, k);
}

template <cg_task TASK, cg_form FORM, int DIMS>
__global__ void __launch_bounds__(threads)
    sum_kernel(const __grid_constant__ cg_cells_args a, unsigned lines, unsigned per_line) {
    __shared__ cg_exact block;
    for (int w = threadIdx.x; w < CG_EXACT_WORDS; w += threads)
        block.word[w] = 0;
    __syncthreads();
    constexpr int warps = threads / CG_LANES;
    const int lane = threadIdx.x % CG_LANES;
    for (unsigned s = blockIdx.x * warps + threadIdx.x / CG_LANES; s < lines * per_line; s += gridDim.x * warps) {
        int64_t i, j;
        line_index<DIMS>(a, s / per_line, i, j);
        const int64_t first = a.begin[2] + int64_t(s % per_line) * CG_SEGMENT;
        const int length = int(cg_min(CG_SEGMENT, a.end[2] - first));
        double sum = 0;
        if (FORM == CG_PLAIN && (TASK == CG_NORM || TASK == CG_FLAT_NORM) && cg_line_is_inner(TASK, &a, i, j)) {
            const int begin = first + lane == 0 ? CG_LANES : lane,
                      end = int(cg_min(length, a.op.grid.n[2] - 1 - first));
            sum = a.type == CGDIST_F32 ? plain_lane<TASK, CGDIST_F32, DIMS>(a, i, j, first, begin, end)
                                       : plain_lane<TASK, CGDIST_F64, DIMS>(a, i, j, first, begin, end);
        } else {
#pragma unroll(TASK == CG_DOT ? 4 : 1)
            for (int k = lane; k < length; k += CG_LANES)
                sum += TASK == CG_DOT ? cg_do_cell(TASK, FORM, &a, i, j, first + k, false)
                                      : do_cell<TASK, FORM, DIMS>(a, i, j, first + k);
        }
        for (int distance = CG_LANES / 2; distance > 0; distance /= 2)
            sum += __shfl_down_sync(whole_warp, sum, distance);
        if (lane == 0 && isfinite(sum))
            deposit(&block, cg_term_of_real(sum));
        else if (lane == 0)
            atomic_add(&a.total->non_finite, 1);
    }
    __syncthreads();
    for (int w = threadIdx.x; w < CG_EXACT_WORDS; w += threads)
        atomic_add(&a.total->sum.word[w], block.word[w]);
}

using Kernel = void (*)(cg_cells_args, unsigned, unsigned);

// Coarse levels have no totals.
template <int DIMS> Kernel kernel_for(const cg_cells_args &a) {
    const cg_form form = a.op.form;
    switch (a.task) {
#define CG_FOR(kernel, task, form) kernel<task, form, dims_for<task, form, DIMS>>
#define CG_MAP(task)                                                       \
    case task:                                                             \
        return form == CG_PLAIN     ? CG_FOR(map_kernel, task, CG_PLAIN)   \
               : form == CG_GENERAL ? CG_FOR(map_kernel, task, CG_GENERAL) \
                                    : CG_FOR(map_kernel, task, CG_STORED);
#define CG_SUM(task) \
    case task: return form == CG_PLAIN ? CG_FOR(sum_kernel, task, CG_PLAIN) : CG_FOR(sum_kernel, task, CG_GENERAL);
        CG_MAP_TASKS(CG_MAP)
        CG_SUM_TASKS(CG_SUM)
    }
    return nullptr;
}

} // namespace

// CUDA loads a file's code at the first use of any of it, and this file has most of the solvers'.
void load_solvers(cg_device *device) {
    resident_blocks(device, sum_kernel<CG_NORM, CG_PLAIN, 2>, threads, 0);
}

void cells(cg_device *device, cg_stream stream, const cg_cells_args *a) {
    const int64_t lines = (a->end[0] - a->begin[0]) * (a->end[1] - a->begin[1]), length = a->end[2] - a->begin[2];
    const int64_t segments = cg_ceil_div(length, CG_SEGMENT);
    const Kernel kernel = a->op.grid.dims == 2 ? kernel_for<2>(*a) : kernel_for<3>(*a);
    if (lines * segments > int64_t(1) << 30) {
        cg_fail(device->error, "a slab has too many lines for one launch; use more ranks");
    } else if (a->total) {
        int64_t blocks = cg_ceil_div(lines * segments, threads / CG_LANES);
        blocks = cg_min(blocks, 4 * resident_blocks(device, kernel, threads, 0));
        launch(device, stream, {"sums over cells", blocks, threads}, kernel, *a, unsigned(lines), unsigned(segments));
    } else {
        const unsigned across = length > 32 ? 64 : length > 8 ? 32 : 8;
        const int64_t per_line = cg_ceil_div(length, across);
        launch(device, stream,
               {"cells", per_line * cg_ceil_div(lines, threads / across), dim3(across, threads / across), 0, true},
               kernel, *a, unsigned(lines), unsigned(per_line));
    }
}

} // namespace cg
