/* The ways in which arrays travel between ranks, and the choice among them. */
#ifndef CG_TRANSPORT_H
#define CG_TRANSPORT_H

#include "base/text.h"
#include "kernels/device.h"
#include "mpi/team.h"

typedef struct {
    const char *name; /* for the report; NULL where nothing was to be chosen */
    bool from_host;   /* the arrays are in host memory, and MPI is given them as they are */
    bool from_device; /* MPI is given a buffer on the device; with neither, a pinned one */
} cg_transport;

extern const cg_transport cg_host_transport, cg_staged_transport, cg_cuda_aware_transport;

typedef struct {
    cgdist_transport wanted;
    bool gpu;
    bool hidden; /* ranks on one node see different GPUs */
    bool shared; /* some ranks share a GPU */
} cg_transport_request;

/* Collective. Gives the same transport on every rank, and a line for -v that says why; or fails, and gives any. */
const cg_transport *cg_choose_transport(cg_team *team, cg_device *device, cg_transport_request request, cg_text *why);

#endif
