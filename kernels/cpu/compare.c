/* The distances between two arrays. */
#include "kernels/cpu/cpu.h"
#include "kernels/shared/elementwise.h"

void cg_cpu_compare(cg_device *device, cg_stream stream, const cg_compare_args *a) {
    (void)stream;
    int threads = cg_threads_for(device, a->count);
    cg_note_launch(device, "compare", "%d threads", threads);
    int64_t differing = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : differing)
    for (int64_t i = 0; i < a->count; i++)
        differing += cg_compare_pair(a, i);
    *a->differing += differing;
}
