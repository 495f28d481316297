/* Lining a job's inputs up: by the names of their axes, by NumPy's rule, and by their coordinates. It follows
 * options.align, and says the notes and warnings. The views that it makes are the job's. */
#ifndef CG_LINE_UP_H
#define CG_LINE_UP_H

#include "stream/inputs.h"

typedef enum {
    CG_STRETCH,     /* each view has the frame's shape */
    CG_KEEP_SHORT,  /* it has the frame's axes, but a length of 1 where it would be broadcast */
    CG_NO_BROADCAST /* shapes that differ are then no failure, but the outcome CGDIST_DIFFERENT */
} cg_stretch;

/* Collective. Replaces each input that is not a number by its view; one that fits stays itself. Gives the frame, an
 * array with the shape, dimensions and coordinates of the result; or NULL, on all ranks alike. */
const cgdist_array *cg_job_line_up(cg_job *job, cg_stretch stretch);

/* Collective. Adds one more input, lined up with a frame that it may not enlarge, and gives it; or NULL. */
const cgdist_array *cg_job_line_up_to(cg_job *job, const cgdist_array *array, const cgdist_array *frame,
                                      cg_stretch stretch);

/* Hands an array to the job, which frees it at its end. Gives it back, or NULL after a failure. Takes NULL. */
const cgdist_array *cg_job_keep(cg_job *job, cgdist_array *array);

#endif
