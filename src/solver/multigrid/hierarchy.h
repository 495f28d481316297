/* A multigrid hierarchy that follows the conductances: planning its memory, and building it on the device. */
#ifndef CG_HIERARCHY_H
#define CG_HIERARCHY_H

#include "solver/multigrid/level.h"

/* Not collective. Takes the finest level's stencil and parents from the arena, for a domain that is laid out with a
 * halo and whose slab starts on an even row. */
void cg_hierarchy_lay_out(cg_hierarchy *h, const cg_domain *domain, cg_arena *arena);

/* Not collective. About what the coarse levels will take of the device, unless the medium coarsens badly. */
int64_t cg_hierarchy_bytes(const cg_operator *op);

/* Collective. Builds the levels for the domain's operator, all but the finest one's vectors, which the caller sets.
 * Gives the agreed status. */
bool cg_hierarchy_build(cg_hierarchy *h);

/* Not collective. Takes one that is all zeros, too. */
void cg_hierarchy_destroy(cg_hierarchy *h);

#endif
