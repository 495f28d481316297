#include "io/read/hdf5/storage.h"
#include "io/read/hdf5/describe.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Limits that keep a small, strange file from costing much. docs/files.md lists them. */
enum { CG_MOST_VIRTUAL_DEPTH = 8, CG_MOST_SOURCES = 100000 };

typedef struct {
    cg_dataset *dataset;
    cg_error *error;
    int depth, sources;
    int64_t stored; /* bytes */
} survey;

static bool note_file(survey *v, const char *path, int64_t *size) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *size = status.st_size;
    return cg_dataset_add_file(v->dataset, path, &status, v->error);
}

/* PREFIX/NAME, where a leading ${ORIGIN} is the folder of the HDF5 file. */
static void join(char path[PATH_MAX], const char *prefix, size_t length, const char *folder, const char *name) {
    static const char origin[] = "${ORIGIN}";
    size_t skip =
        length >= sizeof origin - 1 && strncmp(prefix, origin, sizeof origin - 1) == 0 ? sizeof origin - 1 : 0;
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

/* Looks for a source file where HDF5 does, in the same order, and opens it as HDF5 will. */
static hid_t open_source_file(cg_hdf_scope *s, hid_t holder, const char *name) {
    char own[PATH_MAX], folder[PATH_MAX], path[PATH_MAX], resolved[PATH_MAX];
    hid_t parent = cg_hdf_hold(s, H5Iget_file_id(holder)), access = cg_hdf_hold(s, H5Fget_access_plist(parent));
    if (strcmp(name, ".") == 0)
        return parent;
    cg_path_of(s, holder, own);
    cg_folder_of(own, folder);
    hid_t file = *name == '/' ? H5Fopen(name, H5F_ACC_RDONLY, access) : -1;
    name = *name == '/' ? cg_base_name(name) : name;
    for (const char *list = getenv("HDF5_VDS_PREFIX"); file < 0 && list && *list; list += *list == ':') {
        join(path, list, strcspn(list, ":"), folder, name);
        file = H5Fopen(path, H5F_ACC_RDONLY, access);
        list += strcspn(list, ":");
    }
    cg_folder_of(realpath(own, path) ? path : own, resolved);
    const char *const places[] = {folder, ".", resolved};
    for (int i = 0; file < 0 && i < CG_COUNT(places); i++) {
        join(path, places[i], strlen(places[i]), folder, name);
        file = H5Fopen(path, H5F_ACC_RDONLY, access);
    }
    return file < 0 ? file : cg_hdf_hold(s, file);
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

/* Whether a source has all that a mapping takes from it. One that can grow has no bounds to compare. */
static bool covers(cg_hdf_scope *s, hid_t creation, size_t mapping, hid_t source) {
    hid_t space = cg_hdf_hold(s, H5Dget_space(source)),
          wanted = cg_hdf_hold(s, H5Pget_virtual_vspace(creation, mapping));
    hid_t taken = H5Pget_virtual_srcspace(creation, mapping);
    hsize_t low[CGDIST_MAX_AXES], high[CGDIST_MAX_AXES], lengths[CGDIST_MAX_AXES];
    hssize_t count = H5Sget_select_npoints(wanted);
    if (taken < 0 || cg_hdf_check(s, H5Sget_select_type(cg_hdf_hold(s, taken))) == H5S_SEL_ALL)
        return count <= 0 || count == H5Sget_simple_extent_npoints(space);
    int axes = (int)cg_hdf_check(s, H5Sget_simple_extent_dims(space, lengths, NULL));
    if (count <= 0 || H5Sget_select_bounds(taken, low, high) < 0)
        return true;
    bool inside = axes == H5Sget_simple_extent_ndims(taken);
    for (int a = 0; inside && a < axes; a++)
        inside = high[a] < lengths[a] || high[a] == H5S_UNLIMITED;
    return inside;
}

static void check_dataset(survey *v, hid_t dataset);

/* Gives whether a source with the next block number may follow. */
static bool check_source(survey *v, hid_t dataset, hid_t creation, size_t mapping, int block) {
    cg_hdf_scope s = {0};
    char pattern[PATH_MAX] = "", file_name[PATH_MAX], name[PATH_MAX];
    cg_hdf_check(&s, H5Pget_virtual_filename(creation, mapping, pattern, sizeof pattern));
    bool numbered = expand(pattern, block, file_name);
    cg_hdf_check(&s, H5Pget_virtual_dsetname(creation, mapping, pattern, sizeof pattern));
    numbered |= expand(pattern, block, name);
    hid_t file = open_source_file(&s, dataset, file_name);
    hid_t source = file < 0 ? -1 : H5Dopen2(file, name, cg_dataset_access(&s, 0));
    if (source >= 0)
        cg_hdf_hold(&s, source);
    if (++v->sources > CG_MOST_SOURCES || v->depth > CG_MOST_VIRTUAL_DEPTH)
        cg_fail(v->error, "%s: its virtual sources form a loop, nest more than %d deep or number over %d",
                v->dataset->name, CG_MOST_VIRTUAL_DEPTH, CG_MOST_SOURCES);
    else if (source < 0 && block == 0)
        cg_fail(v->error,
                "%s: its virtual source %s:%s is missing or cannot be opened; put it beside the file or set "
                "HDF5_VDS_PREFIX",
                v->dataset->name, file_name, name);
    else if (source >= 0 && !numbered && !covers(&s, creation, mapping, source))
        cg_fail(v->error, "%s: its virtual source %s:%s does not have the shape that is mapped", v->dataset->name,
                file_name, name);
    else if (source >= 0)
        check_dataset(v, source);
    return cg_hdf_conclude(&s, v->dataset->name, "follow its virtual sources", v->error) && numbered && source >= 0;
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
    if (cg_hdf_check(&s, H5Pget_layout(creation)) == H5D_VIRTUAL) {
        cg_hdf_check(&s, H5Pget_virtual_count(creation, &mappings));
    } else if (cg_hdf_check(&s, H5Pget_external_count(creation)) > 0) {
        int64_t count = cg_hdf_check(&s, H5Sget_simple_extent_npoints(cg_hdf_hold(&s, H5Dget_space(dataset))));
        int64_t element = (int64_t)H5Tget_size(cg_hdf_hold(&s, H5Dget_type(dataset)));
        check_external(v, &s, creation, folder, cg_min(count, CG_MAX_ELEMENTS) * cg_min(element, CG_KIB));
    } else if (cg_box_size(&v->dataset->whole) > CG_LARGEST_HOLLOW) {
        v->stored += size; /* the file's size bounds the dataset's, and needs no walk through its chunks */
    }
    v->depth++;
    for (size_t m = 0; m < mappings && cg_ok(v->error); m++)
        for (int block = 0; check_source(v, dataset, creation, m, block); block++)
            continue;
    v->depth--;
    cg_hdf_conclude(&s, v->dataset->name, "check its storage", v->error);
}

/* HDF5 keeps every source open, and takes one that it cannot open for a missing one. */
static void allow_open_files(const survey *v) {
    rlim_t needed = 2 * (rlim_t)v->dataset->file_count + 128;
    struct rlimit limit = {0};
    if (v->dataset->file_count < 16 || (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= 2 * needed))
        return;
    limit.rlim_cur = limit.rlim_max < 2 * needed ? limit.rlim_max : 2 * needed;
    if (limit.rlim_cur < needed || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        cg_fail(v->error, "%s: its %d source files need more open files than allowed; raise ulimit -n to %llu",
                v->dataset->name, v->dataset->file_count, (unsigned long long)needed);
}

/* Opens the dataset again with other settings, which HDF5 only takes when it is not open. */
static void reopen(cg_dataset *d, cg_hdf_scope *s, hid_t access) {
    cg_handles *h = cg_handles_of(d);
    cg_hdf_check(s, H5Dclose(h->dataset));
    h->dataset = cg_hdf_check(s, H5Dopen2(h->file, h->path, access));
}

/* Where sources that can grow are of unequal lengths, the shorter ones would be read as fill values. */
static void check_even_sources(cg_dataset *d, cg_hdf_scope *s, cg_error *error) {
    hid_t access = cg_dataset_access(s, 0);
    cg_hdf_check(s, H5Pset_virtual_view(access, H5D_VDS_FIRST_MISSING));
    reopen(d, s, access);
    int64_t complete =
        cg_hdf_check(s, H5Sget_simple_extent_npoints(cg_hdf_hold(s, H5Dget_space(cg_handles_of(d)->dataset))));
    if (complete >= 0 && complete != cg_box_size(&d->whole))
        cg_fail(error, "%s: some of its virtual sources are missing or shorter than the others", d->name);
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
    allow_open_files(&v);
    cg_check_backing(d, v.stored, error);
    double chunk_bytes = (double)cg_kind_size(d->decoding.kind);
    for (int a = 0; a < d->whole.axes; a++)
        chunk_bytes *= (double)d->chunk[a];
    if (chunk_bytes > 0x1p32 || (chunk_bytes == 0 && strncmp(d->layout, "chunked", 7) == 0))
        cg_fail(error, "%s: its chunks are empty or larger than the limit of 4 GiB", d->name);
    /* A large chunk without filters is best read in parts, which HDF5 does. */
    h->own_chunks &= h->standard && (h->filter_count > 0 || chunk_bytes <= 8 * CG_MIB);
    d->whole_chunks = h->own_chunks || h->filter_count > 0;
    if (cg_ok(error) && v.sources > 0)
        check_even_sources(d, &s, error);
    else if (cg_ok(error) && h->filter_count > 0 && !h->own_chunks)
        reopen(d, &s, cg_dataset_access(&s, (int64_t)chunk_bytes + CG_MIB));
    if (cg_ok(error))
        find_bytes(d, &s, error);
    return cg_hdf_conclude(&s, d->name, "check its storage", error);
}
