/* The exact totals of a whole array, or of the distances between two, from one streamed and checked pass. */
#ifndef CG_OPS_SUMMARY_H
#define CG_OPS_SUMMARY_H

#include "stream/inputs.h"

/* What a tile, a slab or the array comes to. The kernels fill the first two members. */
typedef struct {
    cg_stats stats;
    int64_t differing;
    int64_t largest, largest_at; /* the bits of the largest distance, NaN above all, and its first place */
} cg_summary;

typedef struct {
    const cgdist_array *a, *b; /* inputs of the job; with a `b`, the totals are of the distances */
    cgdist_dtype type;
    bool squares;
    double atol, rtol; /* within which a pair does not differ */
} cg_summary_request;

/* Collective. Gives every rank the totals, or false in a dry run or if the pass failed. The verdict of the serial check
 * waits for the job's next agreement. */
bool cg_summarise(cg_job *job, const cg_summary_request *request, cg_summary *total);

#endif
