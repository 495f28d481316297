/* Sweeps over a field on a domain, in passes whose halos travel behind the work. A sweeper owns nothing. */
#ifndef CG_SWEEPER_H
#define CG_SWEEPER_H

#include "grid/domain.h"

typedef struct {
    void *u, *spare; /* they change places with each pass */
    cg_rhs source;
    double omega;
    int colour;                   /* of the next half-sweep, or CG_EVERY_CELL */
    int last_sweeps, last_colour; /* of the pass that led from `spare` to `u` */
} cg_sweeper;

/* Collective. That many sweeps or half-sweeps; u's halos are valid before and after. */
void cg_sweep(const cg_domain *domain, cg_sweeper *sweeper, int64_t sweeps);

/* Not collective. How many sweeps like these the device would fuse on a plain domain, which need not be laid out. Only
 * whether there is a source field matters, not where. */
int cg_sweep_depth(const cg_domain *domain, const cg_sweeper *sweeper);

#endif
