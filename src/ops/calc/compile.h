/* From a typed expression to the kernel's program. This is pure. */
#ifndef CG_CALC_COMPILE_H
#define CG_CALC_COMPILE_H

#include "base/box.h"
#include "kernels/args/calc.h"
#include "ops/calc/parse.h"

typedef struct {
    cg_calc_args args;               /* all but the shape and the addresses */
    int node[CGDIST_MAX_OPERATIONS]; /* that each instruction comes from */
} cg_program;

/* `program` starts as zeros. The expression uses each input up to its highest. */
bool cg_compile(const cg_syntax *syntax, const cg_expression *expression, cg_program *program, cg_error *error);

/* Sets the shape of a launch, from its tile and the box that each input holds: the same, or 1 long where it repeats. */
void cg_shape_launch(cg_calc_args *args, const cg_box *tile, const cg_box *held);

#endif
