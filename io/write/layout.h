/* The description of a dataset that is to be written. It borrows all that it points to. */
#ifndef CG_LAYOUT_H
#define CG_LAYOUT_H

#include "io/read/dataset.h"

/* Text, or else one or more numbers. */
typedef struct {
    const char *name, *text;
    const int64_t *integers;
    const double *reals;
    int count;
} cg_attribute;

typedef struct {
    const char *name; /* with a leading slash */
    cg_box whole;
    bool scalar;
    cgdist_dtype type;
    int compress;
    int64_t chunk[CGDIST_MAX_AXES]; /* when compressed; tiles are whole chunks, cut only by the array's edges */
    int64_t tile_size;              /* the most elements in one tile */
    const cg_attribute *attributes;
    int attribute_count;
    const cg_attribute *late_attributes; /* their values are taken when the output is finished */
    int late_count;
    cg_dimension dimensions[CGDIST_MAX_AXES]; /* whose names and coordinates the axes inherit */
} cg_output_dataset;

#endif
