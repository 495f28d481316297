/* An MPI that takes device memory can still be hundreds of times slower at it, so `auto` times both ways. */
#include "runtime/transport.h"

#define TRIAL_BYTES (2 * CG_MIB)
enum { TRIAL_ROUNDS = 4 };

const cg_transport cg_host_transport = {NULL, .from_host = true};
const cg_transport cg_staged_transport = {"staged", .from_host = false};
const cg_transport cg_cuda_aware_transport = {"cuda-aware", .from_device = true};

/* Passes a buffer round the ring of ranks, and gives the best time of the slowest rank. */
static double time_ring(cg_team *team, cg_device *device, char *on_device, char *pinned, bool direct) {
    double best = INFINITY;
    for (int round = 0; round < TRIAL_ROUNDS && cg_agree(team); round++) {
        double start = cg_now();
        if (!direct)
            cg_copy(device, CG_MAIN, pinned, on_device, TRIAL_BYTES);
        cg_sync_stream(device, CG_MAIN);
        char *data = direct && cg_ok(team->error) ? on_device : pinned;
        const cg_message messages[] = {
            {(team->rank + team->size - 1) % team->size, 0, false, data + TRIAL_BYTES, TRIAL_BYTES},
            {(team->rank + 1) % team->size, 0, true, data, TRIAL_BYTES}};
        cg_transfer(team, messages, 2);
        if (!direct)
            cg_copy(device, CG_MAIN, on_device + TRIAL_BYTES, pinned + TRIAL_BYTES, TRIAL_BYTES);
        cg_sync_stream(device, CG_MAIN);
        double seconds = cg_now() - start;
        cg_combine_reals(team, CG_MOST, &seconds, 1);
        best = fmin(best, seconds);
    }
    return best;
}

static const cg_transport *faster_transport(cg_team *team, cg_device *device, cg_text *why) {
    char *on_device = device->backend->allocate(device, CG_ON_DEVICE, 2 * TRIAL_BYTES);
    char *pinned = device->backend->allocate(device, CG_PINNED, 2 * TRIAL_BYTES);
    cg_zero(device, CG_MAIN, on_device, 2 * TRIAL_BYTES);
    const double staged = time_ring(team, device, on_device, pinned, false);
    const double direct = time_ring(team, device, on_device, pinned, true);
    device->backend->drain(device);
    if (on_device)
        device->backend->release(device, CG_ON_DEVICE, on_device);
    if (pinned)
        device->backend->release(device, CG_PINNED, pinned);
    const cg_transport *faster = direct < staged ? &cg_cuda_aware_transport : &cg_staged_transport;
    cg_format(why->text, sizeof why->text, "%s, since passing %s took %.2f ms cuda-aware and %.2f ms staged",
              faster->name, cg_bytes_text(TRIAL_BYTES).text, 1e3 * direct, 1e3 * staged);
    return faster;
}

static bool mpi_reads(const cg_device *device) {
    return device->readers == CG_ANY_MPI || (device->readers == CG_CUDA_MPI && cg_mpi_supports_cuda());
}

const cg_transport *cg_choose_transport(cg_team *team, cg_device *device, cg_transport_request request, cg_text *why) {
    const bool automatic = request.wanted == CGDIST_TRANSPORT_AUTO, staged = request.wanted == CGDIST_TRANSPORT_STAGED;
    const bool supported = cg_combined(team, CG_LEAST, request.gpu && !staged && mpi_reads(device));
    const char *obstacle = staged         ? "it was asked for"
                           : !request.gpu ? "this run is on the CPU"
                           : !supported   ? "this MPI library has no CUDA support"
                           : request.hidden && automatic
                               ? "ranks on one node see different GPUs, as under srun --gpus-per-task"
                           : request.shared && automatic  ? "ranks share a GPU"
                           : team->size == 1 && automatic ? "one rank exchanges nothing"
                                                          : NULL;
    if (automatic && !obstacle)
        return faster_transport(team, device, why);
    if (obstacle && !automatic && !staged)
        cg_fail(team->error, "--transport cuda-aware is not possible, since %s; use --transport staged or auto",
                obstacle);
    const cg_transport *chosen = !obstacle                   ? &cg_cuda_aware_transport
                                 : automatic && !request.gpu ? &cg_host_transport
                                                             : &cg_staged_transport;
    cg_format(why->text, sizeof why->text, "%s, since %s", chosen->name ? chosen->name : "straight from host memory",
              obstacle ? obstacle : "it was asked for");
    return chosen;
}
