/* A context: the team, this rank's device, and what was agreed about them. */
#ifndef CG_CONTEXT_H
#define CG_CONTEXT_H

#include "base/text.h"
#include "kernels/device.h"
#include "mpi/team.h"

struct cgdist_context {
    cg_error error;
    cg_team team;
    cgdist_config config;
    cg_device device;
    bool usable, gpu;
    bool direct;           /* MPI is given device addresses */
    const char *transport; /* for the report */
    /* Bytes that the poorest rank's arrays may take. With `one_pool`, the two kinds count towards the same limit. */
    int64_t device_limit, host_limit;
    bool one_pool;
    int least_threads;    /* of any rank. Plans must be the same everywhere, so they go by this and by the limits */
    char idle_cores[256]; /* a warning for the first operation */
    cgdist_rank_info *ranks;
    cgdist_report report;
};

/* Starts a collective call: forgets the last error. Gives false, keeping it, if the context was never made whole. */
bool cg_enter(cgdist_context *context);

/* Ends one: agrees on the status. */
cgdist_status cg_leave(cgdist_context *context);

/* Sends a message from rank 0. */
void cg_say(const cgdist_context *context, cgdist_level level, const char *format, ...) CG_PRINTF(3, 4);

/* Lays a caller's options over the defaults in `to`, as far as the caller's struct goes. */
bool cg_take_options(void *to, size_t size, const void *given, cg_error *error);
void cg_give_defaults(void *to, size_t size, const void *defaults, size_t own_size);

/* Sets `direct` and `transport`. `hidden` says that ranks on one node see different GPUs. */
void cg_choose_transport(cgdist_context *context, bool hidden);

#endif
