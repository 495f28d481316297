#include "mpi/binding.h"

/* How many of the first `ranks` ranks on a node have taken a GPU. */
static int users(const cg_seat *seats, int ranks, int node, uint64_t id) {
    int count = 0;
    for (const cg_seat *seat = seats; seat < seats + ranks; seat++)
        count += seat->node == node && seat->gpus > 0 && seat->gpu_id[seat->gpu] == id;
    return count;
}

void cg_assign_gpus(cg_seat *seats, int ranks) {
    for (int rank = 0; rank < ranks; rank++) {
        cg_seat *seat = &seats[rank];
        seat->gpu = -1;
        for (int gpu = 0, least = INT32_MAX; gpu < seat->gpus; gpu++) {
            int load = users(seats, rank, seat->node, seat->gpu_id[gpu]);
            if (load < least) {
                least = load;
                seat->gpu = gpu;
            }
        }
    }
    for (cg_seat *seat = seats; seat < seats + ranks; seat++)
        seat->sharing = seat->gpus > 0 ? users(seats, ranks, seat->node, seat->gpu_id[seat->gpu]) : 0;
}

int cg_needless_sharer(const cg_seat *seats, int ranks) {
    for (const cg_seat *seat = seats; seat < seats + ranks; seat++)
        for (int gpu = 0; gpu < seat->gpus; gpu++)
            for (int rank = users(seats, ranks, seat->node, seat->gpu_id[gpu]) ? ranks : 0; rank < ranks; rank++)
                if (seats[rank].node == seat->node && seats[rank].sharing > 1)
                    return rank;
    return -1;
}

bool cg_gpus_hidden(const cg_seat *seats, int ranks) {
    for (const cg_seat *seat = seats; seat < seats + ranks; seat++)
        if (memcmp(seat->gpu_id, seats[seat->node].gpu_id, sizeof seat->gpu_id) != 0)
            return true;
    return false;
}

int cg_core_share(const cg_seat *seats, int ranks, int rank) {
    int sharing = 0;
    for (const cg_seat *seat = seats; seat < seats + ranks; seat++) {
        cpu_set_t common;
        CPU_AND(&common, &seat->cores, &seats[rank].cores);
        sharing += seat->node == seats[rank].node && CPU_COUNT(&common) > 0;
    }
    return (int)cg_max(1, CPU_COUNT(&seats[rank].cores) / cg_max(sharing, 1));
}
