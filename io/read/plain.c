#include "io/read/plain.h"
#include "io/files.h"

#include <errno.h>

#define SIEVE_BYTES (4 * CG_KIB) /* lines that are closer than this are read with the gaps between them */

static int read_records(const cg_plain_values *v, char *data, int64_t bytes, int64_t place) {
    char sieve[16 * SIEVE_BYTES];
    const int64_t length = v->record_bytes, stride = v->record_stride;
    const int64_t most = stride - length < SIEVE_BYTES ? (int64_t)sizeof sieve / stride : 0;
    int problem = 0;
    for (int64_t done = 0, taken; done < bytes && !problem; done += taken) {
        const int64_t within = (place + done) % length, at = v->offset + (place + done) / length * stride + within;
        const int64_t together = within ? 0 : cg_min(most, (bytes - done) / length);
        taken = together ? together * length : cg_min(length - within, bytes - done);
        if (!together)
            problem = cg_read_at(v->descriptor, data + done, taken, at);
        else if (!(problem = cg_read_at(v->descriptor, sieve, (together - 1) * stride + length, at)))
            cg_copy_lines(data + done, length, sieve, stride, length, together);
    }
    return problem;
}

int cg_read_plain_bytes(const cg_plain_values *v, char *data, int64_t bytes, int64_t place) {
    if (v->record_bytes)
        return read_records(v, data, bytes, place);
    if (v->extent_count == 0)
        return cg_read_at(v->descriptor, data, bytes, v->offset + place);
    int problem = 0;
    for (const cg_extent *e = v->extents; e < v->extents + v->extent_count && !problem; place -= e++->bytes) {
        const int64_t begin = cg_max(place, 0), end = cg_min(place + bytes, e->bytes);
        if (begin < end)
            problem = cg_read_file_at(e->path, data + (begin - place), end - begin, e->offset + begin);
    }
    return problem;
}

void cg_read_plain(cg_reading *r, const cg_plain_values *values, const cg_box *piece) {
    cg_decoding decoding = r->dataset->decoding;
    decoding.swap = values->swapped;
    const int64_t size = cg_kind_size(decoding.kind);
    const cg_runs runs = cg_runs_of(piece, values->frame, r->box);
    const int64_t stride = runs.stride[0] * size, length = runs.length * size;
    const int64_t together = runs.lines > 1 && stride - length < SIEVE_BYTES ? cg_max(1, CG_PIECE_BYTES / stride) : 1;
    const bool in_place = together == 1 && cg_decoding_is_copy(&decoding, r->type);
    char *buffer = in_place ? NULL : cg_room(r, 0, (together - 1) * stride + length);
    for (int64_t group = 0; group < runs.groups; group++) {
        int64_t at[2];
        cg_runs_group(&runs, group, at);
        for (int64_t line = 0; line < runs.lines && cg_ok(&r->error); line += together) {
            const int64_t lines = cg_min(together, runs.lines - line), to = at[1] + line * runs.stride[1];
            int problem = cg_read_plain_bytes(values, in_place ? (char *)r->out + to * size : buffer,
                                              (lines - 1) * stride + length, at[0] * size + line * stride);
            if (problem)
                cg_fail(&r->error, "%s: cannot read it: %s", r->dataset->name,
                        problem == ENODATA ? "the file has been truncated" : strerror(problem));
            if (!problem && !in_place)
                cg_decode_lines(&decoding, buffer, &runs, lines, r->type, r->out, to, &r->misfit);
        }
    }
}
