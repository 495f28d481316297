/* The way of one dataset's values into the file of an output, which owns the sink.
 *
 * Where all ranks can write to the file, each puts its tiles straight at their offsets, on a thread of its own; MPI-IO
 * is avoided because it has reported success on a full disk. Otherwise, and for compressed chunks, whose offsets only
 * HDF5 knows, the tiles go through rank 0. */
#ifndef CG_SINK_H
#define CG_SINK_H

#include "io/write/skeleton.h"
#include "mpi/team.h"

#include <pthread.h>

typedef struct {
    /* Set by the output. */
    cg_team *team;
    const cg_output_dataset *layout;
    const char *path; /* for messages */
    const cg_temporary *file;
    int threads;
    cg_places places;   /* of the values, when they are not compressed; the sink frees the offsets */
    bool direct;        /* each rank writes for itself */
    cg_hdf_scope scope; /* on rank 0, holds `dataset` while that is open, as a compressed one stays */
    hid_t dataset;
    /* The sink's own. */
    char *parcel; /* a tile on its way to rank 0: plain, or as chunks that each follow their size */
    int64_t chunk_bytes, slot_bytes;
    struct {
        pthread_t thread;
        bool running;
        cg_box tile;
        const char *data;
        int problem;
    } writer;
} cg_sink;

/* Not collective: takes the buffers, and frees them and the dataset. */
void cg_sink_open(cg_sink *sink);
void cg_sink_close(cg_sink *sink);

/* Collective. The write may go on until cg_sink_wait, which is not, and which must come before the next put. */
void cg_sink_put(cg_sink *sink, const cg_box *tile, const void *data);
void cg_sink_wait(cg_sink *sink);

#endif
