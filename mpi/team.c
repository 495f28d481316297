#include "mpi/team.h"
#include "base/text.h"

#include <mpi.h>
#include <stdlib.h>

struct cg_communicators {
    MPI_Comm all;
    MPI_Request *requests;
    int capacity;
    int *counts;     /* and offsets, for each rank */
    int64_t *starts; /* for each rank, and the end */
};

/* MPI counts are ints. */
#define PIECE CG_GIB
enum { SIGNAL_TAG = 32767 }; /* the highest that every MPI has, so that no message takes it */

static bool check(cg_team *team, int code, const char *what) {
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING] = "unknown error";
    int length = 0;
    (void)MPI_Error_string(code, text, &length);
    return cg_fail(team->error, "MPI failed in %s: %s", what, text);
}

static bool find_node(cg_team *team) {
    MPI_Comm node;
    team->node = team->rank;
    return check(team, MPI_Comm_split_type(team->comm->all, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL, &node),
                 "finding the node") &&
           check(team, MPI_Comm_rank(node, &team->node_rank), "finding the node") &&
           check(team, MPI_Comm_size(node, &team->node_size), "finding the node") &&
           check(team, MPI_Bcast(&team->node, 1, MPI_INT, 0, node), "finding the node") &&
           check(team, MPI_Comm_free(&node), "finding the node");
}

bool cg_mpi_running(void) {
    int started = 0, ended = 0;
    return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&ended) == MPI_SUCCESS && started && !ended;
}

bool cg_team_open(cg_team *team, const void *comm, cg_error *error) {
    *team = (cg_team){.size = 1, .node_size = 1, .error = error};
    int level = 0;
    if (!cg_mpi_running())
        return cg_fail(error, "MPI has not been started; call MPI_Init or cgdist_start first");
    MPI_Comm given = comm ? *(const MPI_Comm *)comm : MPI_COMM_WORLD, own;
    if (given == MPI_COMM_NULL)
        return cg_fail(error, "the communicator is MPI_COMM_NULL");
    if (!check(team, MPI_Comm_dup(given, &own), "starting"))
        return false;
    team->comm = cg_calloc(error, 1, sizeof *team->comm);
    if (!team->comm)
        return false;
    team->comm->all = own;
    bool ok = check(team, MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN), "starting") &&
              check(team, MPI_Comm_rank(own, &team->rank), "starting") &&
              check(team, MPI_Comm_size(own, &team->size), "starting") &&
              check(team, MPI_Query_thread(&level), "starting") && find_node(team);
    team->threads_allowed = level >= MPI_THREAD_FUNNELED;
    /* Taken now, since a rank that could not get them later would leave its peers waiting. */
    team->comm->capacity = 6 * team->size + 1024;
    team->comm->requests = cg_calloc(error, team->comm->capacity, sizeof(MPI_Request));
    team->comm->counts = cg_calloc(error, 2 * (int64_t)team->size, sizeof(int));
    team->comm->starts = cg_calloc(error, team->size + 1, sizeof(int64_t));
    return ok && cg_agree(team);
}

void cg_team_close(cg_team *team) {
    if (!team->comm)
        return;
    if (cg_mpi_running())
        check(team, MPI_Comm_free(&team->comm->all), "closing");
    free(team->comm->requests);
    free(team->comm->counts);
    free(team->comm->starts);
    free(team->comm);
    team->comm = NULL;
}

bool cg_agree_on(cg_team *team, int *request) {
    cg_error *error = team->error;
    int64_t votes[3] = {cg_ok(error) ? 0 : team->size - team->rank, cg_ok(error), *request};
    cg_combine_integers(team, CG_MOST, votes, 3);
    *request = (int)votes[2];
    if (votes[0] == 0)
        return cg_ok(error);
    int first = team->size - (int)votes[0];
    if (team->rank == first && votes[1] && !team->agreed && error->status == CGDIST_ERROR) {
        cg_error local = *error;
        cg_format(error->text, sizeof error->text, "rank %d: %s", first, local.text);
    }
    cg_broadcast(team, first, error, sizeof *error);
    team->agreed = true;
    return false;
}

bool cg_agree(cg_team *team) {
    int request = 0;
    return cg_agree_on(team, &request);
}

bool cg_agree_with_root(cg_team *team) {
    team->agreed |= team->rank == 0 && !cg_ok(team->error);
    return cg_agree(team);
}

