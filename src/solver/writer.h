/* Fields on their way from the device to a result that takes several: the components of a flux, or snapshots in time.
 * Calls are collective, and the memory is the job's. */
#ifndef CG_WRITER_H
#define CG_WRITER_H

#include "solver/system.h"

typedef struct {
    const cg_system *sys;
    cg_plan plan;     /* of one field */
    bool stacked;     /* the result has one more axis, its first, with a field at each index */
    bool one_owner;   /* it lies in memory, where each such field is one rank's */
    void *buffers[2]; /* one is written while the other fills, or while the solver goes on */
    int64_t tiles;    /* that were put */
    cg_box watched;   /* a part of the result, none at first; `hash` covers this rank's values in it */
    uint64_t hash;
} cg_field_writer;

/* Plans and opens a described result, within half of the system's transfer memory. */
bool cg_writer_open(cg_field_writer *writer, const cg_system *sys, cg_result *result);

/* Writes a field of the system's type to a dataset of that result; at `index`, if it is stacked. */
void cg_writer_put(cg_field_writer *writer, cg_result *dataset, const void *field, int64_t index);

/* Fails the check unless the watched part of the finished result holds what was put there. */
void cg_writer_verify(cg_field_writer *writer, const cgdist_array *written);

#endif
