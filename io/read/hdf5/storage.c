#include "io/read/hdf5/storage.h"
#include "io/read/hdf5/describe.h"
#include "io/read/hdf5/mappings.h"
#include "io/read/hdf5/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Limits that keep a small, strange file from costing much. docs/files.md lists them. */
enum { CG_MOST_VIRTUAL_DEPTH = 8, CG_MOST_SOURCES = 100000, CG_WIDEST_GAP = 100 };

typedef struct {
    cg_dataset *dataset;
    cg_error *error;
    int depth, sources;
    int64_t stored;    /* bytes */
    cg_source_use use; /* of the top level's source that is being followed */
} survey;

static bool note_file(survey *v, const char *path, int64_t *size) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *size = status.st_size;
    return cg_dataset_add_file(v->dataset, path, &status, v->error);
}

/* PREFIX/NAME, where a leading ${ORIGIN} is the folder of the HDF5 file, unless that is NULL. */
static void join(char path[PATH_MAX], const char *prefix, size_t length, const char *folder, const char *name) {
    static const char origin[] = "${ORIGIN}";
    size_t skip = folder && length >= sizeof origin - 1 && strncmp(prefix, origin, sizeof origin - 1) == 0
                      ? sizeof origin - 1
                      : 0;
    if (*name == '/' || length == 0)
        cg_format(path, PATH_MAX, "%s", name);
    else
        cg_format(path, PATH_MAX, "%s%.*s/%s", skip ? folder : "", (int)(length - skip), prefix + skip, name);
}

static void add_extent(survey *v, const char *path, int64_t offset, int64_t bytes) {
    cg_handles *h = cg_handles_of(v->dataset);
    cg_extent *more = realloc(h->extents, (size_t)(h->extent_count + 1) * sizeof *more);
    if (!more) {
        cg_fail(v->error, "out of host memory");
        return;
    }
    h->extents = more;
    more[h->extent_count++] = (cg_extent){cg_strdup(v->error, path), offset, bytes};
}

/* HDF5 looks for these files from the working folder. Where we read them ourselves, the HDF5 file's folder comes
 * first, since they usually travel together. */
static void check_external(survey *v, cg_hdf_scope *s, hid_t creation, const char *folder, int64_t needed) {
    const char *given = getenv("HDF5_EXTFILE_PREFIX"), *prefix = given ? given : "";
    const bool own = v->depth == 0 && cg_handles_of(v->dataset)->standard;
    int files = (int)cg_hdf_check(s, H5Pget_external_count(creation));
    for (int i = 0; i < files && needed > 0 && cg_ok(v->error); i++) {
        char name[PATH_MAX] = "", path[PATH_MAX];
        int64_t offset = 0, size = 0;
        hsize_t bytes = 0;
        if (cg_hdf_check(s, H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &bytes)) < 0)
            return;
        join(path, folder, strlen(folder), folder, name);
        if (!own || *prefix || access(path, F_OK) != 0)
            join(path, prefix, strlen(prefix), folder, name);
        int64_t used = bytes < (hsize_t)needed ? (int64_t)bytes : needed;
        if (!note_file(v, path, &size))
            cg_fail(
                v->error,
                "%s: its external storage file %s is missing (%s); put it beside the file or set HDF5_EXTFILE_PREFIX",
                v->dataset->name, path, strerror(errno));
        else if (offset < 0 || size - offset < used)
            cg_fail(v->error, "%s: its external storage file %s is too short: it has %lld bytes of %.0f",
                    v->dataset->name, path, (long long)size, (double)offset + (double)used);
        else if (own)
            add_extent(v, path, offset, used);
        needed -= used;
        v->stored += used;
    }
    if (files > 0 && needed > 0)
        cg_fail(v->error, "%s: its external storage is too short for its shape", v->dataset->name);
}

typedef struct {
    hid_t access, file;
    bool exists; /* though it may not open */
} file_search;

static void try_place(file_search *f, const char *prefix, size_t length, const char *folder, const char *name) {
    char path[PATH_MAX];
    join(path, prefix, length, folder, name);
    if (f->file < 0 && access(path, F_OK) == 0) {
        f->exists = true;
        f->file = H5Fopen(path, H5F_ACC_RDONLY, f->access);
    }
}

