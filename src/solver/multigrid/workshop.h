/* What the steps that build a level have in common: memory whose size depends on the data, counting by bands, and
 * bringing a new level from its makers to its owners. Calls are collective, and give the agreed status. */
#ifndef CG_WORKSHOP_H
#define CG_WORKSHOP_H

#include "solver/multigrid/level.h"

typedef struct {
    cg_job *job;
    cg_hierarchy *hierarchy;
    cg_owner scraps; /* memory that one level's building takes, and gives back */
    cg_owner sites;
} cg_workshop;

/* Allocations are slow, so arrays that live equally long are taken together. */
typedef struct {
    void *pointer; /* the address of the pointer to set */
    int64_t bytes;
} cg_claim;

#define CG_CLAIM(pointer, count) ((cg_claim){&(pointer), (int64_t)(count) * (int64_t)sizeof *(pointer)})
#define CG_TAKE_ZEROS(job, owner, ...) \
    cg_take_zeros(job, owner, (const cg_claim[]){__VA_ARGS__}, CG_COUNT(((const cg_claim[]){__VA_ARGS__})))

/* Takes zeroed device memory, within the job's limit. The first pointer is the one to release. */
bool cg_take_zeros(cg_job *job, cg_owner *owner, const cg_claim *claims, int count);

/* The length of a level's vectors: place 0, the window and one more, in whole quads. */
static inline int64_t cg_vector_length(const cg_level *level) {
    return cg_round_up(level->window.end + 1, CG_QUAD_CELLS);
}

/* Starts the level below `above` from a count of its nodes for each of `length` things, which is scanned in place. The
 * things of band b start at number start(user, b), for each band that this rank makes and for the one after. */
typedef int64_t cg_band_start(const void *user, int64_t band);
bool cg_begin_level(cg_workshop *w, cg_level *above, uint32_t *counts, int64_t length, cg_band_start *start,
                    const void *user);

/* Runs an exchange once, with staging of its own. */
bool cg_move(cg_job *job, const cg_exchange *exchange, void *buffer, int64_t element_size);

/* Makes the parents in `before` and `after`, which came from the neighbours, places in this rank's window. */
void cg_adopt_parents(const cg_workshop *w, cg_level *above, cg_items before, cg_items after);

/* Once the makers have left each node's count of edges in first_edge, its ground and its site: makes room for the
 * edges. Once they have listed those: completes the level. */
bool cg_place_edges(cg_workshop *w, cg_level *level, cg_exchange *delivery);
bool cg_end_level(cg_workshop *w, cg_level *level, const cg_exchange *delivery);

#endif
