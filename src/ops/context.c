#include <mpi.h> /* for the communicator's type alone, and before the header that would leave it out */

#include "cgdist.h"

#include "base/machine.h"
#include "io/dataset.h"
#include "mpi/binding.h"
#include "ops/context.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

void cg_give_defaults(void *to, size_t size, const void *defaults, size_t own_size) {
    memset(to, 0, size);
    memcpy(to, defaults, size < own_size ? size : own_size);
    memcpy(to, &size, sizeof size);
}

bool cg_take_options(void *to, size_t size, const void *given, cg_error *error) {
    size_t given_size = 0;
    if (!given)
        return true;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size <= sizeof given_size || given_size > 4096)
        return cg_fail(error, "an options struct was not filled with CGDIST_INIT");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return cg_fail(error, "an option is set that cgdist %s does not know; link a newer library",
                           CGDIST_VERSION);
    memcpy(to, given, given_size < size ? given_size : size);
    return true;
}

void cgdist_config_init(cgdist_config *config, size_t size) {
    cg_give_defaults(config, size, &(cgdist_config){0}, sizeof *config);
}

void cg_say(const cgdist_context *context, cgdist_level level, const char *format, ...) {
    const cgdist_config *config = &context->config;
    if (context->team.rank != 0 || !config->message || (level == CGDIST_DETAIL && !config->verbose))
        return;
    char text[CG_ERROR_TEXT];
    va_list args;
    va_start(args, format);
    cg_vformat(text, sizeof text, format, args);
    va_end(args);
    config->message(config->user, level, text);
}

bool cg_enter(cgdist_context *context) {
    if (context->usable) {
        context->error = (cg_error){0};
        context->team.agreed = false;
    }
    return context->usable;
}

cgdist_status cg_leave(cgdist_context *context) {
    if (context->usable)
        cg_agree(&context->team);
    return context->error.status;
}

/* The job uses GPUs only if every rank has one. */
static void choose_device(cgdist_context *c, cg_seat *seats, char *why, size_t size) {
    int without = 0, first = 0;
    for (int rank = c->team.size - 1; rank >= 0; rank--)
        if (seats[rank].gpus == 0) {
            without++;
            first = rank;
        }
    cg_broadcast(&c->team, first, why, (int64_t)size);
    cg_assign_gpus(seats, c->team.size);
    c->gpu = without == 0;
    if (c->config.device == CGDIST_DEVICE_GPU && without)
        cg_fail(&c->error, "--device gpu, but rank %d has no GPU: %s; use --device cpu or auto", first, why);
    else if (c->config.device == CGDIST_DEVICE_AUTO && without == c->team.size)
        cg_say(c, CGDIST_NOTE, "no GPU (%s), so this runs on the CPU", why);
    else if (c->config.device == CGDIST_DEVICE_AUTO && without)
        cg_say(c, CGDIST_WARNING,
               "%d of %d ranks have no GPU (rank %d: %s), so all run on the CPU; ask for GPUs on every node", without,
               c->team.size, first, why);
    int sharer = c->gpu ? cg_needless_sharer(seats, c->team.size) : -1;
    if (sharer >= 0)
        cg_say(c, CGDIST_WARNING,
               "rank %d shares its GPU while another on its node is idle; check CUDA_VISIBLE_DEVICES "
               "and the job's GPU binding",
               sharer);
}

