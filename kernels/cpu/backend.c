/* The CPU back end. Its memory is the host's and its work is done on return, so streams mean nothing here. */
#include "base/machine.h"
#include "base/text.h"
#include "kernels/cpu/cpu.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    void (*calc)(cg_device *, cg_stream, const cg_calc_args *);
    void (*reduce)(cg_device *, cg_stream, const cg_reduce_args *);
    void (*plain_sum)(cg_device *, cg_stream, const cg_plain_sum_args *);
    void (*axis)(cg_device *, cg_stream, const cg_axis_args *);
    void (*matmul)(cg_device *, cg_stream, const cg_matmul_args *);
    void (*byte_product)(cg_device *, cg_stream, const cg_byte_product_args *);
    void (*sweep)(cg_device *, cg_stream, const cg_sweep_args *);
} isa;

#define ISA(name)                                                                                     \
    {                                                                                                 \
#name, cg_cpu_calc_##name, cg_cpu_reduce_##name, cg_cpu_plain_sum_##name, cg_cpu_axis_##name, \
            cg_cpu_matmul_##name, cg_cpu_byte_product_##name, cg_cpu_sweep_##name                     \
    }

static const isa isas[] = {
    ISA(base),
#ifdef __x86_64__
    ISA(avx2),
    ISA(avx512),
#endif
};

typedef struct {
    cg_cpu_scratch_space scratch; /* first, where the kernels look for it */
    const isa *isa;
    double event[CG_EVENTS];
} cpu;

static cpu *cpu_of(const cg_device *device) {
    return device->state;
}

/* The best that the processor has, or a lesser one that CGDIST_CPU_ISA names. */
static const isa *choose_isa(cg_error *error) {
    int best = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        best = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 2 : 1;
#endif
    const char *wanted = getenv("CGDIST_CPU_ISA");
    for (int i = 0; wanted && i <= best; i++)
        if (strcmp(wanted, isas[i].name) == 0)
            return &isas[i];
    if (wanted)
        cg_fail(error, "CGDIST_CPU_ISA is '%s', but this processor runs only base up to %s", wanted, isas[best].name);
    return &isas[best];
}

static void open_cpu(cg_device *device) {
    cpu *state = device->state = cg_calloc(device->error, 1, sizeof(cpu));
    if (!state)
        return;
    state->isa = choose_isa(device->error);
    cg_format(device->name, sizeof device->name, "CPU (%s)", state->isa->name);
    device->readers = CG_ANY_MPI;
}

static void close_cpu(cg_device *device) {
    if (device->state)
        free(cpu_of(device)->scratch.memory);
    free(device->state);
    device->state = NULL;
}

static void *allocate(cg_device *device, cg_space space, int64_t bytes) {
    (void)space;
    return cg_allocate_buffer(device->error, bytes);
}

static void release(cg_device *device, cg_space space, void *memory) {
    (void)device, (void)space;
    free(memory);
}

static void record(cg_device *device, cg_stream stream, int event) {
    (void)stream;
    cpu_of(device)->event[event] = cg_now();
}

static void wait_for(cg_device *device, cg_stream stream, int event) {
    (void)device, (void)stream, (void)event;
}
static void sync_with(cg_device *device, int event) {
    (void)device, (void)event;
}
static void drain(cg_device *device) {
    (void)device;
}

static double elapsed(cg_device *device, int from, int to) {
    return cpu_of(device)->event[to] - cpu_of(device)->event[from];
}

static int sweep_depth(cg_device *device, const cg_sweep_args *args) {
    (void)device;
    return args->grid.dims == 2 ? 16 : 4;
}

static void copy(cg_device *device, cg_stream stream, const cg_copy_args *a) {
    (void)stream;
    int64_t pieces = cg_ceil_div(a->bytes, CG_MIB);
#pragma omp parallel for num_threads(cg_threads_for(device, a->bytes * a->lines / 64))
    for (int64_t i = 0; i < a->lines * pieces; i++) {
        int64_t line = i / pieces, at = i % pieces * CG_MIB;
        memcpy((char *)a->to + line * a->to_stride + at, (const char *)a->from + line * a->from_stride + at,
               (size_t)cg_min(CG_MIB, a->bytes - at));
    }
}

static void zero(cg_device *device, cg_stream stream, const cg_zero_args *a) {
    (void)stream;
#pragma omp parallel for num_threads(cg_threads_for(device, a->bytes / 64))
    for (int64_t at = 0; at < a->bytes; at += CG_MIB)
        memset((char *)a->memory + at, 0, (size_t)cg_min(CG_MIB, a->bytes - at));
}

#define DISPATCH(name)                                                                 \
    static void name(cg_device *device, cg_stream stream, const cg_##name##_args *a) { \
        cpu_of(device)->isa->name(device, stream, a);                                  \
    }
DISPATCH(calc)
DISPATCH(reduce)
DISPATCH(plain_sum)
DISPATCH(axis)
DISPATCH(matmul)
DISPATCH(byte_product)
DISPATCH(sweep)

const cg_backend *cg_cpu_backend(void) {
    static const cg_backend backend = {
        .host_memory = true,
        .open = open_cpu,
        .close = close_cpu,
        .allocate = allocate,
        .release = release,
        .record = record,
        .wait = wait_for,
        .sync = sync_with,
        .elapsed = elapsed,
        .drain = drain,
        .sweep_depth = sweep_depth,
        .copy = copy,
        .zero = zero,
        .calc = calc,
        .compare = cg_cpu_compare,
        .reduce = reduce,
        .axis = axis,
        .matmul = matmul,
        .byte_product = byte_product,
        .sweep = sweep,
        .cells = cg_cpu_cells,
        .items = cg_cpu_items,
        .scan = cg_cpu_scan,
        .plain_sum = plain_sum,
    };
    return &backend;
}
