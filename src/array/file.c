#include "array/file.h"
#include "array/source.h"
#include "io/read/companions.h"
#include "io/read/conventions.h"
#include "io/read/formats.h"
#include "io/read/tiff/reader.h"
#include "runtime/log.h"

#define DECOMPRESSION_OPERATIONS 10 /* for each byte that comes out */

typedef struct {
    cgdist_array array;
    cg_dataset *dataset;
} file_array;

static cg_dataset *dataset_of(const cgdist_array *a) {
    return ((const file_array *)a)->dataset;
}

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_dataset_read(dataset_of(a), box, type, out, a->context->device.threads, &a->context->error);
}

static void visit_files(const cgdist_array *a, cg_file_visitor *visit, void *user) {
    const cg_dataset *d = dataset_of(a);
    for (int i = 0; i < d->file_count; i++)
        visit(user, &d->files[i], d->name);
}

static const int64_t *chunk(const cgdist_array *a) {
    return dataset_of(a)->chunk;
}

static double decode_cost(const cgdist_array *a) {
    const cg_dataset *d = dataset_of(a);
    const double bytes = (double)cg_box_size(&d->whole) * (double)cg_kind_size(d->decoding.kind);
    return d->compressed ? DECOMPRESSION_OPERATIONS * bytes : 0;
}

static const cg_metadata *metadata(const cgdist_array *a) {
    return cg_read_metadata(dataset_of(a), &a->context->error);
}

static void destroy(cgdist_array *a) {
    cg_error ignored = {0}; /* a file that was only read loses nothing if closing it fails */
    cg_dataset_close(dataset_of(a), &ignored);
}

static const cg_source file_source = {.read = read_box,
                                      .visit_files = visit_files,
                                      .chunk = chunk,
                                      .decode_cost = decode_cost,
                                      .metadata = metadata,
                                      .destroy = destroy};

cgdist_array *cg_array_of_dataset(cgdist_context *c, cg_dataset *d) {
    if (!d)
        return NULL;
    const file_array prototype = {{.source = &file_source,
                                   .context = c,
                                   .name = d->name,
                                   .units = d->units,
                                   .path = d->path,
                                   .whole = d->whole,
                                   .scalar = d->scalar,
                                   .column_major = d->column_major,
                                   .reads_alone = true,
                                   .type = cg_natural_type(&d->decoding)},
                                  d};
    cgdist_array *a = cg_array_new(&prototype.array, sizeof prototype);
    if (!a)
        cg_dataset_close(d, &c->error);
    return a;
}

static void report(const cgdist_context *c, const cg_dataset *d, cg_findings *found) {
    if (d->doubts & ~found->doubts & CG_MAY_BE_HIDDEN)
        cg_format(found->range.text, sizeof found->range.text, "%s", d->range);
    found->doubts |= d->doubts;
    for (int level = 0; level < CG_COUNT(d->remark); level++)
        if (*d->remark[level] && !found->said[level]) {
            cg_say(c, (cgdist_level)level, "%s: %s", d->name, d->remark[level]);
            found->said[level] = true;
        }
}

cgdist_array *cg_array_in_file(const cg_opening *opening, const char *name) {
    cgdist_context *c = opening->context;
    cg_dataset *d = cg_ok(&c->error) ? cg_dataset_open(name, opening->flags & CGDIST_RAW, &c->error) : NULL;
    if (d)
        cg_add_missing(d, &opening->fill);
    if (d && opening->masked)
        cg_dataset_mask(d);
    if (d && opening->findings)
        report(c, d, opening->findings);
    return cg_array_of_dataset(c, d);
}

static bool is_compressed(const cgdist_array *a) {
    return a && a->source == &file_source && dataset_of(a)->compressed;
}

void cg_read_abreast(const cg_box_read *reads, int count, cgdist_dtype type) {
    cg_error errors[CG_MOST_ABREAST];
    assert(count <= CG_MOST_ABREAST);
    if (count > 1) {
#pragma omp parallel for num_threads(count) schedule(dynamic)
        for (int i = 0; i < count; i++) {
            errors[i] = (cg_error){0};
            if (is_compressed(reads[i].array))
                cg_dataset_read(dataset_of(reads[i].array), &reads[i].box, type, reads[i].out, 1, &errors[i]);
        }
    }
    for (int i = 0; i < count; i++) {
        const cgdist_array *a = reads[i].array;
        if (a && (count == 1 || !is_compressed(a)))
            cg_array_read(a, &reads[i].box, type, reads[i].out);
        else if (a && !cg_ok(&errors[i]))
            cg_fail(&a->context->error, "%s", errors[i].text);
    }
}

bool cg_array_is_image(const cgdist_array *a) {
    return a->source == &file_source && dataset_of(a)->format == &cg_tiff_format && a->whole.axes == 2;
}
