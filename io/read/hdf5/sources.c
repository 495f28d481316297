#include "io/read/hdf5/sources.h"
#include "io/read/hdf5/describe.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>

/* The bound on all caches. Emptying them takes time for each source, so it grows with those. */
#define BASE_BYTES (64 * CG_MIB)
#define BYTES_FOR_EACH (256 * CG_KIB)

enum { OTHER_FILES = 128, FEW_FILES = 16 };

typedef struct cg_sources {
    const cg_dataset *dataset;
    cg_source_use *uses;
    int count, capacity;
    int64_t cache, bound, held;
    LIST_ENTRY(cg_sources) link;
} sources;

/* The limit on open files is the process's. */
static LIST_HEAD(, cg_sources) open_datasets;

void cg_sources_add(cg_dataset *d, cg_source_use use, cg_error *error) {
    sources *s = cg_handles_of(d)->sources;
    if (!s) {
        if (!(s = cg_handles_of(d)->sources = cg_calloc(error, 1, sizeof *s)))
            return;
        s->dataset = d;
        LIST_INSERT_HEAD(&open_datasets, s, link);
    }
    if (s->count == s->capacity) {
        cg_source_use *more = realloc(s->uses, (size_t)(2 * s->count + 16) * sizeof *more);
        if (!more) {
            cg_fail(error, "out of host memory");
            return;
        }
        s->uses = more;
        s->capacity = 2 * s->count + 16;
    }
    s->uses[s->count++] = use;
}

void cg_sources_free(sources *s) {
    if (!s)
        return;
    LIST_REMOVE(s, link);
    free(s->uses);
    free(s);
}

static int compare_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(cg_file_id));
}

/* HDF5 opens a file once, however many datasets use it. */
static int64_t distinct_files(cg_error *error) {
    int64_t count = 0, distinct = 0;
    for (const sources *s = LIST_FIRST(&open_datasets); s; s = LIST_NEXT(s, link))
        count += s->dataset->file_count;
    cg_file_id *ids = cg_calloc(error, count, sizeof *ids), *next = ids;
    if (!ids)
        return 0;
    for (const sources *s = LIST_FIRST(&open_datasets); s; s = LIST_NEXT(s, link))
        for (int i = 0; i < s->dataset->file_count; i++)
            *next++ = s->dataset->files[i].id;
    qsort(ids, (size_t)count, sizeof *ids, compare_ids);
    for (int64_t i = 0; i < count; i++)
        distinct += i == 0 || !cg_same_file(ids[i], ids[i - 1]);
    free(ids);
    return distinct;
}

/* HDF5 takes a source that it cannot open for a missing one. */
static void allow_open_files(const cg_dataset *d, cg_error *error) {
    const int64_t files = distinct_files(error);
    const rlim_t needed = (rlim_t)cg_max(files, 2 * (int64_t)d->file_count) + OTHER_FILES;
    struct rlimit limit = {0};
    if (files < FEW_FILES || (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= 2 * needed))
        return;
    limit.rlim_cur = limit.rlim_max < 2 * needed ? limit.rlim_max : 2 * needed;
    if (limit.rlim_cur < needed || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        cg_fail(error, "%s: the inputs' %lld source files need more open files than allowed; raise ulimit -n to %llu",
                d->name, (long long)files, (unsigned long long)needed);
}

static bool reopen(const cg_dataset *d, cg_error *error) {
    sources *s = cg_handles_of(d)->sources;
    cg_hdf_scope scope = {0};
    cg_hdf5_reopen(d, &scope, s->cache);
    s->held = 0;
    for (int i = 0; i < s->count; i++)
        s->uses[i].touched = false;
    return cg_hdf_conclude(&scope, d->name, "open it again", error);
}

static bool meets(const cg_source_use *use, int64_t first, int64_t count) {
    return use->first < first + count && use->end > first;
}

/* Sources that lie side by side are read by turns, and share the bound. Each can keep at least one chunk. */
void cg_sources_prepare(cg_dataset *d, cg_error *error) {
    sources *s = cg_handles_of(d)->sources;
    int64_t abreast = 0, chunk = 0;
    for (const cg_source_use *use = s->uses; use < s->uses + s->count; use++) {
        abreast += meets(use, s->uses[s->count / 2].first, 1) ? use->caches : 0;
        chunk = cg_max(chunk, use->chunk);
    }
    s->cache = cg_max(chunk, cg_min(CG_CACHE_BYTES, BASE_BYTES / cg_max(abreast, 1)));
    s->bound = cg_max(BASE_BYTES, abreast * s->cache) + s->count * BYTES_FOR_EACH;
    allow_open_files(d, error);
    reopen(d, error);
}

static int64_t weight_of(const sources *s, const cg_source_use *use) {
    return cg_min(use->bytes, use->caches * s->cache);
}

/* Of the sources that a piece meets: all, or those whose caches are still empty. */
static int64_t weight_within(const sources *s, const cg_box *piece, bool only_new) {
    const int axis = cg_split_axis(&s->dataset->whole);
    int64_t weight = 0;
    for (const cg_source_use *use = s->uses; use < s->uses + s->count; use++)
        if (meets(use, piece->start[axis], piece->count[axis]) && !(only_new && use->touched))
            weight += weight_of(s, use);
    return weight;
}

bool cg_sources_split(const cg_dataset *d, const cg_box *piece, cg_box *low, cg_box *high) {
    const sources *s = cg_handles_of(d)->sources;
    const int axis = cg_split_axis(&d->whole);
    const int64_t weight = weight_within(s, piece, false);
    *low = *high = *piece;
    low->count[axis] /= 2;
    high->start[axis] += low->count[axis];
    high->count[axis] -= low->count[axis];
    return weight > s->bound && low->count[axis] > 0 &&
           cg_min(weight_within(s, low, false), weight_within(s, high, false)) < weight;
}

bool cg_sources_make_room(const cg_dataset *d, const cg_box *piece, cg_error *error) {
    sources *s = cg_handles_of(d)->sources;
    const int axis = cg_split_axis(&d->whole);
    const int64_t more = weight_within(s, piece, true);
    if (!cg_ok(error) || (more > 0 && s->held > 0 && s->held + more > s->bound && !reopen(d, error)))
        return false;
    s->held += weight_within(s, piece, true);
    for (cg_source_use *use = s->uses; use < s->uses + s->count; use++)
        use->touched |= meets(use, piece->start[axis], piece->count[axis]);
    return true;
}