static int count_threads(const cgdist_context *c, const cg_seat *seats) {
    int64_t threads = cg_min(cg_core_share(seats, c->team.size, c->team.rank), cg_cpu_quota() / c->team.node_size);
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

static void set_limits(cgdist_context *c, const cg_seat *seat) {
    /* The rest is for libraries, and for the few megabytes that are not arrays. */
    int64_t host = cg_host_memory_share(c->team.node_size) / 5 * 4;
    int64_t device = c->gpu ? (c->device.free_memory / seat->sharing - 256 * CG_MIB) / 20 * 19 : host;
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

static void share_bindings(cgdist_context *c, const cg_seat *seats) {
    const cg_seat *seat = &seats[c->team.rank];
    const cg_device *device = &c->device;
    cgdist_rank_info mine = {.node_rank = c->team.node_rank,
                             .gpu = c->gpu ? seat->gpu : -1,
                             .visible_gpus = seat->gpus,
                             .sharing = c->gpu ? seat->sharing : 0,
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
    cg_format(mine.transport, sizeof mine.transport, "%s", c->transport ? c->transport : "");
    cg_gather_all(&c->team, &mine, c->ranks, sizeof mine);
    int used = 0, cores = cg_job_cores();
    for (int rank = 0; rank < c->team.size; rank++)
        used += seats[rank].node == seat->node ? c->ranks[rank].threads : 0;
    if (!c->gpu && used < cores && !getenv("OMP_NUM_THREADS"))
        cg_format(c->idle_cores, sizeof c->idle_cores,
                  "the ranks use %d of this node's %d cores and leave the rest idle; start a rank for each core, or "
                  "loosen the binding (mpirun --bind-to none, srun --cpus-per-task)",
                  used, cores);
}

static void bind(cgdist_context *c, cg_seat *seats) {
    cg_seat seat = {.node = c->team.node};
    char why[256] = "";
    find_cores(&seat.cores);
    if (c->config.device != CGDIST_DEVICE_CPU)
        seat.gpus = cg_gpu_backend()->list(seat.gpu_id, why, sizeof why);
    cg_gather_all(&c->team, &seat, seats, sizeof seat);
    if (!cg_agree(&c->team))
        return;
    choose_device(c, seats, why, sizeof why);
    c->device = (cg_device){.backend = c->gpu ? cg_gpu_backend() : cg_cpu_backend(),
                            .error = &c->error,
                            .index = seats[c->team.rank].gpu,
                            .threads = count_threads(c, seats),
                            .verbose = c->config.verbose};
    if (cg_ok(&c->error))
        c->device.backend->open(&c->device);
    if (!cg_agree(&c->team))
        return;
    cg_choose_transport(c, cg_gpus_hidden(seats, c->team.size));
    set_limits(c, &seats[c->team.rank]);
    share_bindings(c, seats);
    c->usable = cg_agree(&c->team);
}

static cgdist_status create(const void *comm, const cgdist_config *config, cgdist_context **context) {
    cgdist_context *c = *context = calloc(1, sizeof *c);
    if (!c)
        return CGDIST_ERROR;
    if (!cg_team_open(&c->team, comm, &c->error))
        return c->error.status;
    if (cg_take_options(&c->config, sizeof c->config, config, &c->error) &&
        ((unsigned)c->config.device > CGDIST_DEVICE_CPU || (unsigned)c->config.transport > CGDIST_TRANSPORT_STAGED ||
         c->config.memory < 0))
        cg_fail(&c->error, "the configuration has an unknown device or transport, or negative memory");
    if (!comm)
        cg_launcher_matches(&c->team);
    cg_seat *seats = cg_calloc(&c->error, c->team.size, sizeof *seats);
    c->ranks = cg_calloc(&c->error, c->team.size, sizeof *c->ranks);
    if (cg_agree(&c->team) && seats)
        bind(c, seats);
    free(seats);
    return c->error.status;
}

cgdist_status cgdist_create(MPI_Comm comm, const cgdist_config *config, cgdist_context **context) {
    return create(&comm, config, context);
}

cgdist_status cgdist_create_world(const cgdist_config *config, cgdist_context **context) {
    return create(NULL, config, context);
}

int cgdist_start(void) {
    cg_io_start();
    return cg_mpi_start();
}

cgdist_status cgdist_stop(void) {
    return cg_mpi_stop() ? CGDIST_OK : CGDIST_ERROR;
}

void cgdist_destroy(cgdist_context *context) {
    if (!context)
        return;
    if (context->device.backend)
        context->device.backend->close(&context->device);
    cg_team_close(&context->team);
    free(context->ranks);
    free(context);
}

int cgdist_rank(const cgdist_context *context) {
    return context->team.rank;
}
int cgdist_ranks(const cgdist_context *context) {
    return context->team.size;
}
const char *cgdist_error(const cgdist_context *context) {
    return context ? context->error.text : "out of host memory";
}
const cgdist_report *cgdist_last_report(const cgdist_context *context) {
    return &context->report;
}

const cgdist_rank_info *cgdist_rank_binding(const cgdist_context *context, int rank) {
    return context->usable && rank >= 0 && rank < context->team.size ? &context->ranks[rank] : NULL;
}
