/* What a reduction along one axis is asked to do. It borrows the job and the input. Nothing here is collective. */
#ifndef CG_AXIS_REDUCTION_H
#define CG_AXIS_REDUCTION_H

#include "stream/inputs.h"

typedef struct {
    cg_job *job;
    const cgdist_array *a;
    cgdist_reduction op;
    cgdist_missing missing;
    int axis;
    int64_t length;    /* of the axis */
    cgdist_dtype type; /* in which the input is read */
    cg_axis_kind kind;
} cg_axis_reduction;

/* The part of the input behind some results: at most `length` values of each, from `first` along the axis. */
cg_box cg_axis_input(const cg_axis_reduction *r, const cg_box *results, int64_t first, int64_t length);

/* How far apart neighbours along the axis lie in a box of the input. */
int64_t cg_axis_stride(const cg_axis_reduction *r, const cg_box *box);

/* Records that the integer sum for element `i` of `results` does not fit. */
void cg_axis_overflowed(const cg_axis_reduction *r, const cg_box *results, int64_t i);

#endif
