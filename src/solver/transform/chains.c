#include "solver/transform/chains.h"
#include "kernels/shared/transform/chain.h"

enum { DOWN, UP };

void cg_chains_lay_out(cg_chains *chains, const cg_domain *domain, const cg_chain *chain, const cg_spectrum *spectrum,
                       int64_t bytes, cg_arena *arena) {
    const cg_modes *axis = spectrum->axis;
    *chains = (cg_chains){domain,
                          {.spectrum = *spectrum, .chain = *chain},
                          axis[0].families * axis[0].slots * axis[1].families * axis[1].slots,
                          (chain->ring ? CG_RING_CARRIES : CG_CHORD) * (int64_t)sizeof(double)};
    chains->args.carries = cg_take(arena, chains->columns * chains->carry_bytes);
    chains->args.to_last = chain->ring ? cg_take(arena, bytes) : NULL;
}

/* One message from a rank to another, of an array whose only element is a batch's carries. */
typedef struct {
    int from, to;
} hop;

static cg_box held(const void *user, int rank) {
    return (cg_box){1, {0}, {rank == ((const hop *)user)->from}};
}

static cg_box wanted(const void *user, int rank, int which) {
    (void)which;
    return (cg_box){1, {0}, {rank == ((const hop *)user)->to}};
}

static cg_exchange plan_hop(cg_job *job, hop h) {
    const cg_box one = {1, {0}, {1}};
    return cg_exchange_new(job, &(cg_distribution){one, 0, job->team->size, job->team->rank, 1, held, wanted, &h, one});
}

void cg_chains_connect(cg_chains *chains) {
    cg_job *job = chains->domain->job;
    const int rank = job->team->rank;
    for (int way = DOWN; way <= UP; way++) {
        const int step = way == DOWN ? 1 : -1;
        chains->receive[way] = plan_hop(job, (hop){rank - step, rank});
        chains->send[way] = plan_hop(job, (hop){rank, rank + step});
    }
}

/* Four batches for each rank keep them busy four fifths of the time. A GPU takes as long over a few columns as over
 * thousands. */
static int64_t batch_of(const cg_chains *chains) {
    const cg_job *job = chains->domain->job;
    if (job->team->size == 1)
        return chains->columns;
    const int64_t least = job->device->backend->host_memory ? 64 : 16384;
    return cg_min(cg_max(least, cg_ceil_div(chains->columns, 4 * (int64_t)job->team->size)),
                  cg_halo_bytes(&chains->domain->op.grid, sizeof(double)) / chains->carry_bytes);
}

/* A CPU takes a few rows at a time, so that one column finds in the cache what the one before has loaded. */
static void run_rows(cg_device *device, cg_chain_down_args *args, int way) {
    const int64_t first = args->spectrum.first, rows = args->spectrum.rows;
    const int64_t stride = device->backend->host_memory ? CG_CHAIN_BATCH : rows;
    for (int64_t done = 0; done < rows; done += stride) {
        const int64_t count = cg_min(stride, rows - done);
        args->begin = first + (way == DOWN ? done : rows - done - count);
        args->end = args->begin + count;
        (way == DOWN ? cg_run_chain_down : cg_run_chain_up)(device, CG_MAIN, args);
    }
}

void cg_chains_solve(const cg_chains *chains, double *values, double *scratch) {
    const cg_domain *domain = chains->domain;
    const int64_t batch = batch_of(chains);
    cg_chain_down_args args = chains->args;
    args.values = values;
    args.to_next = scratch;
    for (int way = DOWN; way <= UP; way++)
        for (int64_t first = 0; first < chains->columns; first += batch) {
            args.items = (cg_items){first, cg_min(first + batch, chains->columns)};
            char *carries = (char *)args.carries + first * chains->carry_bytes;
            const int64_t bytes = (args.items.end - first) * chains->carry_bytes;
            cg_exchange_run(&chains->receive[way], domain->staging, carries, bytes);
            run_rows(domain->job->device, &args, way);
            cg_exchange_run(&chains->send[way], domain->staging, carries, bytes);
        }
}
