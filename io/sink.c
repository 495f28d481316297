/* There are two ways into the file. Where all ranks can write to it, each puts its tiles straight at their offsets,
 * on a thread of its own; MPI-IO is avoided because it has reported success on a full disk. Otherwise, and for
 * compressed chunks, whose offsets only HDF5 knows, the tiles go through rank 0. */
#include "io/codec.h"
#include "io/files.h"
#include "io/skeleton.h"
#include "io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/vfs.h>

struct cg_sink {
    cg_team *team;
    cg_output output;
    int threads;
    cg_temporary file;
    int64_t offset; /* of the values, when they are not compressed */
    bool direct;
    cg_scope scope; /* rank 0 keeps a compressed dataset open */
    hid_t dataset;
    char *parcel; /* a tile on its way to rank 0: plain, or as chunks that each follow their size */
    int64_t chunk_bytes, slot_bytes;
    struct {
        pthread_t thread;
        bool running;
        cg_box tile;
        const char *data;
        int problem;
    } writer;
};

static void *write_tile(void *user) {
    cg_sink *sink = user;
    const int64_t size = cg_size_of(sink->output.type);
    const cg_runs runs = cg_runs_of(&sink->writer.tile, &sink->output.whole, &sink->writer.tile);
    int64_t at[2] = {0};
    for (int64_t group = 0; group < runs.groups; group++) {
        cg_runs_group(&runs, group, at);
        for (int64_t line = 0; line < runs.lines && !sink->writer.problem; line++)
            sink->writer.problem =
                cg_write_at(sink->file.descriptor, sink->writer.data + (at[1] + line * runs.stride[1]) * size,
                            runs.length * size, sink->offset + (at[0] + line * runs.stride[0]) * size);
    }
    /* A hint that sets the disk to work now; the final fsync reports any failure. */
    if (runs.groups * runs.lines == 1 && runs.length * size >= CG_MIB)
        (void)sync_file_range(sink->file.descriptor, sink->offset + at[0] * size, runs.length * size,
                              SYNC_FILE_RANGE_WRITE);
    return NULL;
}

void cg_sink_wait(cg_sink *sink) {
    if (sink->writer.running)
        cg_temporary_wrote(&sink->file, pthread_join(sink->writer.thread, NULL), sink->team->error);
    sink->writer.running = false;
    cg_temporary_wrote(&sink->file, sink->writer.problem, sink->team->error);
}

static void write_plain(cg_sink *sink, const cg_box *tile, const void *data, bool behind) {
    sink->writer.tile = *tile;
    sink->writer.data = data;
    sink->writer.running = behind && sink->team->threads_allowed && cg_box_size(tile) >= 16 * CG_KIB &&
                           pthread_create(&sink->writer.thread, NULL, write_tile, sink) == 0;
    if (!sink->writer.running) {
        write_tile(sink);
        cg_sink_wait(sink);
    }
}

