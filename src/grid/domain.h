/* A domain is one grid as this rank has it: its slab, its operator, and the means to fill the halos of fields on it and
 * to sum over them. Fields belong to the caller, and the rest to the job. */
#ifndef CG_DOMAIN_H
#define CG_DOMAIN_H

#include "grid/layout.h"
#include "runtime/exchange.h"

enum { CG_MOST_HALO = 32 };

typedef struct {
    cg_job *job;
    cg_operator op;
    cgdist_dtype type;
    cg_partition partition;
    int depth; /* the most sweeps in one pass, which is 1 or the halo's rows */
    const cg_staging *staging;
    cg_exchange first_row, whole_halo;
    cg_mirror totals;
    int most_totals;
} cg_domain;

/* Not collective. Room for that many totals in one sum; a domain that is never summed over needs none. */
void cg_domain_take_totals(cg_domain *domain, cg_arena *arena, int count);

/* Not collective. The staging that halos of this grid need, which serves coarser ones too. */
int64_t cg_halo_bytes(const cg_grid *grid, int64_t element_size);

/* Not collective; agree afterwards. Plans the exchanges of a domain that is laid out. `staging` must outlast it. */
void cg_domain_connect(cg_domain *domain, const cg_staging *staging);

/* Collective. Fills `depth` rows, 1 or all, of the halos of a field that `stream` has been given to write. */
cg_transit cg_begin_halos(const cg_domain *domain, cg_stream stream, void *field, int64_t element_size, int depth);
void cg_fill_halos(const cg_domain *domain, void *field, int64_t element_size, int depth); /* on the main stream */

/* Collective. The same for one row of a field in host memory. */
void cg_fill_halos_on_host(const cg_domain *domain, void *field, int64_t element_size);

/* Not collective. The slab, as the first member of a per-cell kernel's arguments. */
cg_cells cg_slab_cells(const cg_domain *domain);

/* A sum is a per-cell kernel on the main stream between these two; the first clears the totals and gives the slab.
 * The second is collective. It waits, and gives each total rounded once: NaN if it is not finite, or after a failure.
 */
cg_cells cg_begin_sums(const cg_domain *domain, int count);
void cg_end_sums(const cg_domain *domain, int count, double *sums);
double cg_end_sum(const cg_domain *domain);

/* Collective. The square root of a sum of squares, which is taken again with another scale if it leaves the range. */
double cg_scaled_norm(double (*squares)(const void *user, double scale), const void *user);

/* Collective. For fields of the domain's type. */
double cg_dot(const cg_domain *domain, const void *x, const void *y);
double cg_norm(const cg_domain *domain, const void *x);

#endif
