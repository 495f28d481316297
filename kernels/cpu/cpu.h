/* The CPU back end's kernels. Those that gain from vector code are compiled once for each instruction set, with
 * CG_ISA set to its name, and chosen at run time. */
#ifndef CG_CPU_H
#define CG_CPU_H

#include "kernels/device.h"

#define CG_JOIN_(a, b) a##_##b
#define CG_JOIN(a, b) CG_JOIN_(a, b)

#ifndef CG_ISA
#define CG_ISA base
#endif
#define CG_FOR_ISA(name) CG_JOIN(name, CG_ISA)

#if defined(__AVX512F__)
#define CG_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define CG_VECTOR_BYTES 32
#else
#define CG_VECTOR_BYTES 16
#endif

#define CG_DECLARE_ISA(isa)                                                                             \
    void cg_cpu_calc_##isa(cg_device *device, cg_stream stream, const cg_calc_args *a);                 \
    void cg_cpu_reduce_##isa(cg_device *device, cg_stream stream, const cg_reduce_args *a);             \
    void cg_cpu_plain_sum_##isa(cg_device *device, cg_stream stream, const cg_plain_sum_args *a);       \
    void cg_cpu_axis_##isa(cg_device *device, cg_stream stream, const cg_axis_args *a);                 \
    void cg_cpu_matmul_##isa(cg_device *device, cg_stream stream, const cg_matmul_args *a);             \
    void cg_cpu_byte_product_##isa(cg_device *device, cg_stream stream, const cg_byte_product_args *a); \
    void cg_cpu_sweep_##isa(cg_device *device, cg_stream stream, const cg_sweep_args *a);
CG_DECLARE_ISA(base)
CG_DECLARE_ISA(avx2)
CG_DECLARE_ISA(avx512)

void cg_cpu_compare(cg_device *device, cg_stream stream, const cg_compare_args *a);
void cg_cpu_cells(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *cells);
void cg_cpu_items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items);
void cg_cpu_scan(cg_device *device, cg_stream stream, const cg_scan_args *a);
void cg_cpu_blas_matmul(cg_device *device, const cg_matmul_args *a);

/* How many threads are worth starting for so many simple operations. */
static inline int cg_threads_for(const cg_device *device, int64_t work) {
    return (int)cg_clamp(work / 16384, 1, device->threads);
}

/* The first member of a CPU device's state. */
typedef struct {
    void *memory;
    int64_t bytes;
} cg_cpu_scratch_space;

/* Aligned working memory that lasts until the next call, or NULL with the failure recorded. */
void *cg_cpu_scratch(cg_device *device, int64_t bytes);

#endif
