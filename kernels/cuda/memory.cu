// Device and pinned memory: taking, freeing, copying and clearing it.
#include "base/machine.h"
#include "base/text.h"
#include "kernels/cuda/common.cuh"

#include <cstdlib>

namespace cg {
namespace {

// Huge pages are pinned several times as fast as the small ones that cudaMallocHost takes. Gives null where the
// system cannot pin memory that it is handed.
void *pin_huge_pages(cg_device *device, int64_t bytes) {
    bytes = cg_round_up(bytes, 4 * CG_KIB);
    char *memory = static_cast<char *>(cg_allocate_buffer(device->error, bytes));
    if (!memory)
        return nullptr;
    if (cudaHostRegister(memory, size_t(bytes), cudaHostRegisterDefault) == cudaSuccess) {
        gpu_of(device).registered.insert(memory);
        return memory;
    }
    (void)cudaGetLastError(); // the caller has another way
    free(memory);
    return nullptr;
}

} // namespace

void *allocate(cg_device *device, cg_space space, int64_t bytes) {
    gpu_of(device);
    void *memory = space == CG_PINNED && bytes >= CG_HUGE_PAGE ? pin_huge_pages(device, bytes) : nullptr;
    if (memory || !cg_ok(device->error))
        return memory;
    cudaError_t status =
        space == CG_PINNED ? cudaMallocHost(&memory, size_t(bytes)) : cudaMalloc(&memory, size_t(bytes));
    if (status == cudaErrorMemoryAllocation && cudaGetLastError() != cudaSuccess)
        cg_fail(device->error, "GPU %d: out of %s memory for %s; lower --memory or use more GPUs", device->index,
                space == CG_PINNED ? "pinned host" : "device", cg_bytes_text(double(bytes)).text);
    return check(device, status, "allocating memory") ? memory : nullptr;
}

void release(cg_device *device, cg_space space, void *memory) {
    if (gpu_of(device).registered.erase(memory) == 0) {
        check(device, space == CG_PINNED ? cudaFreeHost(memory) : cudaFree(memory), "freeing memory");
        return;
    }
    check(device, cudaHostUnregister(memory), "freeing memory");
    free(memory);
}

void copy(cg_device *device, cg_stream stream, const cg_copy_args *a) {
    cudaStream_t queue = gpu_of(device).stream[stream];
    bool joined = a->lines == 1 || (a->to_stride == a->bytes && a->from_stride == a->bytes);
    if (!joined && cg_max(a->to_stride, a->from_stride) <= INT32_MAX) {
        check(device,
              cudaMemcpy2DAsync(a->to, size_t(a->to_stride), a->from, size_t(a->from_stride), size_t(a->bytes),
                                size_t(a->lines), cudaMemcpyDefault, queue),
              "a copy");
        return;
    }
    for (int64_t line = 0; line < (joined ? 1 : a->lines); line++)
        check(device,
              cudaMemcpyAsync(static_cast<char *>(a->to) + line * a->to_stride,
                              static_cast<const char *>(a->from) + line * a->from_stride,
                              size_t(joined ? a->bytes * a->lines : a->bytes), cudaMemcpyDefault, queue),
              "a copy");
}

void zero(cg_device *device, cg_stream stream, const cg_zero_args *a) {
    check(device, cudaMemsetAsync(a->memory, 0, size_t(a->bytes), gpu_of(device).stream[stream]), "clearing memory");
}

} // namespace cg
