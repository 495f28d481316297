/* Solves the chains along the split axis. Each is eliminated row by row through all the ranks and back, just as one
 * rank would do it; the columns go in batches, so that the ranks work on different ones at once. */
#ifndef CG_TRANSFORM_CHAINS_H
#define CG_TRANSFORM_CHAINS_H

#include "grid/domain.h"

typedef struct {
    const cg_domain *domain;
    cg_chain_down_args args;
    int64_t columns, carry_bytes;
    cg_exchange receive[2], send[2]; /* on the way down, and up */
} cg_chains;

/* Not collective. `spectrum` is laid out, in arrays of `bytes`. */
void cg_chains_lay_out(cg_chains *chains, const cg_domain *domain, const cg_chain *chain, const cg_spectrum *spectrum,
                       int64_t bytes, cg_arena *arena);

/* Not collective; agree afterwards. For a domain that is connected, whose staging it shares. */
void cg_chains_connect(cg_chains *chains);

/* Collective. Solves in place. */
void cg_chains_solve(const cg_chains *chains, double *values, double *scratch);

#endif
