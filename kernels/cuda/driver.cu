// What only the driver can do. It is not linked, so that the program starts without one.
#include "kernels/cuda/common.cuh"

#include <cuda.h>
#include <dlfcn.h>

namespace cg {

void *driver_symbol(const char *name) {
    static void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver ? dlsym(driver, name) : nullptr;
}

// The runtime cannot say whether a thread has chosen a device, and going back to one that it never used would start
// that. The driver can.
void bind(cg_device *device) {
    static const auto get = reinterpret_cast<decltype(&cuCtxGetCurrent)>(driver_symbol("cuCtxGetCurrent"));
    CUcontext callers = nullptr;
    device->bound = true;
    device->callers_state = get && get(&callers) == CUDA_SUCCESS ? callers : nullptr;
    check(device, cudaSetDevice(device->index), "binding it");
}

void unbind(cg_device *device) {
    static const auto set = reinterpret_cast<decltype(&cuCtxSetCurrent)>(driver_symbol("cuCtxSetCurrent"));
    if (device->callers_state && (!set || set(static_cast<CUcontext>(device->callers_state)) != CUDA_SUCCESS))
        cg_fail(device->error, "GPU %d: cannot make the caller's device current again", device->index);
}

} // namespace cg
