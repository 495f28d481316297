/* The ranks of a job, and what they do together. Every call here is collective unless noted, and goes ahead after a
 * local failure: only an agreed status may change the sequence of MPI calls. */
#ifndef CG_TEAM_H
#define CG_TEAM_H

#include "base/box.h"
#include "base/stats.h"

typedef struct {
    int rank, size, node_rank, node_size;
    int node; /* the lowest rank on this node */
    bool threads_allowed;
    cg_error *error;
    bool agreed;             /* the error is the agreed one; clear it with the error */
    double exchange_seconds; /* spent moving array data between ranks */
    struct cg_communicators *comm;
} cg_team;

/* `comm` points to an MPI_Comm, or is NULL for all ranks. Gives false if the ranks cannot talk at all. */
bool cg_team_open(cg_team *team, const void *comm, cg_error *error);
void cg_team_close(cg_team *team);

/* Makes the lowest failing rank's error everyone's, and gives whether there is none. */
bool cg_agree(cg_team *team);

/* The same, and in the same message replaces *request with the greatest one. */
bool cg_agree_on(cg_team *team, int *request);

/* The same after a step that only rank 0 takes, so that the message needs no rank. */
bool cg_agree_with_root(cg_team *team);

typedef enum { CG_SUM, CG_LEAST, CG_MOST } cg_combine;

void cg_combine_integers(cg_team *team, cg_combine how, int64_t *values, int count);
void cg_combine_reals(cg_team *team, cg_combine how, double *values, int count); /* not for sums, whose order matters */
int64_t cg_combined(cg_team *team, cg_combine how, int64_t value);
void cg_combine_stats(cg_team *team, cg_stats *stats);

void cg_broadcast(cg_team *team, int root, void *data, int64_t bytes);

/* `all` gets every rank's `bytes` in rank order. */
void cg_gather_all(cg_team *team, const void *mine, void *all, int bytes);

/* Rank r holds units starts[r] up to starts[r + 1] in their place in `all`, and gets everyone else's. */
void cg_share_parts(cg_team *team, const int64_t *starts, void *all, int64_t unit_bytes);

/* The same for the rows of a partition. */
void cg_share_rows(cg_team *team, const cg_partition *partition, void *all, int64_t row_bytes);

/* Between two ranks, of any size; not collective. */
typedef struct {
    int peer, tag;
    bool send;
    void *data;
    int64_t bytes;
} cg_message;

/* Starts all the messages and waits for them. */
void cg_transfer(cg_team *team, const cg_message *messages, int count);

/* An empty message between two ranks. The sender does not wait. */
void cg_signal(cg_team *team, int peer);
void cg_await_signal(cg_team *team, int peer);

/* Not collective: the process's own start and end, and what the library and the launcher say of themselves. */
int cg_mpi_start(void);
bool cg_mpi_running(void);
bool cg_mpi_stop(void);
bool cg_mpi_supports_cuda(void);
bool cg_launcher_matches(cg_team *team);

#endif