/* Looks for a source file where HDF5 does, in the same order, and opens it as HDF5 will. That takes each entry of
 * HDF5_VDS_PREFIX as it stands, and then the whole text as one prefix, which may start with ${ORIGIN}. */
static file_search open_source_file(cg_hdf_scope *s, hid_t holder, const char *name) {
    char own[PATH_MAX], folder[PATH_MAX], path[PATH_MAX], resolved[PATH_MAX];
    hid_t parent = cg_hdf_hold(s, H5Iget_file_id(holder));
    if (strcmp(name, ".") == 0)
        return (file_search){.file = parent};
    file_search f = {cg_hdf_hold(s, H5Fget_access_plist(parent)), -1};
    const char *prefixes = getenv("HDF5_VDS_PREFIX");
    cg_path_of(s, holder, own);
    cg_folder_of(own, folder);
    if (*name == '/') {
        try_place(&f, "", 0, NULL, name);
        name = cg_base_name(name);
    }
    for (const char *list = prefixes; list && *list; list += *list == ':') {
        try_place(&f, list, strcspn(list, ":"), NULL, name);
        list += strcspn(list, ":");
    }
    if (prefixes && *prefixes)
        try_place(&f, prefixes, strlen(prefixes), folder, name);
    cg_folder_of(realpath(own, path) ? path : own, resolved);
    const char *const places[] = {folder, ".", resolved};
    for (int i = 0; i < CG_COUNT(places); i++)
        try_place(&f, places[i], strlen(places[i]), NULL, name);
    if (f.file >= 0)
        cg_hdf_hold(s, f.file);
    return f;
}

/* Replaces %b with a block's number, and gives whether there was one. */
static bool expand(const char *pattern, int block, char name[PATH_MAX]) {
    bool numbered = false;
    for (name[0] = '\0'; *pattern; pattern++) {
        bool escape = *pattern == '%' && (pattern[1] == 'b' || pattern[1] == '%');
        pattern += escape;
        numbered |= escape && *pattern == 'b';
        if (escape && *pattern == 'b')
            cg_append(name, PATH_MAX, "%d", block);
        else
            cg_append(name, PATH_MAX, "%c", *pattern);
    }
    return numbered;
}

/* One source of a mapping. `dataset` is negative where it does not open. */
typedef struct {
    char file[PATH_MAX], name[PATH_MAX];
    bool numbered, expected; /* the second: there is a file of this very number */
    hid_t dataset;
} source;

static void open_source(cg_hdf_scope *s, const cg_mapping_of_sources *m, int block, source *found) {
    const bool own_file = expand(m->file, block, found->file);
    found->numbered = expand(m->name, block, found->name) || own_file;
    const file_search f = open_source_file(s, m->holder, found->file);
    found->expected = own_file && f.exists;
    found->dataset = f.file < 0 ? -1 : H5Dopen2(f.file, found->name, H5P_DEFAULT);
    if (found->dataset >= 0)
        cg_hdf_hold(s, found->dataset);
}

/* HDF5 takes the first numbered source that is missing for the end of the series. */
static bool has_later_source(const cg_mapping_of_sources *m, int block) {
    source later = {.dataset = -1};
    for (int gap = 1; gap <= CG_WIDEST_GAP && later.dataset < 0 && !later.expected; gap++) {
        cg_hdf_scope s = {0};
        open_source(&s, m, block + gap, &later);
        cg_hdf_release(&s);
    }
    return later.dataset >= 0 || later.expected;
}

static void check_dataset(survey *v, hid_t dataset);

static void follow_source(survey *v, const cg_mapping_of_sources *m, int block, hid_t dataset) {
    if (v->depth == 1)
        v->use = (cg_source_use){0};
    check_dataset(v, dataset);
    if (v->depth > 1)
        return;
    cg_rows_of_block(m, block, cg_split_axis(&v->dataset->whole), &v->use.first, &v->use.end);
    cg_sources_add(v->dataset, v->use, v->error);
}

static void explain_shape(const survey *v, cg_hdf_scope *s, const cg_mapping_of_sources *m, const source *found) {
    const bool stale = cg_source_covers(s, m, cg_hdf_hold(s, H5Dget_space(found->dataset)));
    cg_fail(v->error, "%s: its virtual source %s:%s %s%s", v->dataset->name, found->file, found->name,
            stale ? "has grown beyond the shape that its file records; open that for writing and ask for its shape"
                  : "does not have the shape that is mapped",
            m->grows >= 0 && !stale ? ", or is shorter than the others" : "");
}

