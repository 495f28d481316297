// What came with compute capability 9.0: the copy engine, barriers that count its bytes, and clusters of blocks.
// Shared memory is named by its 32-bit addresses. For older cards, a kernel that uses these must have an empty body.
#ifndef CG_CUDA_BULK_CUH
#define CG_CUDA_BULK_CUH

#include "kernels/cuda/common.cuh"

#include <cuda.h>

namespace cg {

// These describe an array that is to be copied in boxes, which for a field lie in one plane. Values outside read as 0.
CUtensorMap matrix_map(cg_device *device, cgdist_dtype type, const void *first, int64_t rows, int64_t columns,
                       int64_t pitch, int box_rows, int box_columns);
CUtensorMap plane_map(cg_device *device, const cg_grid &grid, cgdist_dtype type, const void *first, int64_t planes,
                      int box_columns, int box_lines);

__device__ __forceinline__ unsigned shared_address(const void *p) {
    return unsigned(__cvta_generic_to_shared(p));
}

// True in one lane of a warp, and always the same one.
__device__ __forceinline__ bool is_elected() {
    unsigned elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

// Comes between ordinary stores to shared memory and the barrier after which the copy engine reads them.
__device__ __forceinline__ void show_to_copy_engine() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// A phase ends when its threads have arrived, and the bytes that they announced have landed.
struct Barrier {
    unsigned address;

    __device__ __forceinline__ Barrier operator[](unsigned i) const { return {address + 8 * i}; }
    __device__ __forceinline__ void init(int arrivals) const {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        show_to_copy_engine();
    }
    __device__ __forceinline__ void arrive(int bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
    }
    __device__ __forceinline__ void await(unsigned phase) const {
        asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
                     "@!p bra AGAIN; }" ::"r"(address),
                     "r"(phase & 1)
                     : "memory");
    }
};

// Addresses and sizes are multiples of 16.
__device__ __forceinline__ void bulk_load(unsigned to, const void *from, int bytes, Barrier landed) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(landed.address)
                 : "memory");
}

__device__ __forceinline__ void bulk_store(void *to, unsigned from, int bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from), "r"(bytes)
                 : "memory");
}

// Waits until this thread's bulk stores have read their shared memory.
__device__ __forceinline__ void await_bulk_stores() {
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// `to` is a multiple of 128, and the column one of 16 bytes.
__device__ __forceinline__ void box_load(unsigned to, const CUtensorMap &map, int column, int line, int plane,
                                         Barrier landed) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
                 "l"(&map), "r"(column), "r"(line), "r"(plane), "r"(landed.address)
                 : "memory");
}

// The same place in another block of the cluster.
__device__ __forceinline__ unsigned in_block(unsigned address, unsigned block) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
    return address;
}

// Copies from this block's shared memory to another's, where the barrier is too.
__device__ __forceinline__ void bulk_send(unsigned to, unsigned from, int bytes, Barrier landed) {
    asm volatile(
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
        "r"(from), "r"(bytes), "r"(landed.address)
        : "memory");
}

__device__ __forceinline__ void sync_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

} // namespace cg
#endif
