#include "runtime/placement.h"
#include "base/machine.h"
#include "mpi/binding.h"
#include "runtime/log.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

/* The job uses GPUs only if every rank has one. */
static void choose_device(cgdist_context *c, cg_binding *bindings, char *why, size_t size) {
    int without = 0, first = 0;
    for (int rank = c->team.size - 1; rank >= 0; rank--)
        if (bindings[rank].gpus == 0) {
            without++;
            first = rank;
        }
    cg_broadcast(&c->team, first, why, (int64_t)size);
    cg_assign_gpus(bindings, c->team.size);
    c->gpu = without == 0;
    if (c->config.device == CGDIST_DEVICE_GPU && without)
        cg_fail(&c->error, "--device gpu, but rank %d has no GPU: %s; use --device cpu or auto", first, why);
    else if (c->config.device == CGDIST_DEVICE_AUTO && without == c->team.size)
        cg_say(c, CGDIST_NOTE, "no GPU (%s), so this runs on the CPU", why);
    else if (c->config.device == CGDIST_DEVICE_AUTO && without)
        cg_say(c, CGDIST_WARNING,
               "%d of %d ranks have no GPU (rank %d: %s), so all run on the CPU; ask for GPUs on every node", without,
               c->team.size, first, why);
    int sharer = c->gpu ? cg_needless_sharer(bindings, c->team.size) : -1;
    if (sharer >= 0)
        cg_say(c, CGDIST_WARNING,
               "rank %d shares its GPU while another on its node is idle; check CUDA_VISIBLE_DEVICES "
               "and the job's GPU binding",
               sharer);
}

static int count_threads(const cgdist_context *c, const cg_binding *bindings) {
    int64_t threads = cg_min(cg_core_share(bindings, c->team.size, c->team.rank), cg_cpu_quota() / c->team.node_size);
    return c->team.threads_allowed ? (int)cg_clamp(cg_env_integer("OMP_NUM_THREADS", threads), 1, cg_max(threads, 1))
                                   : 1;
}

/* OpenMP may already have tied this thread to one of its places; the rank has them all. */
static void find_cores(cpu_set_t *cores) {
    if (sched_getaffinity(0, sizeof *cores, cores) != 0)
        CPU_ZERO(cores); /* more processors than the set holds: one thread */
    int ids[CPU_SETSIZE];
    for (int place = 0; place < omp_get_num_places() && omp_get_place_num_procs(place) <= CPU_SETSIZE; place++) {
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET((size_t)ids[i], cores);
    }
}

static void set_limits(cgdist_context *c, const cg_binding *binding) {
    /* The rest is for libraries, and for the few megabytes that are not arrays. */
    int64_t host = cg_host_memory_share(c->team.node_size) / 5 * 4;
    int64_t device = c->gpu ? (c->device.free_memory / binding->sharing - 256 * CG_MIB) / 20 * 19 : host;
    if (c->config.memory) {
        host = c->config.memory;
        device = c->gpu ? cg_min(host, device) : host;
    }
    int64_t limits[2] = {host, device};
    cg_combine_integers(&c->team, CG_LEAST, limits, 2);
    c->host_limit = cg_max(limits[0], 0);
    c->device_limit = cg_max(limits[1], 0);
    c->one_pool = !c->gpu;
    c->least_threads = (int)cg_combined(&c->team, CG_LEAST, c->device.threads);
}

