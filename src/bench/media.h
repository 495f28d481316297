/* Media to solve on: smoothed noise, as it is or cut at a threshold. They depend on the shape alone, not on the ranks.
 */
#ifndef CG_MEDIA_H
#define CG_MEDIA_H

#include "runtime/context.h"

/* g is Gaussian, with a variance of 1, and smooth over about two cells. k is `below` where g is under the threshold,
 * and else `above`, times exp(spread * g). */
typedef struct {
    const char *name;
    double threshold, below, above, spread;
} cg_medium;

/* Collective. A cube of k in memory, for cgdist_free. */
cgdist_status cg_make_medium(cgdist_context *context, const cg_medium *medium, int64_t edge, cgdist_array **k);

#endif
