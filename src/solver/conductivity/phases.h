/* An image of labels, seen as an array of k. It maps each box as that is read, and can count the labels on the way. */
#ifndef CG_PHASES_H
#define CG_PHASES_H

#include "array/array.h"
#include "runtime/job.h"

enum { CG_LABEL_SLOTS = 4 * CGDIST_MOST_LABELS };

/* A hash table. Once it is full, it takes no more labels. */
typedef struct {
    struct {
        int64_t label, cells;
        double k;
        bool used, listed;
    } slots[CG_LABEL_SLOTS];
    int count;
    bool overflowed;
} cg_label_table;

/* For the stack; it borrows the image. */
typedef struct {
    cgdist_array array;
    const cgdist_array *image;
    cg_label_table listed;
    cg_label_table *seen; /* unless NULL, counts the cells that this rank reads; it starts as a copy of `listed` */
} cg_phase_map;

/* Not collective. Refuses a k that is negative or not finite, and too many phases. For one label the later wins. */
bool cg_map_phases(cg_phase_map *map, const cgdist_array *image, const cgdist_phase *phases, int count);

/* Collective. Once the ranks have read each cell once: puts the labels' shares in the report, and stops counting. */
void cg_report_labels(cg_phase_map *map, cg_job *job);

#endif
