/* The connected regions of a grid's free cells. Each rank labels its own pieces of them on the device, and only the
 * pieces' contacts with other slabs come to the host. Calls are collective, and give the agreed status. All memory is
 * the job's, for the caller to release by a mark. */
#ifndef CG_REGIONS_H
#define CG_REGIONS_H

#include "grid/domain.h"
#include "grid/seams.h"

typedef struct {
    const cg_domain *domain;
    cg_pieces pieces;
    const cg_seams *seams;
} cg_regions;

/* `labels` is device memory with a word for each element of the slab, and the states' halos must be valid. NULL says
 * that the free cells are known to be one region, which winds around every periodic axis. */
bool cg_find_regions(cg_regions *regions, const cg_domain *domain, uint32_t *labels);

/* Gives each piece the greatest over its region of each of its `width` words, which lie on the device. */
bool cg_raise_over_regions(const cg_regions *regions, uint64_t *words, int width);

/* Gives each piece the exact sum of the terms over its region, rounded once, on the device. NULL after a failure. */
double *cg_region_sums(const cg_regions *regions, cg_terms terms);

/* The most device memory that a user of regions takes for each cell, with three words or two sums for each piece. That
 * is in a checkerboard, where half of the cells are pieces; with a field of k for one axis, all may be. */
enum { CG_REGION_BYTES = 12 };

#endif
