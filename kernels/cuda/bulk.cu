// Descriptions of fields for the copy engine. Only the driver makes them, and the program is not linked with it.
#include "kernels/cuda/bulk.cuh"

#include <dlfcn.h>

namespace cg {

CUtensorMap plane_map(cg_device *device, const cg_grid &grid, cgdist_dtype type, const void *first, int64_t planes,
                      int box_columns, int box_lines) {
    static void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    static const auto encode =
        reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(driver ? dlsym(driver, "cuTensorMapEncodeTiled") : nullptr);
    const bool single = type == CGDIST_F32;
    const cuuint64_t size = single ? sizeof(float) : sizeof(double);
    const cuuint64_t lengths[] = {cuuint64_t(grid.n[2]), cuuint64_t(grid.n[1]), cuuint64_t(planes)};
    const cuuint64_t strides[] = {grid.pitch * size, grid.plane * size};
    const cuuint32_t box[] = {cuuint32_t(box_columns), cuuint32_t(box_lines), 1}, steps[] = {1, 1, 1};
    CUtensorMap map = {};
    const CUresult status =
        !encode
            ? CUDA_ERROR_NOT_FOUND
            : encode(&map, single ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 3,
                     const_cast<void *>(first), lengths, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                     CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (status != CUDA_SUCCESS)
        cg_fail(device->error,
                "GPU %d: describing a field to the driver failed (status %d); --device cpu works without it",
                device->index, int(status));
    return map;
}

} // namespace cg
