/* What the sources of arrays share. A source is a struct that starts with a cgdist_array, and a cg_source table. */
#ifndef CG_SOURCE_H
#define CG_SOURCE_H

#include "array/array.h"

/* Not collective. A copy on the heap of a source's struct, with one reference; NULL after any failure on this rank.
 * It takes a reference of its own to the prototype's metadata. */
void *cg_array_new(const cgdist_array *prototype, size_t size);

/* Not collective. The start of a source's struct for the stack, with the name, the shape and the order of `model`. */
cgdist_array cg_array_shaped_like(const cg_source *source, const cgdist_array *model, cgdist_dtype type);

/* Collective. Ends a public call: hands `a` to the caller if all ranks have theirs, and else frees it. */
cgdist_status cg_array_deliver(cgdist_context *context, cgdist_array *a, cgdist_array **array);

/* Not collective. Fails unless a caller's type and shape can be an array's. */
bool cg_valid_description(cgdist_context *context, cgdist_dtype type, int axes, const int64_t *shape);

/* A `read` for a source that yields only the type `own`, through `yield`. That is called once on every rank, with an
 * empty box after a failure. */
typedef void cg_yield(const cgdist_array *array, const cg_box *box, void *out);
void cg_read_converted(const cgdist_array *array, cg_yield *yield, cgdist_dtype own, const cg_box *box,
                       cgdist_dtype type, void *out);

/* The `visit_files` of a source with none. */
void cg_no_files(const cgdist_array *array, cg_file_visitor *visit, void *user);

#endif
