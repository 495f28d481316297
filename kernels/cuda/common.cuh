// What the CUDA kernels share: checked calls and launches, 16-byte packs and asynchronous copies.
#ifndef CG_CUDA_COMMON_CUH
#define CG_CUDA_COMMON_CUH

#include "kernels/device.h"

#include <cuda_runtime.h>

#include <map>
#include <set>
#include <type_traits>

namespace cg {

constexpr unsigned whole_warp = 0xffffffffU;

struct Gpu {
    cudaStream_t stream[CG_STREAMS] = {};
    cudaEvent_t event[CG_EVENTS] = {};
    std::map<const void *, int> resident; // blocks of each kernel that the whole card holds at once
    int mma_in_order = -1;                // whether the f64 matrix unit rounds as an FMA chain does; -1 until tried
    std::set<void *> registered;          // host memory that we took and then pinned
    cudaEvent_t handshake = nullptr;
    int *handed[CG_STREAMS] = {}; // flags with which the blocks of a product hand tiles on
    void *blas = nullptr;
    void *scratch = nullptr; // for CUB
    size_t scratch_bytes = 0;
    bool in_range = false;
    bool since_hopper = false; // the card and the code that it runs are of compute capability 9.0 or later
};

void *driver_symbol(const char *name); // null if there is none
void bind(cg_device *device);
void unbind(cg_device *device);

// All work on the device starts here, so this is where it becomes the thread's current one.
inline Gpu &gpu_of(cg_device *device) {
    if (!device->bound)
        bind(device);
    return *static_cast<Gpu *>(device->state);
}

inline bool check(cg_device *device, cudaError_t status, const char *what) {
    return status == cudaSuccess || cg_fail(device->error, "GPU %d: %s failed: %s; --device cpu works without it",
                                            device->index, what, cudaGetErrorString(status));
}

// Lets a kernel have its shared memory, and gives how many of its blocks the card runs at once.
template <class Kernel> int resident_blocks(cg_device *device, Kernel kernel, int threads, size_t shared) {
    int &blocks = gpu_of(device).resident[reinterpret_cast<const void *>(kernel)];
    if (blocks == 0) {
        if (shared > 0)
            check(device, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(shared)),
                  "reserving shared memory");
        check(device, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared),
              "asking for a kernel's occupancy");
        blocks = int(cg_max(blocks, 1)) * device->multiprocessors;
    }
    return blocks;
}

struct Launch {
    const char *name;
    int64_t blocks;
    dim3 block;
    size_t shared = 0;
    bool early = false;   // may start while the kernel before it ends; it must call await_previous_kernel()
    unsigned cluster = 1; // blocks that run together, and can write to each other's shared memory
};

// Comes before an early kernel's first access to memory. The next kernel may then start early in its turn.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Grids are one-dimensional, since the other two dimensions end at 65535.
template <class Kernel, class... Args>
void launch(cg_device *device, cg_stream stream, const Launch &shape, Kernel kernel, Args... args) {
    int threads = int(shape.block.x * shape.block.y * shape.block.z);
    if (shape.blocks > INT32_MAX)
        cg_fail(device->error, "%s needs more blocks than one launch has; use more ranks", shape.name);
    if (shape.shared > 0)
        resident_blocks(device, kernel, threads, shape.shared);
    if (!cg_ok(device->error))
        return;
    cg_note_launch(device, shape.name, "%lld blocks of %ux%ux%u threads, %zu bytes of shared memory",
                   static_cast<long long>(shape.blocks), shape.block.x, shape.block.y, shape.block.z, shape.shared);
    cudaLaunchAttribute attributes[2] = {};
    unsigned count = 0;
    if (shape.early && gpu_of(device).since_hopper) {
        attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (shape.cluster > 1) {
        attributes[count].id = cudaLaunchAttributeClusterDimension;
        attributes[count++].val.clusterDim = {shape.cluster, 1, 1};
    }
    const cudaLaunchConfig_t config = {dim3(unsigned(shape.blocks)),  shape.block, shape.shared,
                                       gpu_of(device).stream[stream], attributes,  count};
    check(device, cudaLaunchKernelEx(&config, kernel, args...), shape.name);
}

// Calls `body` with a zero of the element type.
template <class Body> void with_type(cgdist_dtype type, Body body) {
    switch (type) {
    case CGDIST_F32: body(float()); break;
    case CGDIST_I32: body(int32_t()); break;
    case CGDIST_I64: body(int64_t()); break;
    default: body(double()); break;
    }
}

template <class T>
constexpr cgdist_dtype dtype_of = std::is_same_v<T, float>    ? CGDIST_F32
                                  : std::is_same_v<T, double> ? CGDIST_F64
                                  : sizeof(T) == 4            ? CGDIST_I32
                                                              : CGDIST_I64;

// As many elements as one load can bring.
template <class T, int N = 16 / sizeof(T)> struct alignas(N * sizeof(T)) Pack {
    static constexpr int size = N;
    T v[N];
};

// Starts copying BYTES to shared memory; only `valid` of them are read, and the rest become zeros.
template <int BYTES> __device__ __forceinline__ void copy_async(void *shared, const void *global, int valid) {
    unsigned to = unsigned(__cvta_generic_to_shared(shared));
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "r"(valid) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(global), "n"(BYTES), "r"(valid)
                     : "memory");
}

__device__ __forceinline__ void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until this thread has at most PENDING committed groups in flight.
template <int PENDING> __device__ __forceinline__ void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

__device__ __forceinline__ void atomic_add(int64_t *word, int64_t x) {
    if (x != 0)
        atomicAdd(reinterpret_cast<unsigned long long *>(word), static_cast<unsigned long long>(x));
}

__device__ __forceinline__ void atomic_max(uint64_t *word, uint64_t x) {
    atomicMax(reinterpret_cast<unsigned long long *>(word), static_cast<unsigned long long>(x));
}

// Adds a term to an accumulator that other threads add to as well.
__device__ __forceinline__ void deposit(cg_exact *sum, cg_term term) {
    int64_t piece[3];
    int first = cg_term_pieces(term, piece);
    for (int i = 0; i < 3; i++)
        atomic_add(&sum->word[first + i], piece[i]);
}

#define CG_DECLARE(name) void name(cg_device *device, cg_stream stream, const cg_##name##_args *args);
CG_KERNELS(CG_DECLARE)
#undef CG_DECLARE
void *allocate(cg_device *device, cg_space space, int64_t bytes);
void release(cg_device *device, cg_space space, void *memory);
void cells(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *cells);
void items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items);
void load_items(cg_device *device);
void load_solvers(cg_device *device);
int sweep_depth(cg_device *device, const cg_sweep_args *args);
bool has_blas();
void blas_matmul(cg_device *device, cg_stream stream, const cg_matmul_args *args);
void blas_close(cg_device *device);

} // namespace cg
#endif
