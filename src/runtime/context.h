/* A context: the team, this rank's device and memory, and what was agreed about them. It owns them all; jobs and
 * arrays borrow them. */
#ifndef CG_CONTEXT_H
#define CG_CONTEXT_H

#include "base/text.h"
#include "mpi/team.h"
#include "runtime/pool.h"
#include "runtime/transport.h"

struct cgdist_context {
    cg_error error;
    char error_without_flags[CG_ERROR_TEXT];
    cg_team team;
    cgdist_config config;
    cg_device device;
    cg_pool *pool;
    bool usable, gpu;
    const cg_transport *transport;
    bool turns;                  /* some ranks take turns on a GPU */
    int turn_before, turn_after; /* the ranks with the turns beside this one's; its own where it takes none */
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

/* Collective. Ends one: agrees on the status. */
cgdist_status cg_leave(cgdist_context *context);

#endif
