#include "solver/memory.h"
#include "solver/anchor.h"

#define TRANSFER_BYTES (96 * CG_MIB)
enum { LEAST_TRANSFER = 512 };

/* All that takes memory. */
typedef struct {
    cg_system *sys;
    const cg_method *method;
    void *self;
} claims;

/* Cuts the grid for a number of ranks, and takes the fields of one of them from an arena. Gives the host memory that
 * the method needs besides. */
static int64_t lay_out(const claims *c, int ranks, int rank, cg_arena *arena) {
    const cg_method *method = c->method;
    cg_domain *domain = &c->sys->domain;
    const cg_partition partition = {domain->op.grid.n[0], method->grain ? method->grain(c->sys, ranks) : 1, ranks};
    cg_domain_take_totals(domain, arena, (int)cg_max(method->totals, CG_FLUX_TOTALS));
    cg_system_lay_out(c->sys, partition, rank, ranks > 1 || method->needs_halo, arena);
    return method->lay_out ? method->lay_out(c->self, c->sys, rank, arena) : 0;
}

/* What is left on the fullest of `ranks` ranks for moving fields in and out; negative if the fields do not fit. */
static int64_t room_left(const claims *c, int ranks, int64_t *needed) {
    const cgdist_context *context = c->sys->job->context;
    cg_arena count = {0};
    int64_t host = lay_out(c, ranks, 0, &count);
    const int64_t halos = cg_system_halo_bytes(c->sys);
    const int64_t regions = cg_anchoring_bytes(c->sys),
                  built = c->method->later_bytes ? c->method->later_bytes(c->sys) : 0;
    /* heat keeps its regions, with their labels and twice the sums, beside what the method builds. */
    const int64_t later = cg_is_heat(c->sys->description) ? 3 * regions + built : cg_max(regions, built);
    host += c->sys->description->options.fixed ? cg_field_bytes(&c->sys->domain.op.grid, 1) : 0; /* the electrodes */
    const int64_t device = count.used + later + cg_staging_cost(context->transport, CG_ON_DEVICE, halos);
    host += cg_staging_cost(context->transport, CG_PINNED, halos);
    *needed = device + (context->one_pool ? host + LEAST_TRANSFER : 0);
    return device > context->device_limit
               ? -1
               : context->host_limit - host - (context->one_pool ? device : 0) - LEAST_TRANSFER;
}

static void refuse(const claims *c, int64_t needed) {
    cg_job *job = c->sys->job;
    const int most = (int)cg_min(c->sys->domain.op.grid.n[0], 1 << 20);
    int low = job->team->size, high = low;
    int64_t unused;
    while (high < most && room_left(c, high, &unused) < 0) {
        low = high;
        high = (int)cg_min(2 * (int64_t)high, most);
    }
    const bool possible = high > job->team->size && room_left(c, high, &unused) >= 0;
    while (possible && high - low > 1)
        *(room_left(c, (low + high) / 2, &unused) >= 0 ? &high : &low) = (low + high) / 2;
    cg_text remedy = {"no number of ranks would do, so raise --memory or the job's memory"};
    if (possible)
        cg_format(remedy.text, sizeof remedy.text, "%d ranks would do, each with that much (see --memory)", high);
    cg_fail(job->error, "%s on %s needs %s of memory on each of %d rank%s, and a rank may take %s; %s", job->what,
            c->sys->description->first_guess->name, cg_bytes_text((double)needed).text, job->team->size,
            job->team->size == 1 ? "" : "s", cg_bytes_text((double)job->context->device_limit).text, remedy.text);
}

static bool plan(const claims *c) {
    cg_system *sys = c->sys;
    cg_job *job = sys->job;
    sys->domain.depth = (int)cg_combined(job->team, CG_LEAST, c->method->depth(sys));
    if (!cg_agree(job->team))
        return false;
    int64_t needed = 0, room = room_left(c, job->team->size, &needed);
    const int64_t to_fuse = needed;
    if (room < 0 && sys->domain.depth > 1) {
        sys->domain.depth = 1;
        room = room_left(c, job->team->size, &needed);
        if (room >= 0)
            cg_say(job->context, CGDIST_NOTE,
                   "memory is short, so each sweep takes a pass of its own; with %s a rank, %s would be far faster",
                   cg_bytes_text((double)to_fuse).text, job->what);
    }
    job->report->plan.limit = job->context->device_limit;
    if (room < 0) {
        refuse(c, needed);
        return false;
    }
    sys->transfer_bytes =
        cg_min(cg_min(TRANSFER_BYTES, room + LEAST_TRANSFER), 64 * cg_box_size(&sys->description->first_guess->whole));
    job->report->plan.memory = needed + (job->context->one_pool ? sys->transfer_bytes - LEAST_TRANSFER : 0);
    return true;
}

bool cg_system_allocate(cg_system *sys, const cg_method *method, void *self) {
    const claims c = {sys, method, self};
    cg_job *job = sys->job;
    if (!plan(&c) || job->options.dry_run)
        return false;
    if (job->device->backend->load_solvers)
        job->device->backend->load_solvers(job->device);
    cg_job_phase(job, CG_COMPUTE);
    cg_arena arena = {0};
    lay_out(&c, job->team->size, job->team->rank, &arena);
    arena = (cg_arena){cg_job_device(job, arena.used), .used = 0};
    lay_out(&c, job->team->size, job->team->rank, &arena);
    cg_zero(job->device, CG_MAIN, arena.memory, arena.used);
    sys->staging = cg_staging_new(job, job->context->transport, cg_system_halo_bytes(sys), false);
    cg_domain_connect(&sys->domain, &sys->staging);
    return cg_agree(job->team);
}