/* Gives whether a source with the next block number may follow. */
static bool check_source(survey *v, const cg_mapping_of_sources *m, int block) {
    cg_hdf_scope s = {0};
    source found;
    const char *name = v->dataset->name, *prefixes = getenv("HDF5_VDS_PREFIX");
    open_source(&s, m, block, &found);
    if (++v->sources > CG_MOST_SOURCES || v->depth > CG_MOST_VIRTUAL_DEPTH)
        cg_fail(v->error, "%s: its virtual sources form a loop, nest more than %d deep or number over %d", name,
                CG_MOST_VIRTUAL_DEPTH, CG_MOST_SOURCES);
    else if (found.dataset < 0 &&
             (block == 0 || found.expected || cg_block_is_within(m, block) || has_later_source(m, block)))
        cg_fail(v->error,
                "%s: its virtual source %s:%s is missing or cannot be opened; put it beside the file or set "
                "HDF5_VDS_PREFIX%s",
                name, found.file, found.name,
                prefixes && strstr(prefixes, "${ORIGIN}") ? ", in which HDF5 expands ${ORIGIN} only for a lone prefix"
                                                          : "");
    else if (found.dataset >= 0 && !cg_source_covers(&s, m, cg_source_space(&s, found.dataset)))
        explain_shape(v, &s, m, &found);
    else if (found.dataset >= 0)
        follow_source(v, m, block, found.dataset);
    return cg_hdf_conclude(&s, name, "follow its virtual sources", v->error) && found.numbered && found.dataset >= 0;
}

static void check_mapping(survey *v, hid_t dataset, hid_t space, hid_t creation, size_t index) {
    cg_hdf_scope s = {0};
    cg_mapping_of_sources m;
    cg_read_mapping(&s, dataset, space, creation, index, &m);
    for (int block = 0; !s.failed && check_source(v, &m, block); block++)
        continue;
    cg_hdf_conclude(&s, v->dataset->name, "follow its virtual sources", v->error);
}

/* A virtual dataset is read in the chunks of its first source that has filters, matched from the last axis. */
static void adopt_chunk(cg_dataset *d, int axes, const hsize_t *chunk) {
    for (int a = 0, own = axes - d->whole.axes; a < d->whole.axes; a++, own++)
        d->chunk[a] = own < 0 ? 1 : cg_clamp((int64_t)chunk[own], 1, d->whole.count[a]);
    d->compressed = true;
}

/* What HDF5's cache may come to hold of a source. */
static void note_chunks(survey *v, cg_hdf_scope *s, hid_t dataset, hid_t space, hid_t creation) {
    hsize_t chunk[CGDIST_MAX_AXES];
    double bytes = (double)H5Tget_size(cg_hdf_hold(s, H5Dget_type(dataset)));
    const double all = bytes * (double)cg_hdf_check(s, H5Sget_simple_extent_npoints(space));
    const int axes = (int)cg_hdf_check(s, H5Pget_chunk(creation, CGDIST_MAX_AXES, chunk));
    for (int a = 0; a < axes; a++)
        bytes *= (double)chunk[a];
    if (!v->dataset->compressed && bytes <= 128 * CG_MIB && cg_hdf_check(s, H5Pget_nfilters(creation)) > 0)
        adopt_chunk(v->dataset, axes, chunk);
    v->use.caches++;
    v->use.chunk = cg_max(v->use.chunk, (int64_t)fmin(bytes, 0x1p32));
    v->use.bytes += (int64_t)fmin(fmax(all, bytes), 0x1p32);
}

