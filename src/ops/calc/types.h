/* Giving each operation of an expression its type. This is pure. */
#ifndef CG_CALC_TYPES_H
#define CG_CALC_TYPES_H

#include "ops/calc/parse.h"

/* What a reference stands for: a number, or else the input of that index and type. */
typedef struct {
    const cg_number *number;
    int input;
    cgdist_dtype type;
} cg_referent;

/* Fills `expression`, which starts as zeros, with all the statements as results. Conversions become nodes, and what
 * has only numbers is worked out. Unless `forced` is CGDIST_DTYPE_AUTO, it is the type of every input and operation. */
bool cg_settle_types(const cg_syntax *syntax, const cg_referent *meanings, cgdist_dtype forced,
                     cg_expression *expression, cg_error *error);

#endif
