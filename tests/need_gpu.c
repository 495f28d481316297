/* need-gpu [cuda-aware]: for tests that are scripts. Exits with 0 if the GPU starts, else as tests/require.h says. */
#include "cgdist.h"
#include "tests/require.h"

int main(int argc, char **argv) {
    cgdist_config config;
    cgdist_context *context = NULL;
    CGDIST_INIT(cgdist_config, &config);
    config.device = CGDIST_DEVICE_GPU;
    config.transport =
        argc > 1 && strcmp(argv[1], "cuda-aware") == 0 ? CGDIST_TRANSPORT_CUDA_AWARE : CGDIST_TRANSPORT_STAGED;
    if (cgdist_start() < 0)
        return EXIT_FAILURE;
    const int status =
        cgdist_create_world(&config, &context) == CGDIST_OK ? EXIT_SUCCESS : exit_without_gpu(cgdist_error(context));
    cgdist_destroy(context);
    return cgdist_stop() == CGDIST_OK ? status : EXIT_FAILURE;
}
