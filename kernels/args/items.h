/* What the per-item kernels have in common. Each is a function of one number, which every back end runs over a range:
 * a node of a graph, say, or a few cells of a grid.
 *
 * A new one needs three things: a struct cg_NAME_args whose first member is `cg_items items`; a function in a header
 * that shared/item_kernels.h includes; and a line in args/item_kernels.h. The function is
 *
 *     CG_INLINE void cg_NAME_item(const cg_NAME_args *a, int64_t i);
 *
 * An item that is one long sum, over a row of a matrix, is listed as a row and has three functions, so that a GPU can
 * give it a warp: its terms' numbers, one term, and what to do with their sum.
 *
 *     CG_INLINE cg_row cg_NAME_row(const cg_NAME_args *a, int64_t i);
 *     CG_INLINE double cg_NAME_term(const cg_NAME_args *a, int64_t i, uint32_t term);
 *     CG_INLINE void cg_NAME_store(const cg_NAME_args *a, int64_t i, double sum);
 *
 * Items run in any order, so none may read what another writes, except through shared/atomic.h. */
#ifndef CG_ARGS_ITEMS_H
#define CG_ARGS_ITEMS_H

#include "base/base.h"

typedef struct {
    int64_t begin, end; /* there may be none */
} cg_items;

/* A row's sum has one order: lane l adds terms l, l + 32, ... in turn, and the lanes are added in turn. */
enum { CG_ROW_LANES = 32 };
typedef struct {
    uint32_t begin, end;
} cg_row;

/* Replaces each value with the sum of those before it, modulo 2^32. This kernel is the back ends' own. */
typedef struct {
    uint32_t *values;
    int64_t count;
} cg_scan_args;

/* out[i] = values[places[i]] */
typedef struct {
    cg_items items;
    const uint32_t *values;
    const int64_t *places;
    uint32_t *out;
} cg_pick_args;

#endif
