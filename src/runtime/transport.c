/* Whether device memory goes to MPI as it is, or through pinned buffers. An MPI that supports the first can still be
 * hundreds of times slower at it, so `auto` times both. */
#include "runtime/transport.h"
#include "runtime/log.h"

#define TRIAL_BYTES (2 * CG_MIB)
enum { TRIAL_ROUNDS = 4 };

/* Passes a buffer round the ring of ranks, and gives the best time of the slowest rank. */
static double time_ring(cgdist_context *c, char *on_device, char *pinned, bool direct) {
    cg_team *team = &c->team;
    double best = INFINITY;
    for (int round = 0; round < TRIAL_ROUNDS && cg_agree(team); round++) {
        double start = cg_now();
        if (!direct)
            cg_copy(&c->device, CG_MAIN, pinned, on_device, TRIAL_BYTES);
        cg_sync_stream(&c->device, CG_MAIN);
        char *data = direct && cg_ok(&c->error) ? on_device : pinned;
        const cg_message messages[] = {
            {(team->rank + team->size - 1) % team->size, 0, false, data + TRIAL_BYTES, TRIAL_BYTES},
            {(team->rank + 1) % team->size, 0, true, data, TRIAL_BYTES}};
        cg_transfer(team, messages, 2);
        if (!direct)
            cg_copy(&c->device, CG_MAIN, on_device + TRIAL_BYTES, pinned + TRIAL_BYTES, TRIAL_BYTES);
        cg_sync_stream(&c->device, CG_MAIN);
        double seconds = cg_now() - start;
        cg_combine_reals(team, CG_MOST, &seconds, 1);
        best = fmin(best, seconds);
    }
    return best;
}

static bool direct_is_faster(cgdist_context *c) {
    cg_device *device = &c->device;
    char *on_device = device->backend->allocate(device, CG_ON_DEVICE, 2 * TRIAL_BYTES);
    char *pinned = device->backend->allocate(device, CG_PINNED, 2 * TRIAL_BYTES);
    cg_zero(device, CG_MAIN, on_device, 2 * TRIAL_BYTES);
    double staged = time_ring(c, on_device, pinned, false), direct = time_ring(c, on_device, pinned, true);
    device->backend->drain(device);
    if (on_device)
        device->backend->release(device, CG_ON_DEVICE, on_device);
    if (pinned)
        device->backend->release(device, CG_PINNED, pinned);
    cg_say(c, CGDIST_DETAIL, "transport: %s, since passing %s took %.2f ms cuda-aware and %.2f ms staged",
           direct < staged ? "cuda-aware" : "staged", cg_bytes_text(TRIAL_BYTES).text, 1e3 * direct, 1e3 * staged);
    return direct < staged;
}

static bool mpi_reads(const cg_device *device) {
    return device->readers == CG_ANY_MPI || (device->readers == CG_CUDA_MPI && cg_mpi_supports_cuda());
}

void cg_choose_transport(cgdist_context *c, bool hidden) {
    const cgdist_transport wanted = c->config.transport;
    const bool may_ask = c->gpu && wanted != CGDIST_TRANSPORT_STAGED;
    const bool supported = cg_combined(&c->team, CG_LEAST, may_ask && mpi_reads(&c->device));
    const char *obstacle = wanted == CGDIST_TRANSPORT_STAGED ? "it was asked for"
                           : !c->gpu                         ? "this run is on the CPU"
                           : !supported                      ? "this MPI library has no CUDA support"
                           : hidden && wanted == CGDIST_TRANSPORT_AUTO
                               ? "ranks on one node see different GPUs, as under --gpus-per-task"
                           : c->team.size == 1 && wanted == CGDIST_TRANSPORT_AUTO ? "one rank exchanges nothing"
                                                                                  : NULL;
    if (wanted == CGDIST_TRANSPORT_CUDA_AWARE && obstacle) {
        cg_fail(&c->error, "--transport cuda-aware is not possible, since %s; use --transport staged or auto",
                obstacle);
    } else if (!c->gpu && wanted == CGDIST_TRANSPORT_AUTO) {
        c->direct = true;
        cg_say(c, CGDIST_DETAIL, "transport: straight from host memory, since %s", obstacle);
    } else {
        c->direct = !obstacle && (wanted == CGDIST_TRANSPORT_CUDA_AWARE || direct_is_faster(c));
        c->transport = c->direct ? "cuda-aware" : "staged";
        if (obstacle || wanted == CGDIST_TRANSPORT_CUDA_AWARE)
            cg_say(c, CGDIST_DETAIL, "transport: %s, since %s", c->transport, obstacle ? obstacle : "it was asked for");
    }
}
