// The CUDA back end: devices, streams and events.
#include "base/text.h"
#include "kernels/cuda/common.cuh"

#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <new>

namespace cg {
namespace {

int list(uint64_t ids[CG_MOST_GPUS], char *why, size_t size) {
    int devices = 0, driver = 0;
    bool any_fit = false;
    cudaError_t status = cudaGetDeviceCount(&devices);
    devices = int(cg_min(devices, CG_MOST_GPUS));
    for (int i = 0; status == cudaSuccess && i < devices; i++) {
        cudaDeviceProp properties = {};
        status = cudaGetDeviceProperties(&properties, i);
        uint64_t uuid[2];
        memcpy(uuid, properties.uuid.bytes, sizeof uuid);
        const bool fit = properties.major >= 8;
        ids[i] = fit ? cg_random_bits(uuid[0], uuid[1]) : CG_UNFIT_GPU;
        any_fit |= fit;
        if (!fit)
            cg_format(why, size, "GPU %d (%s) has compute capability %d.%d, and cgdist needs 8.0", i, properties.name,
                      properties.major, properties.minor);
    }
    if (status == cudaSuccess && devices > 0)
        return any_fit ? devices : 0;
    bool no_driver = cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0;
    cg_format(why, size, "%s", no_driver ? "no NVIDIA driver is installed" : cudaGetErrorString(status));
    return 0;
}

__global__ void nothing() {}

void describe(cg_device *device) {
    cudaFuncAttributes code;
    cudaDeviceProp properties;
    size_t free_bytes = 0, total_bytes = 0;
    if (!check(device, cudaGetDeviceProperties(&properties, device->index), "reading its properties") ||
        !check(device, cudaDeviceGetPCIBusId(device->bus_id, sizeof device->bus_id, device->index),
               "reading its bus") ||
        !check(device, cudaMemGetInfo(&free_bytes, &total_bytes), "asking for its free memory") ||
        !check(device, cudaFuncGetAttributes(&code, nothing), "loading code for it"))
        return;
    cg_format(device->name, sizeof device->name, "%s", properties.name);
    gpu_of(device).since_hopper = code.ptxVersion >= 90;
    device->readers = CG_CUDA_MPI;
    device->total_memory = int64_t(total_bytes);
    device->free_memory = int64_t(free_bytes);
    device->multiprocessors = properties.multiProcessorCount;
    device->max_block_threads = properties.maxThreadsPerBlock;
    device->max_shared_memory = int64_t(properties.sharedMemPerBlockOptin);
    int64_t cap = 0;
    const char *text = getenv("CGDIST_SHARED_MEMORY");
    if (text && !cg_parse_size(text, &cap))
        cg_fail(device->error, "CGDIST_SHARED_MEMORY is '%s', not a size such as 48K", text);
    else if (text)
        device->max_shared_memory = cg_min(device->max_shared_memory, cap);
}

void open(cg_device *device) {
    device->state = new (std::nothrow) Gpu;
    if (!device->state) {
        cg_fail(device->error, "out of host memory");
        return;
    }
    Gpu &gpu = gpu_of(device);
    int least = 0, most = 0;
    if (!cg_ok(device->error) ||
        !check(device, cudaDeviceGetStreamPriorityRange(&least, &most), "asking for stream priorities"))
        return;
    describe(device);
    for (int s = 0; s < CG_STREAMS; s++)
        check(device, cudaStreamCreateWithPriority(&gpu.stream[s], cudaStreamNonBlocking, s == CG_SIDE ? most : least),
              "creating a stream");
    for (cudaEvent_t &event : gpu.event)
        check(device, cudaEventCreate(&event), "creating an event");
    check(device, cudaEventCreateWithFlags(&gpu.handshake, cudaEventDisableTiming), "creating an event");
    device->main_stream = gpu.stream[CG_MAIN];
}

void close(cg_device *device) {
    if (!device->state)
        return;
    Gpu &gpu = gpu_of(device);
    blas_close(device);
    if (gpu.scratch)
        check(device, cudaFree(gpu.scratch), "freeing memory");
    for (int *flags : gpu.handed)
        if (flags)
            check(device, cudaFree(flags), "freeing memory");
    for (cudaStream_t stream : gpu.stream)
        if (stream)
            check(device, cudaStreamDestroy(stream), "destroying a stream");
    for (cudaEvent_t event : gpu.event)
        if (event)
            check(device, cudaEventDestroy(event), "destroying an event");
    if (gpu.handshake)
        check(device, cudaEventDestroy(gpu.handshake), "destroying an event");
    delete &gpu;
    device->state = nullptr;
}

void record(cg_device *device, cg_stream stream, int event) {
    check(device, cudaEventRecord(gpu_of(device).event[event], gpu_of(device).stream[stream]), "recording an event");
}

void wait(cg_device *device, cg_stream stream, int event) {
    check(device, cudaStreamWaitEvent(gpu_of(device).stream[stream], gpu_of(device).event[event]), "ordering streams");
}

void sync(cg_device *device, int event) {
    check(device, cudaEventSynchronize(gpu_of(device).event[event]), "a kernel or a copy");
}

double elapsed(cg_device *device, int from, int to) {
    float milliseconds = 0;
    check(device, cudaEventElapsedTime(&milliseconds, gpu_of(device).event[from], gpu_of(device).event[to]),
          "reading a timer");
    return 1e-3 * milliseconds;
}

void drain(cg_device *device) {
    for (cudaStream_t stream : gpu_of(device).stream)
        check(device, cudaStreamSynchronize(stream), "a kernel or a copy");
}

void settle(cg_device *device) {
    gpu_of(device);
    check(device, cudaDeviceSynchronize(), "waiting for the caller's work");
}

void order(cg_device *device, void *stream, bool caller_first) {
    const Gpu &gpu = gpu_of(device);
    const cudaStream_t callers = static_cast<cudaStream_t>(stream), ours = gpu.stream[CG_MAIN];
    if (check(device, cudaEventRecord(gpu.handshake, caller_first ? callers : ours), "recording an event"))
        check(device, cudaStreamWaitEvent(caller_first ? ours : callers, gpu.handshake), "ordering streams");
}

void range(cg_device *device, const char *name) {
    if (gpu_of(device).in_range)
        nvtxRangePop();
    if (name)
        nvtxRangePushA(name);
    gpu_of(device).in_range = name != nullptr;
}

// C++17 has no designated initializers.
cg_backend table() {
    cg_backend backend = {};
    backend.list = list;
    backend.open = open;
    backend.close = close;
    backend.allocate = allocate;
    backend.release = release;
    backend.record = record;
    backend.wait = wait;
    backend.sync = sync;
    backend.elapsed = elapsed;
    backend.drain = drain;
    backend.settle = settle;
    backend.order = order;
    backend.unbind = unbind;
    backend.sweep_depth = sweep_depth;
    backend.range = range;
    backend.load_solvers = load_solvers;
    backend.has_byte_product = has_blas;
    backend.cells = cells;
    backend.items = items;
#define CG_ENTRY(name) backend.name = name;
    CG_KERNELS(CG_ENTRY)
    return backend;
}

} // namespace

} // namespace cg

extern "C" const cg_backend *cg_gpu_backend(void) {
    static const cg_backend backend = cg::table();
    return &backend;
}
