/* An element-wise expression whose types are settled. The kernels' compiler and the serial path both start from it. */
#ifndef CG_EXPRESSION_H
#define CG_EXPRESSION_H

#include "base/text.h"

/* Operations by what they take and give. Operands have one type, which is also that of the result, unless noted. */
#define CG_FOR_ANY_TYPE(X) X(ADD) X(SUBTRACT) X(MULTIPLY) X(NEGATE) X(ABS) X(MIN) X(MAX)
#define CG_FOR_FLOATS(X) X(DIVIDE) X(SQRT) X(FLOOR) X(CEIL) X(ROUND) X(EXP) X(HYPOT)
#define CG_LONG_FOR_ANY_TYPE(X) X(MODULO) X(POWER) /* an integer's exponent is not negative */
#define CG_LONG_FOR_FLOATS(X) X(LOG) X(LOG10) X(SIN) X(COS) X(TAN) X(ATAN2)
#define CG_COMPARISONS(X) X(LESS) X(AT_MOST) X(EQUAL) X(UNEQUAL) /* they give a truth value: an i32 that is 0 or 1 */

/* Whether `op` is in one of those lists. */
#define CG_OP_BIT(name) | UINT64_C(1) << CG_OP_##name
#define CG_IS_AMONG(op, list) ((0 list(CG_OP_BIT)) >> (op)&1)

#define CG_ENUMERATE(name) CG_OP_##name,
#define CG_LISTED(X) CG_FOR_ANY_TYPE(X) CG_FOR_FLOATS(X) CG_COMPARISONS(X) CG_LONG_FOR_ANY_TYPE(X) CG_LONG_FOR_FLOATS(X)
typedef enum {
    CG_OP_INPUT,
    CG_OP_NUMBER,
    CG_OP_WHERE,   /* the first operand where the third, a truth value, is 1; else the second */
    CG_OP_CONVERT, /* to f64 from any type, and to any type from i32 */
    CG_OP_STORE,   /* only in a kernel's program */
    CG_LISTED(CG_ENUMERATE) CG_OPS
} cg_op;
#undef CG_ENUMERATE

enum { CG_NO_NODE = -1, CG_MOST_NODES = 4 * CGDIST_MAX_OPERATIONS };

typedef struct {
    cg_op op;
    cgdist_dtype type; /* of its value */
    int operand[3];    /* earlier nodes, or CG_NO_NODE */
    int input;
    cg_number number; /* which its type can hold, if only rounded */
    int at;           /* where in the text it was written, in bytes */
} cg_node;

typedef struct {
    cg_node node[CG_MOST_NODES];
    int nodes;
    /* Each is worked out in every cell, in this order. The last `results` of them are given out. */
    int statement[CGDIST_MAX_OPERATIONS];
    int statements, results;
} cg_expression;

static inline const cg_node *cg_result_node(const cg_expression *e, int result) {
    return &e->node[e->statement[e->statements - e->results + result]];
}

#endif
