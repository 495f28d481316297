/* Any part of an array that lies in the ranks' slabs, brought to the rank that asks for it. */
#ifndef CG_GATHER_H
#define CG_GATHER_H

#include "mpi/team.h"

typedef struct {
    const cg_box *whole;
    const cg_partition *partition;
    int64_t element_size;
    /* Copies a region of this rank's slab to a buffer that is laid out as `frame`. */
    void (*extract)(const void *user, const cg_box *region, void *to, const cg_box *frame);
    const void *user;
} cg_slabs;

/* Collective; each rank names its own box, which may be empty. */
void cg_gather_box(cg_team *team, const cg_slabs *slabs, const cg_box *box, void *to);

#endif
