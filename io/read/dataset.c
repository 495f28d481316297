#include "io/read/dataset.h"
#include "base/text.h"
#include "io/read/format.h"
#include "io/read/pieces.h"

#include <stdio.h>
#include <stdlib.h>

static void free_dataset(cg_dataset *d) {
    cg_free_workspaces(d);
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

bool cg_check_shape(const cg_dataset *d, cg_error *error) {
    bool empty = false;
    for (int a = 0; a < d->whole.axes; a++)
        empty |= d->whole.count[a] == 0;
    return cg_shape_valid(d->whole.axes, d->whole.count) ||
           cg_fail(error, "%s is %s: its shape is %s", d->name,
                   empty ? "empty" : "larger than the limit of 2^48 elements",
                   cg_shape_text(d->whole.axes, d->whole.count).text);
}

bool cg_check_backing(const cg_dataset *d, int64_t stored_bytes, cg_error *error) {
    const int64_t count = cg_box_size(&d->whole);
    return count <= CG_LARGEST_HOLLOW || stored_bytes >= count / CG_ELEMENTS_PER_BYTE ||
           cg_fail(error,
                   "%s declares the shape %s but stores only %s; beyond 2^35 elements, the limit is %d for each "
                   "stored byte",
                   d->name, cg_shape_text(d->whole.axes, d->whole.count).text, cg_bytes_text((double)stored_bytes).text,
                   CG_ELEMENTS_PER_BYTE);
}

void cg_name_type(cg_dataset *d, int bits, bool big_endian) {
    const cg_kind kind = d->decoding.kind;
    const char *letter = !cg_kind_is_integer(kind) ? "f" : cg_kind_is_unsigned(kind) ? "u" : "i";
    cg_append(d->type, sizeof d->type, "%s%d%s", letter, bits, big_endian ? " big-endian" : "");
}

cgdist_dataset_info cg_dataset_info(const cg_dataset *d, const char *name, const char *problem) {
    const int axes = d->whole.axes ? d->whole.axes : -1;
    return (cgdist_dataset_info){.name = name,
                                 .type = d->type,
                                 .layout = d->layout,
                                 .filters = d->filters,
                                 .problem = problem,
                                 .dtype = problem ? CGDIST_DTYPE_AUTO : cg_natural_type(&d->decoding),
                                 .axes = d->scalar ? 0 : axes,
                                 .shape = d->whole.count,
                                 .column_major = d->column_major};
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
