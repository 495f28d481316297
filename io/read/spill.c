#include "io/read/spill.h"
#include "base/text.h"
#include "io/files.h"
#include "io/read/plain.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOST_CHUNKS ((int64_t)1 << 28)
#define MOST_IN_MEMORY (256 * CG_MIB) /* where the folder is a tmpfs */

/* A chunk scores 1 for each decoding, or 2 if most of that was wasted. So a run and its check spill nothing, thin
 * slices spill at the second, and nothing is decoded a fifth time. */
enum { DUE = 4, FIRST_SLOT = DUE + 1 };

struct cg_spill {
    cg_dataset spilled; /* describes the values in the file */
    cgdist_dtype type;
    int64_t slot_bytes;
    _Atomic uint32_t *states; /* for each chunk: its score, or FIRST_SLOT plus its place in the file */
    int descriptor;
    int64_t slots, spare_blocks; /* of the disk, which are left to others */
    atomic_bool full;
};

struct cg_spill *cg_spill_new(const cg_dataset *d) {
    const cgdist_dtype type = cg_natural_type(&d->decoding);
    if (!(d->compressed || d->whole_chunks) || d->chunk[0] == 0)
        return NULL;
    const cg_tiling chunks = cg_tiling_of(&d->whole, d->chunk);
    const cg_box first = cg_tile_at(&chunks, 0);
    struct cg_spill *s = chunks.count <= MOST_CHUNKS ? calloc(1, sizeof *s) : NULL;
    if (!s)
        return NULL;
    s->spilled = (cg_dataset){.name = d->name, .decoding.kind = cg_kind_of(type)};
    s->type = type;
    s->slot_bytes = cg_box_size(&first) * cg_size_of(type);
    s->descriptor = -1;
    if ((s->states = calloc((size_t)chunks.count, sizeof *s->states)))
        return s;
    free(s);
    return NULL;
}

void cg_spill_free(struct cg_spill *s) {
    if (!s)
        return;
    if (s->descriptor >= 0)
        (void)close(s->descriptor); /* the file is given up */
    free((void *)s->states);
    free(s);
}

static int open_scratch(void) {
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    if (!cg_format(path, sizeof path, "%s/cgdist-XXXXXX", folder && *folder ? folder : "/var/tmp"))
        return -1;
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        (void)unlink(path); /* at worst, the file stays in a folder for such files */
    return descriptor;
}

/* Half of the space that was free at first is left alone, however many ranks share the disk. */
static bool has_room(struct cg_spill *s) {
    struct statfs disk;
    struct rlimit limit;
    if (s->descriptor < 0)
        s->descriptor = open_scratch();
    if (s->descriptor < 0 || fstatfs(s->descriptor, &disk) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0)
        return false;
    if (s->slots == 0)
        s->spare_blocks = (int64_t)disk.f_bavail / 2;
    const int64_t size = (s->slots + 1) * s->slot_bytes;
    return (rlim_t)size <= limit.rlim_cur && (disk.f_type != TMPFS_MAGIC || size <= MOST_IN_MEMORY) &&
           ((int64_t)disk.f_bavail - s->spare_blocks) * disk.f_bsize >= s->slot_bytes;
}

/* Gives -1 where there is none. */
static int64_t take_slot(struct cg_spill *s) {
    int64_t slot;
#pragma omp critical(cg_spill)
    slot = has_room(s) ? s->slots++ : -1;
    return slot;
}

/* The chunk that holds a part, cut at the array's edges. Gives its number. */
static int64_t chunk_around(const cg_dataset *d, const cg_box *part, cg_box *chunk) {
    int64_t number = 0;
    chunk->axes = part->axes;
    for (int a = 0; a < part->axes; a++) {
        chunk->start[a] = part->start[a] / d->chunk[a] * d->chunk[a];
        chunk->count[a] = cg_min(d->chunk[a], d->whole.count[a] - chunk->start[a]);
        number = number * cg_ceil_div(d->whole.count[a], d->chunk[a]) + part->start[a] / d->chunk[a];
    }
    return number;
}

