/* The GPU back end of a build without CUDA: it has no devices. */
#include "base/text.h"
#include "kernels/device.h"

static int list(uint64_t ids[CG_MOST_GPUS], char *why, size_t size) {
    ids[0] = 0;
    cg_format(why, size, "this cgdist was built without CUDA");
    return 0;
}

const cg_backend *cg_gpu_backend(void) {
    static const cg_backend backend = {.list = list};
    return &backend;
}
