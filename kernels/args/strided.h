/* Copying between any two layouts, to a working type that holds the values. */
#ifndef CG_ARGS_STRIDED_H
#define CG_ARGS_STRIDED_H

#include "kernels/args/items.h"

enum { CG_STRIDED_RUN = 8 };

/* Items are counted through the axes, the last fastest. Each takes a run of elements along `run_axis`; where that is
 * the source's closest and the last is the target's, a transpose uses all that it loads. Strides are in elements. */
typedef struct {
    cg_items items;
    int axes, run_axis;
    int64_t count[CGDIST_MAX_AXES], from_stride[CGDIST_MAX_AXES], to_stride[CGDIST_MAX_AXES];
    const void *from;
    void *to;
    cgdist_element element; /* of `from` */
    cgdist_dtype type;      /* of `to` */
} cg_copy_strided_args;

#endif
