#include "io/read/deferred.h"
#include "io/read/formats.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    char file[PATH_MAX];
    const char *path;
    struct stat status;
    cg_dataset *dataset;
} deferred;

static bool is_unchanged(const deferred *d) {
    struct stat now;
    return stat(d->file, &now) == 0 && now.st_ino == d->status.st_ino && now.st_size == d->status.st_size &&
           memcmp(&now.st_mtim, &d->status.st_mtim, sizeof now.st_mtim) == 0;
}

static bool read_box(const cg_variable *v, const cg_box *box, void *out, cg_error *error) {
    deferred *d = v->state;
    if (!is_unchanged(d))
        return cg_fail(error, "%s has changed or gone since it was opened, and its coordinate %s is needed", d->file,
                       d->path);
    if (!d->dataset && !(d->dataset = cg_dataset_open_in(d->file, d->path, true, error)))
        return false;
    const cgdist_dtype type = cg_kind_is_integer(v->type.kind) ? CGDIST_I64 : CGDIST_F64;
    void *wide = cg_calloc(error, cg_box_size(box), (size_t)cg_size_of(type));
    const bool read = wide && cg_dataset_read(d->dataset, box, type, wide, 1, error);
    for (int64_t i = 0, count = cg_box_size(box); read && i < count; i++)
        cg_set_value(v->type.kind, out, i, cg_value_at(cg_kind_of(type), wide, i));
    free(wide);
    return read;
}

static void release(void *state) {
    deferred *d = state;
    cg_error ignored = {0}; /* a file that was only read loses nothing if closing it fails */
    cg_dataset_close(d->dataset, &ignored);
}

void cg_defer_values(cg_store *store, cg_variable *v, const char *file, const char *path) {
    deferred *d = cg_store_calloc(store, 1, sizeof *d);
    if (!d || !cg_store_keep(store, d, release))
        return;
    if (!realpath(file, d->file) || stat(d->file, &d->status) != 0)
        cg_fail(store->error, "cannot find %s again: %s", file, strerror(errno));
    d->path = path;
    v->read = read_box;
    v->state = d;
}
