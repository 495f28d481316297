/* The CPU kernels' working memory. */
#include "base/machine.h"
#include "kernels/cpu/cpu.h"

#include <stdlib.h>

void *cg_cpu_scratch(cg_device *device, int64_t bytes) {
    cg_cpu_scratch_space *scratch = device->state;
    if (bytes > scratch->bytes) {
        free(scratch->memory);
        scratch->memory = cg_allocate_buffer(device->error, bytes);
        scratch->bytes = scratch->memory ? bytes : 0;
    }
    return scratch->memory;
}
