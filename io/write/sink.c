#include "io/write/sink.h"
#include "io/codec.h"
#include "io/files.h"

#include <fcntl.h>
#include <stdlib.h>

static void write_in_block(cg_sink *sink, const cg_box *part) {
    const int64_t size = cg_size_of(sink->layout->type), *lengths = sink->places.blocks.tile;
    cg_box block = cg_box_of(part->axes, lengths);
    int64_t index = 0;
    for (int a = 0; a < part->axes; a++) {
        block.start[a] = part->start[a] / lengths[a] * lengths[a];
        index = index * cg_ceil_div(sink->layout->whole.count[a], lengths[a]) + part->start[a] / lengths[a];
    }
    const cg_runs runs = cg_runs_of(part, &block, &sink->writer.tile);
    int64_t at[2] = {0}, offset = sink->places.offsets[index];
    for (int64_t group = 0; group < runs.groups; group++) {
        cg_runs_group(&runs, group, at);
        for (int64_t line = 0; line < runs.lines && !sink->writer.problem; line++)
            sink->writer.problem =
                cg_write_at(sink->file->descriptor, sink->writer.data + (at[1] + line * runs.stride[1]) * size,
                            runs.length * size, offset + (at[0] + line * runs.stride[0]) * size);
    }
    /* A hint that sets the disk to work now; the final fsync reports any failure. */
    if (runs.groups * runs.lines == 1 && runs.length * size >= CG_MIB / 2)
        (void)sync_file_range(sink->file->descriptor, offset + at[0] * size, runs.length * size, SYNC_FILE_RANGE_WRITE);
}

static void *write_tile(void *user) {
    cg_sink *sink = user;
    const cg_tiling parts = cg_tiling_of(&sink->writer.tile, sink->places.blocks.tile);
    for (int64_t i = 0; i < parts.count; i++) {
        const cg_box part = cg_tile_at(&parts, i);
        write_in_block(sink, &part);
    }
    return NULL;
}

void cg_sink_wait(cg_sink *sink) {
    if (sink->writer.running)
        cg_temporary_wrote(sink->file, pthread_join(sink->writer.thread, NULL), sink->team->error);
    sink->writer.running = false;
    cg_temporary_wrote(sink->file, sink->writer.problem, sink->team->error);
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
    const cg_output_dataset *layout = sink->layout;
    const cg_tiling chunks = cg_tiling_of(tile, layout->chunk);
    const int64_t size = cg_size_of(layout->type), header = sizeof(int64_t);
    bool failed = false;
#pragma omp parallel num_threads((int)cg_min(sink->threads, chunks.count)) reduction(|| : failed)
    {
        char *plain = malloc(2 * (size_t)sink->chunk_bytes);
#pragma omp for schedule(dynamic)
        for (int64_t c = 0; c < chunks.count; c++) {
            cg_box part = cg_tile_at(&chunks, c), chunk = part;
            memcpy(chunk.count, layout->chunk, sizeof chunk.count);
            char *slot = sink->parcel + c * sink->slot_bytes;
            int64_t bytes = -1;
            if (plain) {
                memset(plain, 0, (size_t)sink->chunk_bytes);
                cg_box_copy(&part, plain, &chunk, data, tile, size);
                cg_shuffle(plain, sink->chunk_bytes, plain + sink->chunk_bytes, size, false);
                bytes = cg_deflate(plain + sink->chunk_bytes, sink->chunk_bytes, slot + header,
                                   sink->slot_bytes - header, layout->compress);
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
        cg_fail(sink->team->error, "out of host memory while compressing %s", sink->path);
    return used;
}

static bool hdf5_wrote(cg_sink *sink) {
    return !sink->scope.failed || cg_fail(sink->team->error, "cannot write %s: %s", sink->path, sink->scope.why);
}

static void write_chunks(cg_sink *sink, const cg_box *tile) {
    const cg_tiling chunks = cg_tiling_of(tile, sink->layout->chunk);
    const char *next = sink->parcel;
    for (int64_t c = 0, bytes; c < chunks.count && hdf5_wrote(sink); c++, next += bytes) {
        cg_box chunk = cg_tile_at(&chunks, c);
        hsize_t start[CGDIST_MAX_AXES];
        for (int a = 0; a < chunk.axes; a++)
            start[a] = (hsize_t)chunk.start[a];
        memcpy(&bytes, next, sizeof bytes);
        next += sizeof bytes;
        cg_hdf_check(&sink->scope, H5Dwrite_chunk(sink->dataset, H5P_DEFAULT, 0, start, (size_t)bytes, next));
    }
    hdf5_wrote(sink);
}

void cg_sink_put(cg_sink *sink, const cg_box *tile, const void *data) {
    cg_team *team = sink->team;
    assert(!sink->writer.running && cg_box_size(tile) <= sink->layout->tile_size);
    struct {
        cg_box tile;
        int64_t bytes;
    } header = {*tile, cg_ok(team->error) ? cg_box_size(tile) * cg_size_of(sink->layout->type) : 0};
    if (sink->direct) {
        if (header.bytes > 0)
            write_plain(sink, tile, data, true);
        return;
    }
    if (sink->layout->compress && header.bytes > 0) {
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
        if (header.bytes > 0 && cg_ok(team->error) && sink->layout->compress)
            write_chunks(sink, &header.tile);
        else if (header.bytes > 0 && cg_ok(team->error))
            write_plain(sink, &header.tile, data, false);
    }
}

void cg_sink_open(cg_sink *sink) {
    const cg_output_dataset *layout = sink->layout;
    cg_team *team = sink->team;
    const cg_box chunk = cg_box_of(layout->whole.axes, layout->chunk);
    sink->chunk_bytes = cg_box_size(&chunk) * cg_size_of(layout->type);
    sink->slot_bytes = (int64_t)sizeof(int64_t) + cg_deflate_bound(sink->chunk_bytes);
    if (layout->compress)
        sink->parcel =
            cg_calloc(team->error, cg_ceil_div(layout->tile_size, cg_box_size(&chunk)), (size_t)sink->slot_bytes);
    else if (!sink->direct && team->rank == 0)
        sink->parcel = cg_calloc(team->error, layout->tile_size, (size_t)cg_size_of(layout->type));
}

void cg_sink_close(cg_sink *sink) {
    assert(!sink->writer.running);
    cg_hdf_release(&sink->scope);
    free(sink->parcel);
    free(sink->places.offsets);
}
