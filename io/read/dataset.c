#include "io/read/dataset.h"
#include "io/read/format.h"

#include <stdio.h>
#include <stdlib.h>

static void free_dataset(cg_dataset *d) {
    free(d->state);
    free(d->files);
    free(d->units);
    free(d->name);
    free(d->path);
    free(d);
}

cg_dataset *cg_dataset_new(const cg_file_format *format, const char *path, const char *dataset, size_t state_size,
                           cg_error *error) {
    cg_dataset *d = cg_calloc(error, 1, sizeof *d);
    if (!d)
        return NULL;
    d->format = format;
    d->state = cg_calloc(error, 1, state_size);
    d->path = cg_strdup(error, path);
    if (asprintf(&d->name, "%s%s%s", path, *dataset ? ":" : "", dataset) < 0) {
        d->name = NULL;
        cg_fail(error, "out of host memory");
    }
    if (d->state && d->path && d->name)
        return d;
    free_dataset(d);
    return NULL;
}

void cg_dataset_close(cg_dataset *d, cg_error *error) {
    if (!d)
        return;
    d->format->close(d, error);
    free_dataset(d);
}

bool cg_dataset_read(cg_dataset *d, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error) {
    if (!cg_ok(error) || cg_box_size(box) == 0)
        return cg_ok(error);
    return d->format->read(d, box, type, out, threads, error);
}

bool cg_dataset_numbers(const cg_dataset *d, const char *attribute, long double *values, int count) {
    return d->format->numbers && d->format->numbers(d, attribute, values, count);
}
