/* An exchange fills the boxes that a rank wants of an array from the ranks that hold them. It is planned once, and run
 * on any buffer with the plan's layout and any size of element. The job owns all the memory here.
 *
 * Running is collective, and goes ahead after a local failure so that no peer waits. On a rank with no routes it does
 * nothing at all; a zeroed cg_exchange is such a one. */
#ifndef CG_EXCHANGE_H
#define CG_EXCHANGE_H

#include "mpi/routes.h"
#include "runtime/job.h"

/* The buffer that messages pass through. Many exchanges may share one, but one at a time: each must have ended, and its
 * stream be the next one's or have been waited for by that. */
typedef struct {
    cg_job *job;
    const cg_transport *transport;
    cg_mirror buffer;
    int64_t bytes;
} cg_staging;

/* What staging for messages of `bytes` in all takes on the device, or in host memory. */
int64_t cg_staging_cost(const cg_transport *transport, cg_space space, int64_t bytes);

/* Not collective; agree before it is used. With cg_host_transport it takes nothing, unless `packs` says that some
 * message is not consecutive in its buffer, which cannot be so with one axis. */
cg_staging cg_staging_new(cg_job *job, const cg_transport *transport, int64_t bytes, bool packs);

typedef struct {
    cg_box frame;
    cg_route *routes;
    cg_message *messages;
    int count;
    int64_t *starts; /* where every rank wants all: each one's first element, and the end */
    int64_t staged;  /* elements that pass through the staging buffer */
    bool packs;      /* for cg_staging_new */
} cg_exchange;

/* Not collective; agree before it is run. It keeps nothing of `distribution`. */
cg_exchange cg_exchange_new(cg_job *job, const cg_distribution *distribution);

/* One run of an exchange, between its begin and its end. */
typedef struct {
    const cg_exchange *exchange;
    const cg_staging *staging;
    cg_stream stream;
    char *buffer;
    int64_t element_size;
} cg_transit;

/* Queues the copies of what this rank gives, behind the work on `stream` that makes it, and does not wait. */
cg_transit cg_exchange_begin(const cg_exchange *exchange, const cg_staging *staging, cg_stream stream, void *buffer,
                             int64_t element_size);

/* Waits for those and for the peers, while the other stream goes on. What is queued on the transit's stream afterwards
 * sees the wanted boxes filled. */
void cg_exchange_end(const cg_transit *transit);

/* Both, on the main stream. */
void cg_exchange_run(const cg_exchange *exchange, const cg_staging *staging, void *buffer, int64_t element_size);

/* Collective. Leaves the bytes that `root` has in mirror.host on the device of each rank that wants them, behind what
 * `stream` has queued. The mirror is its own staging. */
void cg_broadcast_to_devices(cg_job *job, cg_stream stream, cg_mirror mirror, int root, int64_t bytes, bool wanted);

#endif
