#include "io/read/netcdf3/offsets.h"
#include "io/files.h"

#include <errno.h>

enum { LONGEST_NAME = 256, MOST_DIMENSIONS = 1024 }; /* the sizes of netCDF-C's buffers */

typedef struct {
    const cg_own_file *file;
    int64_t at, window_start, window_end;
    uint8_t window[8192];
    int word;    /* the bytes of a count */
    int problem; /* ENODATA for a header that runs past the end, EILSEQ for one that makes no sense */
} cursor;

static int64_t fail(cursor *c, int problem) {
    c->problem = c->problem ? c->problem : problem;
    return 0;
}

static uint64_t take(cursor *c, int bytes) {
    if (bytes > c->file->size - c->at)
        fail(c, ENODATA);
    if (!c->problem && c->at + bytes > c->window_end) {
        c->window_start = c->at;
        c->window_end = cg_min(c->file->size, c->at + (int64_t)sizeof c->window);
        c->problem = cg_read_at(c->file->descriptor, c->window, c->window_end - c->at, c->at);
    }
    uint64_t number = 0;
    for (int i = 0; !c->problem && i < bytes; i++)
        number = number << 8 | c->window[c->at++ - c->window_start];
    return number;
}

/* Of things that take at least `size` bytes each. */
static int64_t take_count(cursor *c, int64_t size) {
    const uint64_t count = take(c, c->word);
    return count <= (uint64_t)((c->file->size - c->at) / size) ? (int64_t)count : fail(c, ENODATA);
}

static void skip_values(cursor *c, int64_t size, int64_t most) {
    const int64_t count = take_count(c, size);
    if (count > most)
        fail(c, EILSEQ);
    c->at = cg_min(c->at + cg_round_up(count * size, 4), c->file->size);
}

static int64_t take_type_size(cursor *c) {
    static const int sizes[] = {1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const uint64_t type = take(c, 4);
    return type >= 1 && type <= CG_COUNT(sizes) ? sizes[type - 1] : fail(c, EILSEQ) + 1;
}

/* A list has a tag and a count, and each of its entries starts with a name. */
static int64_t begin_list(cursor *c) {
    take(c, 4);
    return take_count(c, 8);
}

static void skip_attributes(cursor *c) {
    for (int64_t left = begin_list(c); left > 0 && !c->problem; left--) {
        skip_values(c, 1, LONGEST_NAME);
        skip_values(c, take_type_size(c), INT32_MAX);
    }
}

static int64_t take_variable(cursor *c, int version) {
    skip_values(c, 1, LONGEST_NAME);
    skip_values(c, c->word, MOST_DIMENSIONS);
    skip_attributes(c);
    take_type_size(c);
    take(c, c->word); /* its size, which large variables overflow */
    const uint64_t begin = take(c, version == 1 ? 4 : 8);
    return begin <= INT64_MAX ? (int64_t)begin : fail(c, EILSEQ);
}

bool cg_netcdf3_skim(const cg_own_file *file, const char *path, cg_store *store, cg_netcdf3_offsets *o) {
    cursor c = {file};
    o->version = (int)(take(&c, 4) & 0xff);
    c.word = o->version == 5 ? 8 : 4;
    o->streamed = take(&c, c.word) == (c.word == 8 ? UINT64_MAX : UINT32_MAX);
    for (int64_t left = begin_list(&c); left > 0 && !c.problem; left--) {
        skip_values(&c, 1, LONGEST_NAME);
        take(&c, c.word);
    }
    skip_attributes(&c);
    o->count = begin_list(&c);
    o->begin = cg_store_calloc(store, o->count + 1, sizeof *o->begin);
    for (int64_t i = 0; o->begin && i < o->count && !c.problem; i++)
        o->begin[i] = take_variable(&c, o->version);
    if (c.problem == ENODATA || c.problem == EILSEQ)
        cg_fail(store->error, "%s is a netCDF-3 file whose header is %sdamaged; copy it again", path,
                c.problem == ENODATA ? "truncated or " : "");
    else if (c.problem)
        cg_fail(store->error, "cannot read %s: %s", path, strerror(c.problem));
    return cg_ok(store->error);
}
