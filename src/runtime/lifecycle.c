/* Starting and stopping the library, and making and destroying contexts. */
#include <mpi.h> /* for the communicator's type alone, and before the header that would leave it out */

#include "cgdist.h"

#include "io/hdf/library.h"
#include "runtime/options.h"
#include "runtime/placement.h"

#include <stdlib.h>

static cgdist_status create(const void *comm, const cgdist_config *config, cgdist_context **context) {
    cgdist_context *c = *context = calloc(1, sizeof *c);
    if (!c)
        return CGDIST_ERROR;
    CGDIST_INIT(cgdist_config, &c->config);
    if (!cg_team_open(&c->team, comm, &c->error))
        return c->error.status;
    if (cg_take_options(&c->config, sizeof c->config, config, &c->error) &&
        ((unsigned)c->config.device > CGDIST_DEVICE_CPU || (unsigned)c->config.transport > CGDIST_TRANSPORT_STAGED ||
         c->config.memory < 0))
        cg_fail(&c->error, "the configuration has an unknown device or transport, or negative memory");
    if (!comm)
        cg_launcher_matches(&c->team);
    c->pool = cg_pool_open(&c->device, &c->error);
    c->usable = cg_place_ranks(c);
    if (c->usable && c->config.keep_memory)
        cg_pool_keep(c->pool, c->device_limit, c->host_limit);
    cg_unbind(&c->device);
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

int cgdist_start_as_guest(void) {
    return cg_mpi_start();
}

cgdist_status cgdist_stop(void) {
    return cg_mpi_stop() ? CGDIST_OK : CGDIST_ERROR;
}

void cgdist_destroy(cgdist_context *context) {
    if (!context)
        return;
    context->device.bound = false;
    cg_pool_close(context->pool);
    if (context->device.backend)
        context->device.backend->close(&context->device);
    cg_unbind(&context->device);
    cg_team_close(&context->team);
    free(context->ranks);
    free(context);
}
