// What CUB does for us: the scan, and the rounded sum that the exact one is measured against.
#include "kernels/cuda/common.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

namespace cg {
namespace {

// CUB's calls first say how much scratch they need. They share one, so all must be on the same stream.
template <class Call> void with_scratch(cg_device *device, const char *what, Call call) {
    Gpu &gpu = gpu_of(device);
    size_t needed = 0;
    if (!check(device, call(nullptr, needed), what))
        return;
    if (needed > gpu.scratch_bytes) {
        check(device, cudaFree(gpu.scratch), "freeing memory");
        gpu.scratch = nullptr;
        gpu.scratch_bytes = check(device, cudaMalloc(&gpu.scratch, needed), "allocating memory") ? needed : 0;
    }
    if (cg_ok(device->error))
        check(device, call(gpu.scratch, gpu.scratch_bytes), what);
}

template <class T> void sum_of(cg_device *device, cg_stream stream, const cg_plain_sum_args &args) {
    with_scratch(device, "CUB's sum", [&](void *scratch, size_t &bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, static_cast<const T *>(args.data),
                                      reinterpret_cast<T *>(args.stats), int(args.count),
                                      gpu_of(device).stream[stream]);
    });
}

} // namespace

void plain_sum(cg_device *device, cg_stream stream, const cg_plain_sum_args *args) {
    (args->type == CGDIST_F32 ? sum_of<float> : sum_of<double>)(device, stream, *args);
}

void scan(cg_device *device, cg_stream stream, const cg_scan_args *args) {
    with_scratch(device, "CUB's scan", [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, args->values, args->count, gpu_of(device).stream[stream]);
    });
}

} // namespace cg