static void combine(cg_team *team, cg_combine how, void *values, int count, MPI_Datatype type) {
    MPI_Op op = how == CG_SUM ? MPI_SUM : how == CG_LEAST ? MPI_MIN : MPI_MAX;
    if (team->size > 1)
        check(team, MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, team->comm->all), "a reduction");
}

void cg_combine_integers(cg_team *team, cg_combine how, int64_t *values, int count) {
    combine(team, how, values, count, MPI_INT64_T);
}

void cg_combine_reals(cg_team *team, cg_combine how, double *values, int count) {
    combine(team, how, values, count, MPI_DOUBLE);
}

int64_t cg_combined(cg_team *team, cg_combine how, int64_t value) {
    cg_combine_integers(team, how, &value, 1);
    return value;
}

void cg_combine_stats(cg_team *team, cg_stats *stats) {
    cg_exact_carry(&stats->sum);
    cg_exact_carry(&stats->squares);
    combine(team, CG_SUM, stats, CG_STATS_SUMS, MPI_INT64_T);
    /* As signed values: some MPI releases compare unsigned ones wrongly. */
    for (int i = 0; i < 2; i++)
        stats->extreme[i] = cg_key_of_integer(cg_combined(team, CG_MOST, cg_integer_of_key(stats->extreme[i])));
}

void cg_broadcast(cg_team *team, int root, void *data, int64_t bytes) {
    for (int64_t at = 0; team->size > 1 && at < bytes; at += PIECE)
        check(team, MPI_Bcast((char *)data + at, (int)cg_min(PIECE, bytes - at), MPI_BYTE, root, team->comm->all),
              "a broadcast");
}

void cg_gather_all(cg_team *team, const void *mine, void *all, int bytes) {
    check(team, MPI_Allgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, team->comm->all), "a gather");
}

void cg_share_parts(cg_team *team, const int64_t *starts, void *all, int64_t unit_bytes) {
    int *counts = team->comm->counts, *offsets = counts + team->size;
    for (int64_t at = 0; team->size > 1 && at < starts[team->size] * unit_bytes; at += PIECE) {
        for (int rank = 0; rank < team->size; rank++) {
            offsets[rank] = (int)cg_clamp(starts[rank] * unit_bytes - at, 0, PIECE);
            counts[rank] = (int)cg_clamp(starts[rank + 1] * unit_bytes - at, 0, PIECE) - offsets[rank];
        }
        check(team,
              MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, (char *)all + at, counts, offsets, MPI_BYTE, team->comm->all),
              "a gather");
    }
}

void cg_share_rows(cg_team *team, const cg_partition *partition, void *all, int64_t row_bytes) {
    for (int rank = 0; rank <= team->size; rank++)
        team->comm->starts[rank] = cg_first_row(partition, rank);
    cg_share_parts(team, team->comm->starts, all, row_bytes);
}

void cg_transfer(cg_team *team, const cg_message *messages, int count) {
    MPI_Request *requests = team->comm->requests;
    int started = 0;
    for (const cg_message *m = messages; m < messages + count; m++)
        for (int64_t at = 0; at < m->bytes; at += PIECE) {
            if (started == team->comm->capacity) {
                cg_fail(team->error, "too many messages in one exchange; use more ranks");
                break;
            }
            char *data = (char *)m->data + at;
            int bytes = (int)cg_min(PIECE, m->bytes - at);
            started +=
                check(team,
                      m->send ? MPI_Isend(data, bytes, MPI_BYTE, m->peer, m->tag, team->comm->all, &requests[started])
                              : MPI_Irecv(data, bytes, MPI_BYTE, m->peer, m->tag, team->comm->all, &requests[started]),
                      "starting a message");
        }
    for (int i = 0; i < started; i++)
        check(team, MPI_Wait(&requests[i], MPI_STATUS_IGNORE), "a message");
}

void cg_signal(cg_team *team, int peer) {
    MPI_Request *request = team->comm->requests;
    if (check(team, MPI_Isend(NULL, 0, MPI_BYTE, peer, SIGNAL_TAG, team->comm->all, request), "starting a signal"))
        check(team, MPI_Request_free(request), "a signal");
}

void cg_await_signal(cg_team *team, int peer) {
    check(team, MPI_Recv(NULL, 0, MPI_BYTE, peer, SIGNAL_TAG, team->comm->all, MPI_STATUS_IGNORE), "a signal");
}
