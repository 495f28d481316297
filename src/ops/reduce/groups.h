/* The groups of a reduction: the labels that occur in an array of whole numbers. Every rank holds the whole list. */
#ifndef CG_REDUCE_GROUPS_H
#define CG_REDUCE_GROUPS_H

#include "stream/inputs.h"

typedef struct {
    int64_t label, size;
    int64_t from, to; /* the rows of the labels' array in which it occurs lie from one up to the other */
} cg_group;

typedef struct {
    const cgdist_array *labels; /* on the input's axes, with length 1 where they are broadcast */
    cg_group *group;            /* in rising order; the job's scratch */
    int64_t count;
    bool along_one_axis; /* the labels run along one axis, so a part of the input may hold only some groups */
    bool consecutive;    /* and the groups follow each other along it */
} cg_groups;

/* Collective. Fails on a label that is no whole number, and if all are missing. */
bool cg_groups_find(cg_job *job, const cgdist_array *labels, cg_groups *groups);

/* Collective. The group of each cell in a box of the labels, or -1. `room` has 8 bytes for each. */
void cg_groups_read(const cg_groups *groups, const cg_box *box, void *room, int32_t *out);

#endif
