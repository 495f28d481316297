/* From the names in an expression to arrays that are lined up: inputs, their coordinates, and look-ups by date. */
#ifndef CG_CALC_OPERANDS_H
#define CG_CALC_OPERANDS_H

#include "ops/calc/types.h"
#include "stream/inputs.h"

/* The arrays are the job's, or the caller's. */
typedef struct {
    cg_referent meaning[CGDIST_MAX_INPUTS];       /* of each reference */
    const cgdist_array *array[CGDIST_MAX_INPUTS]; /* in the frame's axes, but 1 long where it repeats */
    int arrays;
    const cgdist_array *frame;
} cg_operands;

/* Collective. Makes the job's inputs of those given, and fills `operands`, which starts as zeros. */
bool cg_find_operands(cg_job *job, const cg_syntax *syntax, const cgdist_input *inputs, int count,
                      cg_operands *operands);

#endif