/* Compresses a tile's chunks into slots of the parcel, then closes the gaps. Gives the parcel's size. */
static int64_t compress_tile(cg_sink *sink, const cg_box *tile, const void *data) {
    const cg_output *output = &sink->output;
    const cg_tiling chunks = cg_tiling_of(tile, output->chunk);
    const int64_t size = cg_size_of(output->type), header = sizeof(int64_t);
    bool failed = false;
#pragma omp parallel num_threads((int)cg_min(sink->threads, chunks.count)) reduction(|| : failed)
    {
        char *plain = malloc(2 * (size_t)sink->chunk_bytes);
#pragma omp for schedule(dynamic)
        for (int64_t c = 0; c < chunks.count; c++) {
            cg_box part = cg_tile_at(&chunks, c), chunk = part;
            memcpy(chunk.count, output->chunk, sizeof chunk.count);
            char *slot = sink->parcel + c * sink->slot_bytes;
            int64_t bytes = -1;
            if (plain) {
                memset(plain, 0, (size_t)sink->chunk_bytes);
                cg_box_copy(&part, plain, &chunk, data, tile, size);
                cg_shuffle(plain, sink->chunk_bytes, plain + sink->chunk_bytes, size, false);
                bytes = cg_deflate(plain + sink->chunk_bytes, sink->chunk_bytes, slot + header,
                                   sink->slot_bytes - header, output->compress);
            }
            memcpy(slot, &bytes, sizeof bytes);
            failed = failed || bytes < 0;
        }
        free(plain);
    }
    int64_t used = 0;
    for (int64_t c = 0, bytes; !failed && c < chunks.count; c++, used += header + bytes) {
        memcpy(&bytes, sink->parcel + c * sink->slot_bytes, sizeof bytes);
        memmove(sink->parcel + used, sink->parcel + c * sink->slot_bytes, (size_t)(header + bytes));
    }
    if (failed)
        cg_fail(sink->team->error, "out of host memory while compressing %s", output->name.path);
    return used;
}

static bool hdf5_wrote(cg_sink *sink) {
    return !sink->scope.failed ||
           cg_fail(sink->team->error, "cannot write %s: %s", sink->output.name.path, sink->scope.why);
}

static void write_chunks(cg_sink *sink, const cg_box *tile) {
    const cg_tiling chunks = cg_tiling_of(tile, sink->output.chunk);
    const char *next = sink->parcel;
    for (int64_t c = 0, bytes; c < chunks.count && hdf5_wrote(sink); c++, next += bytes) {
        cg_box chunk = cg_tile_at(&chunks, c);
        hsize_t start[CGDIST_MAX_AXES];
        for (int a = 0; a < chunk.axes; a++)
            start[a] = (hsize_t)chunk.start[a];
        memcpy(&bytes, next, sizeof bytes);
        next += sizeof bytes;
        cg_try(&sink->scope, H5Dwrite_chunk(sink->dataset, H5P_DEFAULT, 0, start, (size_t)bytes, next));
    }
    hdf5_wrote(sink);
}

void cg_sink_put(cg_sink *sink, const cg_box *tile, const void *data) {
    cg_team *team = sink->team;
    cg_sink_wait(sink);
    struct {
        cg_box tile;
        int64_t bytes;
    } header = {*tile, cg_ok(team->error) ? cg_box_size(tile) * cg_size_of(sink->output.type) : 0};
    if (sink->direct) {
        if (header.bytes > 0)
            write_plain(sink, tile, data, true);
        return;
    }
    if (sink->output.compress && header.bytes > 0) {
        header.bytes = compress_tile(sink, tile, data);
        data = sink->parcel;
    }
    if (team->rank != 0) {
        const cg_message messages[] = {{0, 0, true, &header, sizeof header}, {0, 1, true, (void *)data, header.bytes}};
        cg_transfer(team, messages, 2);
    }
    for (int rank = 0; team->rank == 0 && rank < team->size; rank++) {
        if (rank > 0) {
            cg_transfer(team, &(cg_message){rank, 0, false, &header, sizeof header}, 1);
            cg_transfer(team, &(cg_message){rank, 1, false, sink->parcel, header.bytes}, 1);
            data = sink->parcel;
        }
        if (header.bytes > 0 && cg_ok(team->error) && sink->output.compress)
            write_chunks(sink, &header.tile);
        else if (header.bytes > 0 && cg_ok(team->error))
            write_plain(sink, &header.tile, data, false);
    }
}

