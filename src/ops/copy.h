/* Saving and loading arrays. */
#ifndef CG_COPY_H
#define CG_COPY_H

#include "stream/result.h"

/* Collective. Plans, opens, fills and finishes a described result from an array of its shape, and checks it in the
 * job's check mode. The buffers take `memory` bytes, or with 0 what the job allows. */
void cg_copy_to_result(cg_result *result, const cgdist_array *from, int64_t memory);

#endif
