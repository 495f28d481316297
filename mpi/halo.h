/* Who sends which rows to whom, so that every slab gets `depth` rows on each side. A slab may be thinner than that, so
 * a halo can have several owners; an empty slab takes no part. */
#ifndef CG_HALO_H
#define CG_HALO_H

#include "base/box.h"

enum { CG_MOST_HALO = 32, CG_MOST_HALO_PARTS = 4 * CG_MOST_HALO };

typedef struct {
    int peer;
    int side; /* of the receiver's slab: 0 before it, 1 after */
    bool send;
    int64_t row, rows; /* counted from this rank's first row */
} cg_halo_part;

/* Gives the number of parts. A periodic axis has at least `depth` rows. */
int cg_halo_parts(const cg_partition *partition, int rank, int depth, bool periodic,
                  cg_halo_part parts[CG_MOST_HALO_PARTS]);

#endif
