/* The spill of io/read/spill.h for a whole series of files. A file's own is lost each time that it is closed, so
 * without this one every pass over the series would decode it again. Nothing here is collective. */
#ifndef CG_SPILLING_H
#define CG_SPILLING_H

#include "array/array.h"
#include "io/read/reading.h"

typedef void cg_box_reader(const cgdist_array *array, const cg_box *box, cgdist_dtype type, void *out);

/* It points into itself, so it must stay in its place. cg_dataset_rest(&dataset) frees all that it holds. */
typedef struct {
    cg_dataset dataset; /* only what the spill asks of one */
    cg_workspace space;
    const cgdist_array *array;
    cg_box_reader *read;
} cg_spilling;

/* For an array that reads alone, by `read`. */
void cg_spilling_start(cg_spilling *spilling, const cgdist_array *array, cg_box_reader *read);

void cg_spilling_read(cg_spilling *spilling, const cg_box *box, cgdist_dtype type, void *out);

#endif
