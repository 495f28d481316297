/* The serial path for expressions. It takes the nodes as they are, with no program and no slots. */
#ifndef CG_CHECK_EXPRESSION_H
#define CG_CHECK_EXPRESSION_H

#include "base/box.h"
#include "base/expression.h"

typedef struct {
    const cg_expression *expression;
    int root;           /* the node that is wanted */
    const cg_box *box;  /* of the cells */
    const cg_box *held; /* of each input: the same, or 1 long where it repeats */
    void *const *inputs;
    /* A function such as exp has no one right rounding. This gives the kernels' value, which is held against the C
     * library's before it is used. */
    double (*function)(cg_op op, cgdist_dtype type, double x, double y);
} cg_serial_formula;

/* Marks the nodes that a root needs, in an array of falses. */
void cg_mark_needed(const cg_expression *expression, int root, bool *needed);

typedef struct {
    int64_t cell;  /* the first that has no value, or -1 */
    bool overflow; /* of an integer there; else a function is inaccurate */
} cg_serial_fault;

/* Fills `out` up to the first fault. A lack of memory goes to `error`. */
cg_serial_fault cg_serial_expression(const cg_serial_formula *formula, void *out, cg_error *error);

#endif
