/* Sweeps over a field on a domain, in passes whose halos travel behind the work. A sweeper owns nothing. */
#ifndef CG_SWEEPER_H
#define CG_SWEEPER_H

#include "grid/domain.h"

typedef struct {
    cg_rule rule;
    double *links[CG_LINK_FIELDS]; /* for the linked rule, if the domain's depth is over 1 */
    cg_weights weights;            /* for the uniform rule */
    int depth;                     /* the most sweeps in a pass */
    bool needs_states;             /* the faces do not say which cells are free */
    void *u, *spare;               /* they change places with each pass */
    cg_rhs source;
    double omega;
    int colour;                   /* of the next half-sweep, or CG_EVERY_CELL */
    int last_sweeps, last_colour; /* of the pass that led from `spare` to `u` */
} cg_sweeper;

/* Not collective. How many sweeps like these the device would fuse on a domain, which need not be laid out. Of
 * the sweeper's fields it matters only which there are. */
int cg_sweep_depth(const cg_domain *domain, const cg_sweeper *sweeper);

/* Not collective. Takes the links, if they are needed, for a domain that is laid out. */
void cg_sweeper_lay_out(const cg_domain *domain, cg_sweeper *sweeper, cg_arena *arena);

/* Collective. Works out the weights or the links from the operator, the source and omega, which must then stay. */
void cg_sweeper_prepare(const cg_domain *domain, cg_sweeper *sweeper);

/* Collective. That many sweeps or half-sweeps; u's halos are valid before and after. */
void cg_sweep(const cg_domain *domain, cg_sweeper *sweeper, int64_t sweeps);

#endif