/* Gives whether the chunk is in the file, or is due to go there. A thread keeps the chunk that it last took a part of.
 */
static bool score(struct cg_spill *s, cg_reading *r, const cg_box *part) {
    cg_box chunk;
    const int64_t number = chunk_around(r->dataset, part, &chunk), wanted = cg_box_size(part),
                  all = cg_box_size(&chunk);
    const bool kept = r->space->last_in_part == number + 1;
    uint32_t state = s->states[number];
    r->space->last_in_part = wanted < all ? number + 1 : 0;
    if (state < DUE && !kept) {
        const uint32_t raised = (uint32_t)cg_min(state + (3 * wanted <= all ? 2 : 1), DUE);
        if (atomic_compare_exchange_strong(&s->states[number], &state, raised))
            state = raised;
    }
    return state >= (s->full ? FIRST_SLOT : DUE);
}

/* The chunk goes out in strips, between which the format keeps it. A fault in it is left for the real read to report,
 * if that wants the value. */
static bool write_chunk(struct cg_spill *s, const cg_reading *r, const cg_box *chunk, int64_t slot,
                        cg_piece_reader *read_piece) {
    const int64_t size = cg_size_of(s->type), most = cg_min(CG_PIECE_BYTES / size, cg_box_size(chunk));
    const cg_box shape = cg_box_of(chunk->axes, chunk->count);
    int64_t lengths[CGDIST_MAX_AXES];
    cg_tile_shape(&shape, NULL, most, lengths);
    const cg_tiling strips = cg_tiling_of(&shape, lengths);
    cg_box strip;
    cg_reading own = {r->dataset, &strip, s->type, malloc((size_t)(most * size)), r->space, CG_NO_MISFIT, {0}};
    bool written = own.out;
    for (int64_t i = 0, offset = slot * s->slot_bytes; written && i < strips.count; i++) {
        strip = cg_tile_at(&strips, i);
        for (int a = 0; a < strip.axes; a++)
            strip.start[a] += chunk->start[a];
        read_piece(&own, &strip);
        const int64_t bytes = cg_box_size(&strip) * size;
        written = cg_ok(&own.error) && own.misfit.at < 0 && cg_write_at(s->descriptor, own.out, bytes, offset) == 0;
        offset += bytes;
    }
    free(own.out);
    return written;
}

static void read_part(struct cg_spill *s, cg_reading *r, const cg_box *part, cg_piece_reader *read_piece) {
    cg_box chunk;
    _Atomic uint32_t *state = &s->states[chunk_around(r->dataset, part, &chunk)];
    if (*state == DUE && !s->full) {
        const int64_t slot = take_slot(s);
        if (slot >= 0 && write_chunk(s, r, &chunk, slot, read_piece))
            *state = (uint32_t)(FIRST_SLOT + slot);
        else
            s->full = true;
    }
    const int64_t slot = (int64_t)*state - FIRST_SLOT;
    if (slot < 0) {
        read_piece(r, part);
        return;
    }
    const cg_dataset *own = r->dataset;
    r->dataset = &s->spilled;
    cg_read_plain(r, &(cg_plain_values){&chunk, false, s->descriptor, slot * s->slot_bytes}, part);
    r->dataset = own;
    r->space->last_in_part = 0;
}

void cg_spill_read(struct cg_spill *s, cg_reading *r, const cg_box *piece, cg_piece_reader *read_piece) {
    const cg_tiling parts = cg_tiling_of(piece, r->dataset->chunk);
    bool any = false;
    for (int64_t i = 0; i < parts.count; i++) {
        const cg_box part = cg_tile_at(&parts, i);
        any |= score(s, r, &part);
    }
    if (!any)
        read_piece(r, piece);
    for (int64_t i = 0; any && cg_ok(&r->error) && i < parts.count; i++) {
        const cg_box part = cg_tile_at(&parts, i);
        read_part(s, r, &part, read_piece);
    }
}
