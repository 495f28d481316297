/* Hashes of fields that do not depend on how the cells are dealt to ranks and threads. */
#ifndef CG_HASH_H
#define CG_HASH_H

#include "mpi/team.h"

/* Order does not matter to a sum of these. */
static inline uint64_t cg_cell_hash(uint64_t salt, int64_t index, double value) {
    return cg_mix((uint64_t)cg_bits_of(value) ^ cg_random_bits(salt, (uint64_t)index));
}

/* Collective. The sum of the ranks' hashes. */
static inline uint64_t cg_combine_hash(cg_team *team, uint64_t hash) {
    int64_t halves[2] = {(int64_t)(hash & 0xffffffff), (int64_t)(hash >> 32)};
    cg_combine_integers(team, CG_SUM, halves, 2);
    return (uint64_t)halves[0] + ((uint64_t)halves[1] << 32);
}

#endif
