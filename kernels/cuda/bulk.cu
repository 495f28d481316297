// Descriptions of arrays for the copy engine. Only the driver makes them.
#include "kernels/cuda/bulk.cuh"

namespace cg {
namespace {

// The lists begin with the axis whose elements are adjacent, which has no stride.
CUtensorMap tensor_map(cg_device *device, cgdist_dtype type, const void *first, unsigned dims,
                       const cuuint64_t *lengths, const cuuint64_t *strides, const cuuint32_t *box) {
    static const auto encode =
        reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(driver_symbol("cuTensorMapEncodeTiled"));
    const cuuint32_t steps[] = {1, 1, 1};
    CUtensorMap map = {};
    const bool described =
        encode && encode(&map, type == CGDIST_F32 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
                         dims, const_cast<void *>(first), lengths, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
    check(device, described ? cudaSuccess : cudaErrorInvalidValue, "describing an array to the copy engine");
    return map;
}

} // namespace

CUtensorMap matrix_map(cg_device *device, cgdist_dtype type, const void *first, int64_t rows, int64_t columns,
                       int64_t pitch, int box_rows, int box_columns) {
    const cuuint64_t lengths[] = {cuuint64_t(columns), cuuint64_t(rows)}, stride = pitch * cg_size_of(type);
    const cuuint32_t box[] = {cuuint32_t(box_columns), cuuint32_t(box_rows)};
    return tensor_map(device, type, first, 2, lengths, &stride, box);
}

CUtensorMap plane_map(cg_device *device, const cg_grid &grid, cgdist_dtype type, const void *first, int64_t planes,
                      int box_columns, int box_lines) {
    const cuuint64_t size = cg_size_of(type), strides[] = {grid.pitch * size, grid.plane * size};
    const cuuint64_t lengths[] = {cuuint64_t(grid.n[2]), cuuint64_t(grid.n[1]), cuuint64_t(planes)};
    const cuuint32_t box[] = {cuuint32_t(box_columns), cuuint32_t(box_lines), 1};
    return tensor_map(device, type, first, 3, lengths, strides, box);
}

} // namespace cg
