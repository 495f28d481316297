/* The connected regions of a grid's free cells, across ranks. Each rank numbers its own pieces of them. */
#ifndef CG_REGIONS_H
#define CG_REGIONS_H

#include "grid/domain.h"
#include "kernels/shared/stencil.h"

typedef struct cg_regions {
    const cg_domain *domain;
    int64_t count;   /* pieces on this rank */
    int64_t *first;  /* piece i has cells[first[i]] up to cells[first[i + 1]] */
    int64_t *cells;  /* offsets in a field */
    int64_t *shared; /* a piece's number among the regions that cross a seam, or -1 */
    int64_t shared_count;
} cg_regions;

/* Collective. `state` is a field in host memory with valid halos. The job owns the result; NULL on failure. */
cg_regions *cg_find_regions(const cg_domain *domain, const uint8_t *state);

/* Collective. Gives each piece the exact sum of `value` over its whole region. */
void cg_region_sums(const cg_regions *regions, double (*value)(const void *user, int64_t at), const void *user,
                    double *sums);

/* Collective. How many regions have a sum of zero. */
int64_t cg_count_zero_regions(const cg_regions *regions, const double *sums);

/* The cell at an offset in a field. */
cg_cell cg_cell_of_offset(const cg_grid *grid, int64_t at);

#endif