static void check_dataset(survey *v, hid_t dataset) {
    cg_hdf_scope s = {0};
    char path[PATH_MAX], folder[PATH_MAX];
    int64_t size = 0;
    cg_path_of(&s, dataset, path);
    cg_folder_of(path, folder);
    if (!s.failed && !note_file(v, path, &size))
        cg_fail(v->error, "cannot look at %s: %s", path, strerror(errno));
    hid_t creation = cg_hdf_hold(&s, H5Dget_create_plist(dataset));
    size_t mappings = 0;
    hid_t space = cg_hdf_hold(&s, H5Dget_space(dataset));
    const int64_t layout = cg_hdf_check(&s, H5Pget_layout(creation));
    if (layout == H5D_CHUNKED && v->depth > 0)
        note_chunks(v, &s, dataset, space, creation);
    if (layout == H5D_VIRTUAL) {
        cg_hdf_check(&s, H5Pget_virtual_count(creation, &mappings));
    } else if (cg_hdf_check(&s, H5Pget_external_count(creation)) > 0) {
        int64_t count = cg_hdf_check(&s, H5Sget_simple_extent_npoints(space));
        int64_t element = (int64_t)H5Tget_size(cg_hdf_hold(&s, H5Dget_type(dataset)));
        check_external(v, &s, creation, folder, cg_min(count, CG_MAX_ELEMENTS) * cg_min(element, CG_KIB));
    } else if (cg_box_size(&v->dataset->whole) > CG_LARGEST_HOLLOW) {
        v->stored += size; /* the file's size bounds the dataset's, and needs no walk through its chunks */
    }
    v->depth++;
    for (size_t m = 0; m < mappings && cg_ok(v->error); m++)
        check_mapping(v, dataset, space, creation, m);
    v->depth--;
    cg_hdf_conclude(&s, v->dataset->name, "check its storage", v->error);
}

static void find_bytes(cg_dataset *d, cg_hdf_scope *s, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    int *descriptor = NULL;
    struct stat status;
    H5D_space_status_t allocated = H5D_SPACE_STATUS_ERROR;
    cg_hdf_check(s, H5Fget_vfd_handle(cg_hdf_hold(s, H5Iget_file_id(h->dataset)), H5P_DEFAULT, (void **)&descriptor));
    if (!descriptor || fstat(*descriptor, &status) != 0) {
        cg_hdf_check(s, -1);
        return;
    }
    h->file_size = status.st_size;
    h->contiguous = h->extent_count > 0;
    if (strcmp(d->layout, "contiguous") != 0 || !h->standard ||
        cg_hdf_check(s, H5Dget_space_status(h->dataset, &allocated)) < 0 || allocated != H5D_SPACE_STATUS_ALLOCATED)
        return;
    const int64_t bytes = cg_box_size(&d->whole) * cg_kind_size(d->decoding.kind);
    h->offset = (int64_t)H5Dget_offset(h->dataset);
    h->descriptor = *descriptor;
    h->contiguous = true;
    if (h->offset < 0 || h->file_size - h->offset < bytes || H5Dget_storage_size(h->dataset) < (hsize_t)bytes)
        cg_fail(error, "%s: the file is truncated or damaged: it ends before the dataset does", d->name);
}

bool cg_check_storage(cg_dataset *d, cg_error *error) {
    cg_handles *h = cg_handles_of(d);
    survey v = {.dataset = d, .error = error};
    cg_hdf_scope s = {0};
    char path[PATH_MAX];
    int64_t size = 0;
    cg_path_of(&s, h->file, path);
    note_file(&v, path, &size);
    check_dataset(&v, h->dataset);
    cg_check_backing(d, v.stored, error);
    double chunk_bytes = (double)cg_kind_size(d->decoding.kind);
    for (int a = 0; a < d->whole.axes; a++)
        chunk_bytes *= (double)d->chunk[a];
    if (chunk_bytes > 0x1p32 || (chunk_bytes == 0 && strncmp(d->layout, "chunked", 7) == 0))
        cg_fail(error, "%s: its chunks are empty or larger than the limit of 4 GiB", d->name);
    /* A large chunk without filters is best read in parts, which HDF5 does. */
    h->own_chunks &= h->standard && (h->filter_count > 0 || chunk_bytes <= 8 * CG_MIB);
    d->whole_chunks = h->own_chunks || h->filter_count > 0;
    if (cg_ok(error) && h->sources)
        cg_sources_prepare(d, error);
    else if (cg_ok(error) && h->filter_count > 0 && !h->own_chunks)
        cg_hdf5_reopen(d, &s, cg_max((int64_t)chunk_bytes + CG_MIB, CG_CACHE_BYTES));
    if (cg_ok(error))
        find_bytes(d, &s, error);
    return cg_hdf_conclude(&s, d->name, "check its storage", error);
}
