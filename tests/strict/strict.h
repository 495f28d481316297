/* The strict back end stands in for a GPU in tests. It wraps the CPU one, but its memory cannot be touched by the host,
 * starts poisoned, and is only worked on when a sync needs it, so that a missing copy or wait gives a crash or a wrong
 * answer. It can also fail a call, or corrupt a result.
 *
 * The environment:
 *   CUDA_VISIBLE_DEVICES     the GPUs that it pretends to have (one by default)
 *   CGDIST_STRICT_AWARE      lets MPI at its memory, as a CUDA-aware MPI may
 *   CGDIST_STRICT_FAIL       RANK,N fails call number N on that rank, counting from 1
 *   CGDIST_STRICT_CORRUPT    RANK,N spoils one value of the Nth kernel that computes a result */
#ifndef CG_STRICT_H
#define CG_STRICT_H

#include <stdint.h>

/* Counts from 0 again, with these faults; 0 is none. */
void cg_strict_arm(int64_t fail_at, int64_t corrupt_at);
int64_t cg_strict_calls(void);
int64_t cg_strict_kernels(void);
int cg_strict_live_allocations(void);

#endif
