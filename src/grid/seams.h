/* Joins the ranks' pieces into regions, across the seams and around periodic axes. Only ports take part: the pieces
 * that have a contact with another. Neighbouring stretches of slabs are merged pairwise, in a tree, so a rank never
 * holds more than the contacts at the ends of two stretches. Collective; the job owns the memory. */
#ifndef CG_SEAMS_H
#define CG_SEAMS_H

#include "runtime/job.h"

/* The port of each contact in one face of a slab. The face opposite lists its own in the same order. */
typedef struct {
    const uint32_t *ports;
    int64_t count;
} cg_contacts;

typedef struct cg_seams cg_seams;

/* `contacts` are by 2 * axis + side, and the first `slabs` ranks have rows. Gives NULL after a failure. */
cg_seams *cg_join_seams(cg_job *job, int slabs, int64_t ports, const cg_contacts contacts[6]);

/* Gives each port the sum, or the greatest as unsigned, of each of `width` words over the ports of its region. */
bool cg_combine_ports(const cg_seams *seams, cg_combine how, uint64_t *words, int width);

/* Gives each port its marks, which kernels/args/regions.h describes. */
bool cg_mark_ports(const cg_seams *seams, uint8_t *marks);

#endif
