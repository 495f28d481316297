/* Weights and labels that come from a coordinate: the cosine of the latitude, and the parts of dates. Each is an array
 * on the input's axes that is long in only one, and that every rank holds whole, in the job's scratch. Making one is
 * collective. */
#ifndef CG_REDUCE_ALONG_H
#define CG_REDUCE_ALONG_H

#include "array/axes.h"
#include "stream/inputs.h"

typedef struct {
    cgdist_array array;
    int axis;
    double *values;
} cg_along;

bool cg_cosine_of_latitude(cg_job *job, const cgdist_array *a, cg_along *weights);

typedef struct {
    cg_along labels;
    cg_part part;
    cg_time_units units;
} cg_time_groups;

/* From such as "time.month". */
bool cg_parts_of_dates(cg_job *job, const cgdist_array *a, const char *text, cg_time_groups *groups);

#endif
