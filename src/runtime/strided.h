/* Values that lie in memory with a fixed stride along each axis. Nothing here is collective. */
#ifndef CG_STRIDED_H
#define CG_STRIDED_H

#include "kernels/device.h"

typedef struct {
    void *data; /* the first element */
    cgdist_element element;
    int64_t stride[CGDIST_MAX_AXES]; /* in elements */
} cg_strided;

cgdist_element cg_element_of(cgdist_dtype type);
int64_t cg_element_size(cgdist_element element);

/* A box in a buffer that is laid out as `frame`. */
cg_strided cg_strided_in(const void *buffer, const cg_box *frame, const cg_box *box, cgdist_element element);

/* Whether a box of this shape lies in C order without gaps. */
bool cg_is_dense(const cg_strided *values, const cg_box *box);

/* Queues a copy within the device's memory, to a working type that holds every value. */
void cg_copy_strided(cg_device *device, cg_stream stream, const cg_box *box, const cg_strided *to, cgdist_dtype type,
                     const cg_strided *from);

#endif
