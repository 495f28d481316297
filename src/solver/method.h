/* A method of solving a system, as a table. `self` is the method's own state: `size` bytes that start as zeros, stay in
 * their place, and last from one solve to the next. All its memory comes from the arena or the job, and goes with the
 * solver. Entries that may be NULL say so. */
#ifndef CG_METHOD_H
#define CG_METHOD_H

#include "solver/stopping.h"

typedef struct {
    size_t size;
    int totals;      /* the most that one of its own sums over the system's domain has */
    bool repeatable; /* the serial check repeats its iterations; of any other method it checks the residual */
    bool needs_halo; /* its fields and the system's have one even on a single rank */

    /* Planning, which is not collective. It is also asked of other numbers of ranks than the job's. */

    /* The sweeps that it would fuse in one pass, which is then the halo's depth. If memory is short it gets 1. */
    int (*depth)(const cg_system *sys);
    /* Slabs must be multiples of so many rows. NULL is 1. */
    int64_t (*grain)(const cg_system *sys, int ranks);
    /* Takes its fields from the arena, for a system that is laid out, and gives the host memory that `create` will
     * take. It may be called many times; the last is with the real arena, which holds zeros. May be NULL. */
    int64_t (*lay_out)(void *self, cg_system *sys, int rank, cg_arena *arena);
    /* About what `create` will take of the device, for a system that is laid out. May be NULL. */
    int64_t (*later_bytes)(const cg_system *sys);

    /* Collective. Builds what lasts between solves, for a loaded and anchored system. May be NULL. */
    void (*create)(void *self, cg_system *sys);
    /* Not collective. What a checkpoint holds, beside the iteration and the reference. A new solve starts with zeros
     * in those numbers. */
    cg_saved_state (*state)(void *self, cg_system *sys);
    /* Collective. Iterates on sys->u until it has set stop->ending, with the true norm measured and u's halos valid;
     * or until that norm is not finite, or a failure. */
    void (*iterate)(void *self, cg_system *sys, cg_stopping *stop);
    /* Not collective. Frees what is not the job's, even if `create` never ran. May be NULL. */
    void (*destroy)(void *self);
} cg_method;

#endif
