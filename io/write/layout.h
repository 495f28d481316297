/* The description of a dataset that is to be written. It borrows all that it points to. */
#ifndef CG_LAYOUT_H
#define CG_LAYOUT_H

#include "metadata/metadata.h"

typedef struct {
    const char *name; /* with a leading slash */
    cg_box whole;
    bool scalar;
    bool netcdf; /* the file is to be that; alike in all of its datasets */
    cgdist_dtype type;
    int compress;
    int64_t chunk[CGDIST_MAX_AXES]; /* when compressed; tiles are whole chunks, cut only by the array's edges */
    int64_t tile_size;              /* the most elements in one tile */
    const cg_attribute *attributes; /* cgdist's own, which have the same types in every format */
    int attribute_count;
    const cg_attribute *late_attributes; /* their values are taken when the output is finished */
    int late_count;
    const cg_metadata *metadata; /* or NULL */
} cg_output_dataset;

#endif