static void share_bindings(cgdist_context *c, const cg_binding *bindings) {
    const cg_binding *binding = &bindings[c->team.rank];
    const cg_device *device = &c->device;
    cgdist_rank_info mine = {.node_rank = c->team.node_rank,
                             .gpu = c->gpu ? binding->gpu : -1,
                             .visible_gpus = binding->gpus,
                             .sharing = c->gpu ? binding->sharing : 0,
                             .threads = device->threads,
                             .total_memory = c->gpu ? device->total_memory : cg_total_host_memory(),
                             .memory_limit = c->device_limit,
                             .multiprocessors = device->multiprocessors,
                             .max_block_threads = device->max_block_threads,
                             .max_shared_memory = device->max_shared_memory};
    if (gethostname(mine.host, sizeof mine.host - 1) != 0)
        cg_fail(&c->error, "cannot read the host name: %s", strerror(errno));
    memcpy(mine.name, device->name, sizeof mine.name);
    memcpy(mine.bus_id, device->bus_id, sizeof mine.bus_id);
    cg_format(mine.transport, sizeof mine.transport, "%s", c->transport->name ? c->transport->name : "");
    cg_gather_all(&c->team, &mine, c->ranks, sizeof mine);
    int used = 0, cores = cg_job_cores();
    for (int rank = 0; rank < c->team.size; rank++)
        used += bindings[rank].node == binding->node ? c->ranks[rank].threads : 0;
    if (!c->gpu && used < cores && !getenv("OMP_NUM_THREADS"))
        cg_format(c->idle_cores, sizeof c->idle_cores,
                  "the ranks use %d of this node's %d cores and leave the rest idle; start a rank for each core, or "
                  "loosen the binding (mpirun --bind-to none, srun --cpus-per-task)",
                  used, cores);
}

static void insist_on_gpu(cgdist_context *c, cg_binding *binding) {
    const int wanted = c->config.gpu;
    if (wanted >= binding->gpus || binding->gpu_id[wanted] == CG_UNFIT_GPU)
        cg_fail(&c->error, "GPU %d was asked for, but is not among those that can be used; %d are visible", wanted,
                binding->gpus);
    for (int gpu = 0; gpu < binding->gpus; gpu++)
        binding->gpu_id[gpu] = gpu == wanted ? binding->gpu_id[gpu] : CG_UNFIT_GPU;
}

static bool bind(cgdist_context *c, cg_binding *bindings) {
    cg_binding binding = {.node = c->team.node};
    char why[256] = "";
    find_cores(&binding.cores);
    if (c->config.device != CGDIST_DEVICE_CPU)
        binding.gpus = cg_gpu_backend()->list(binding.gpu_id, why, sizeof why);
    if (c->config.gpu >= 0)
        insist_on_gpu(c, &binding);
    cg_gather_all(&c->team, &binding, bindings, sizeof binding);
    if (!cg_agree(&c->team))
        return false;
    choose_device(c, bindings, why, sizeof why);
    c->device = (cg_device){.backend = c->gpu ? cg_gpu_backend() : cg_cpu_backend(),
                            .error = &c->error,
                            .index = bindings[c->team.rank].gpu,
                            .threads = count_threads(c, bindings),
                            .verbose = c->config.verbose};
    if (cg_ok(&c->error))
        c->device.backend->open(&c->device);
    if (!cg_agree(&c->team))
        return false;
    const cg_transport_request request = {c->config.transport, c->gpu, cg_gpus_hidden(bindings, c->team.size),
                                          cg_combined(&c->team, CG_MOST, bindings[c->team.rank].sharing) > 1};
    cg_text choice;
    c->transport = cg_choose_transport(&c->team, &c->device, request, &choice);
    if (cg_ok(&c->error))
        cg_say(c, CGDIST_DETAIL, "transport: %s", choice.text);
    /* A copy within a GPU would have to wait for a turn of its own, but those to and from the host do not. */
    c->turns = c->gpu && request.shared && !c->transport->from_device;
    c->turn_before = cg_next_sharer(bindings, c->team.size, c->team.rank, c->turns ? -1 : 0);
    c->turn_after = cg_next_sharer(bindings, c->team.size, c->team.rank, c->turns ? 1 : 0);
    set_limits(c, &bindings[c->team.rank]);
    share_bindings(c, bindings);
    return cg_agree(&c->team);
}

bool cg_place_ranks(cgdist_context *c) {
    cg_binding *bindings = cg_calloc(&c->error, c->team.size, sizeof *bindings);
    c->ranks = cg_calloc(&c->error, c->team.size, sizeof *c->ranks);
    const bool placed = cg_agree(&c->team) && bindings && bind(c, bindings);
    free(bindings);
    return placed;
}
