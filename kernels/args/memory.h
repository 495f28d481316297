/* Copying and clearing memory. */
#ifndef CG_ARGS_MEMORY_H
#define CG_ARGS_MEMORY_H

#include "base/base.h"

enum { CG_ROW_ALIGN = 16 }; /* bytes: the rows of matrices and the lines of grids start on multiples of it */

/* `lines` runs of `bytes`, between device and pinned memory in any direction. */
typedef struct {
    void *to;
    const void *from;
    int64_t bytes, lines, to_stride, from_stride;
} cg_copy_args;

typedef struct {
    void *memory;
    int64_t bytes;
} cg_zero_args;

#endif
