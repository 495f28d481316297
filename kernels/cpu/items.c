/* Runs the per-item kernels, a stretch of items at a time; and the scan. */
#include "kernels/cpu/cpu.h"
#include "kernels/shared/item_kernels.h"

/* The arguments are a private copy, so that no store can change them. */
#define DEFINE(name)                                                                \
    static void name##_stretch(const cg_items *items, int64_t begin, int64_t end) { \
        const cg_##name##_args a = *(const cg_##name##_args *)items;                \
        for (int64_t i = begin; i < end; i++)                                       \
            cg_##name##_item(&a, i);                                                \
    }
CG_ITEM_KERNELS(DEFINE)

void cg_cpu_items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items) {
    (void)stream;
#define ENTRY(name) name##_stretch,
    static void (*const stretches[])(const cg_items *, int64_t, int64_t) = {CG_ITEM_KERNELS(ENTRY)};
    const int64_t count = items->end - items->begin;
    const int threads = cg_threads_for(device, 4 * count);
    if (threads == 1) { /* a cycle makes thousands of small calls, and even a team of one takes time to start */
        stretches[kernel](items, items->begin, items->end);
        return;
    }
    const int64_t length = cg_ceil_div(count, threads);
#pragma omp parallel for num_threads(threads)
    for (int64_t begin = items->begin; begin < items->end; begin += length)
        stretches[kernel](items, begin, cg_min(begin + length, items->end));
}

void cg_cpu_scan(cg_device *device, cg_stream stream, const cg_scan_args *a) {
    (void)device, (void)stream;
    uint32_t sum = 0;
    for (int64_t i = 0; i < a->count; i++) {
        const uint32_t value = a->values[i];
        a->values[i] = sum;
        sum += value;
    }
}
