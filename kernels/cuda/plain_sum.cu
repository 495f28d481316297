// The baseline for the exact sum: CUB's rounded one.
#include "kernels/cuda/common.cuh"

#include <cub/device/device_reduce.cuh>

namespace cg {

template <class T> static void sum_with_cub(cg_device *device, cg_stream stream, const cg_plain_sum_args &args) {
    Gpu &gpu = gpu_of(device);
    auto sum = [&](void *scratch, size_t &bytes) {
        return check(device,
                     cub::DeviceReduce::Sum(scratch, bytes, static_cast<const T *>(args.data),
                                            reinterpret_cast<T *>(args.stats), int(args.count), gpu.stream[stream]),
                     "CUB's sum");
    };
    size_t needed = 0;
    if (!sum(nullptr, needed))
        return;
    if (needed > gpu.scratch_bytes) {
        check(device, cudaFree(gpu.scratch), "freeing memory");
        gpu.scratch = nullptr;
        gpu.scratch_bytes = check(device, cudaMalloc(&gpu.scratch, needed), "allocating memory") ? needed : 0;
    }
    if (cg_ok(device->error))
        sum(gpu.scratch, gpu.scratch_bytes);
}

void plain_sum(cg_device *device, cg_stream stream, const cg_plain_sum_args *args) {
    (args->type == CGDIST_F32 ? sum_with_cub<float> : sum_with_cub<double>)(device, stream, *args);
}

} // namespace cg
