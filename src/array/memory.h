/* Arrays that lie in the ranks' memory, on the host or the device, as one slab of whole rows for each rank. Making
 * one is not collective, but all ranks must describe it alike. */
#ifndef CG_MEMORY_ARRAY_H
#define CG_MEMORY_ARRAY_H

#include "array/array.h"

typedef struct {
    cgdist_array array;
    cg_partition partition;
    cg_box frame; /* how `data` is laid out: this rank's slab, perhaps with halos and padding; or all of it, if it reads
                     alone */
    void *data;   /* on the device if array.on_device */
    int64_t element_size; /* that of the type, but for a field of flags, which is only read as its own type */
    int64_t *starts;      /* of an uneven partition, for free() */
    cg_buffer *buffer;    /* holds `data`; NULL in a view */
} cg_memory_array;

/* A view for the stack, of memory that the caller keeps alive. It is not freed. Its frame is the bare slab and its
 * elements are of its type, until the caller says otherwise. */
cg_memory_array cg_memory_view(cgdist_context *context, const cg_box *whole, cgdist_dtype type,
                               const cg_partition *partition, const void *data, bool on_device);

/* An array for cgdist_free, as `view` describes it, with its own reference to the buffer in which the view's data lie.
 * Gives NULL after any failure on this rank. */
cgdist_array *cg_array_in_buffer(const cg_memory_array *view, cg_buffer *buffer);

/* The same in a new buffer that fits the view's frame; the view's data are ignored. On the host it holds zeros. */
cgdist_array *cg_array_in_new_buffer(const cg_memory_array *view);

/* Copies a tile of this rank's slab, from the host, into an array in memory. */
void cg_memory_store(cgdist_array *array, const cg_box *tile, const void *values);

/* This rank's rows of any array: as it is cut, if it lies in memory, and else of an even cut. */
cg_box cg_own_slab(const cgdist_array *array);

#endif
