/* Ranks that share a GPU take turns on it. Left to itself, the driver interrupts their kernels to slice the time, and
 * saving a kernel's registers and shared memory costs a tenth of the speed. */
#ifndef CG_TURNS_H
#define CG_TURNS_H

#include "runtime/job.h"

/* These enclose a turn, and are collective over the ranks of one GPU. Those go round in order of rank, as many times
 * each, and say which time round is the first and the last. Nothing in a turn may wait for another rank. Its end waits
 * for the main stream. Where ranks do not take turns, neither does anything. */
void cg_begin_turn(cg_job *job, bool first);
void cg_end_turn(cg_job *job, bool last);

#endif
