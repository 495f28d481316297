/* Which GPU and how many cores each rank takes. The functions work on a table with a binding for every rank. */
#ifndef CG_BINDING_H
#define CG_BINDING_H

#include "base/base.h"

#include <sched.h>

typedef struct {
    int node;
    int gpus; /* that the rank sees; 0 unless one of them is fit */
    uint64_t gpu_id[CG_MOST_GPUS];
    cpu_set_t cores;
    int gpu, sharing; /* filled by cg_assign_gpus */
} cg_binding;

/* In rank order, each rank takes the least used GPU that it sees. So it does not matter how ranks are spread over
 * nodes, nor whether they all see the same GPUs. */
void cg_assign_gpus(cg_binding *bindings, int ranks);

/* A rank that shares its GPU while one that a rank on its node sees is idle, or -1. */
int cg_needless_sharer(const cg_binding *bindings, int ranks);

/* Of the ring of ranks on the GPU of `rank`, the next (`step` is 1), the one before (-1), or itself (0). */
int cg_next_sharer(const cg_binding *bindings, int ranks, int rank, int step);

/* Whether ranks on one node see different GPUs, which keeps CUDA from passing memory between them. */
bool cg_gpus_hidden(const cg_binding *bindings, int ranks);

/* A rank's even share of the cores that it has in common with others, and at least 1. */
int cg_core_share(const cg_binding *bindings, int ranks, int rank);

#endif