/* Rank 0 makes the file and reserves its space, so that a full disk shows before the work. */
static void create_file(cg_sink *sink) {
    const cg_output *output = &sink->output;
    cg_error *error = sink->team->error;
    const int64_t bytes = output->compress ? 0 : cg_box_size(&output->whole) * cg_size_of(output->type);
    if (!cg_temporary_create(&sink->file, output->name.path, bytes + 2 * CG_KIB, error))
        return;
    sink->dataset = cg_create_skeleton(&sink->scope, sink->file.path, output);
    if (output->compress) {
        hdf5_wrote(sink);
        return;
    }
    sink->offset = cg_try(&sink->scope, (int64_t)H5Dget_offset(sink->dataset));
    cg_release(&sink->scope);
    if (hdf5_wrote(sink) && fallocate(sink->file.descriptor, 0, sink->offset, bytes) != 0 && errno != EOPNOTSUPP &&
        errno != ENOSYS && errno != EINTR)
        cg_temporary_wrote(&sink->file, errno, error);
}

/* NFS does not keep the page that two slabs share coherent between hosts. */
static bool can_write_directly(cg_sink *sink) {
    struct statfs system;
    if (sink->team->rank != 0 && !cg_temporary_join(&sink->file))
        return false;
    return !sink->output.compress && (sink->team->node == 0 || (fstatfs(sink->file.descriptor, &system) == 0 &&
                                                                system.f_type != NFS_SUPER_MAGIC));
}

cg_sink *cg_sink_open(cg_team *team, const cg_output *output, int threads) {
    cg_sink *sink = cg_calloc(team->error, 1, sizeof *sink);
    if (sink) {
        *sink = (cg_sink){.team = team, .output = *output, .threads = threads};
        if (team->rank == 0 && cg_ok(team->error))
            create_file(sink);
    }
    if (!cg_agree(team) || !sink) {
        cg_sink_close(sink);
        return NULL;
    }
    cg_broadcast(team, 0, sink->file.path, sizeof sink->file.path);
    cg_broadcast(team, 0, sink->file.target, sizeof sink->file.target);
    cg_broadcast(team, 0, &sink->offset, sizeof sink->offset);
    sink->direct = cg_combined(team, CG_LEAST, can_write_directly(sink));
    const cg_box chunk = cg_box_of(output->whole.axes, output->chunk);
    sink->chunk_bytes = cg_box_size(&chunk) * cg_size_of(output->type);
    sink->slot_bytes = (int64_t)sizeof(int64_t) + cg_deflate_bound(sink->chunk_bytes);
    if (output->compress)
        sink->parcel =
            cg_calloc(team->error, cg_ceil_div(output->tile_size, cg_box_size(&chunk)), (size_t)sink->slot_bytes);
    else if (!sink->direct && team->rank == 0)
        sink->parcel = cg_calloc(team->error, output->tile_size, (size_t)cg_size_of(output->type));
    if (cg_agree(team))
        return sink;
    cg_sink_close(sink);
    return NULL;
}

bool cg_sink_finish(cg_sink *sink, const cg_attribute *attributes, int count) {
    cg_team *team = sink->team;
    cg_sink_wait(sink);
    if (team->rank != 0)
        cg_temporary_sync(&sink->file, team->error);
    if (cg_agree(team) && team->rank == 0) {
        if (count > 0 && !sink->output.compress)
            sink->dataset = cg_reopen_skeleton(&sink->scope, sink->file.path, &sink->output);
        cg_write_attributes(&sink->scope, sink->dataset, attributes, count);
        cg_release(&sink->scope);
        hdf5_wrote(sink);
        cg_temporary_sync(&sink->file, team->error);
    }
    return cg_agree(team);
}

const char *cg_sink_path(const cg_sink *sink) {
    return sink->file.path;
}

bool cg_sink_commit(cg_sink *sink) {
    if (cg_agree(sink->team) && sink->team->rank == 0)
        cg_temporary_commit(&sink->file, sink->output.overwrite, sink->team->error);
    return cg_agree(sink->team);
}

void cg_sink_close(cg_sink *sink) {
    if (!sink)
        return;
    cg_sink_wait(sink);
    cg_release(&sink->scope);
    cg_temporary_discard(&sink->file);
    free(sink->parcel);
    free(sink);
}
