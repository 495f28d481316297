#include "mpi/binding.h"

/* How many of the first `ranks` ranks on a node have taken a GPU. */
static int users(const cg_binding *bindings, int ranks, int node, uint64_t id) {
    int count = 0;
    for (const cg_binding *binding = bindings; binding < bindings + ranks; binding++)
        count += binding->node == node && binding->gpus > 0 && binding->gpu_id[binding->gpu] == id;
    return count;
}

void cg_assign_gpus(cg_binding *bindings, int ranks) {
    for (int rank = 0; rank < ranks; rank++) {
        cg_binding *binding = &bindings[rank];
        binding->gpu = -1;
        for (int gpu = 0, least = INT32_MAX; gpu < binding->gpus; gpu++) {
            int load = users(bindings, rank, binding->node, binding->gpu_id[gpu]);
            if (load < least && binding->gpu_id[gpu] != CG_UNFIT_GPU) {
                least = load;
                binding->gpu = gpu;
            }
        }
    }
    for (cg_binding *binding = bindings; binding < bindings + ranks; binding++)
        binding->sharing = binding->gpus > 0 ? users(bindings, ranks, binding->node, binding->gpu_id[binding->gpu]) : 0;
}

static bool is_idle(const cg_binding *bindings, int ranks, int node, uint64_t id) {
    return id != CG_UNFIT_GPU && users(bindings, ranks, node, id) == 0;
}

int cg_needless_sharer(const cg_binding *bindings, int ranks) {
    for (const cg_binding *binding = bindings; binding < bindings + ranks; binding++)
        for (int gpu = 0; gpu < binding->gpus; gpu++)
            for (int rank = is_idle(bindings, ranks, binding->node, binding->gpu_id[gpu]) ? 0 : ranks; rank < ranks;
                 rank++)
                if (bindings[rank].node == binding->node && bindings[rank].sharing > 1)
                    return rank;
    return -1;
}

int cg_next_sharer(const cg_binding *bindings, int ranks, int rank, int step) {
    const cg_binding *mine = &bindings[rank];
    for (int i = 1; i < ranks && mine->gpus > 0; i++) {
        const int other = (rank + ranks + step * i) % ranks;
        if (users(&bindings[other], 1, mine->node, mine->gpu_id[mine->gpu]))
            return other;
    }
    return rank;
}

bool cg_gpus_hidden(const cg_binding *bindings, int ranks) {
    for (const cg_binding *binding = bindings; binding < bindings + ranks; binding++)
        if (memcmp(binding->gpu_id, bindings[binding->node].gpu_id, sizeof binding->gpu_id) != 0)
            return true;
    return false;
}

int cg_core_share(const cg_binding *bindings, int ranks, int rank) {
    int sharing = 0;
    for (const cg_binding *binding = bindings; binding < bindings + ranks; binding++) {
        cpu_set_t common;
        CPU_AND(&common, &binding->cores, &bindings[rank].cores);
        sharing += binding->node == bindings[rank].node && CPU_COUNT(&common) > 0;
    }
    return (int)cg_max(1, CPU_COUNT(&bindings[rank].cores) / cg_max(sharing, 1));
}
