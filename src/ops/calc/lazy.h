/* The array of an expression that is worked out as it is read, so that another operation can stream it. Inputs in files
 * arrive on the host, so the CPU's kernel does the work; it has the bits of the GPU's. */
#ifndef CG_CALC_LAZY_H
#define CG_CALC_LAZY_H

#include "ops/calc/compile.h"
#include "ops/calc/operands.h"
#include "stream/result.h"

/* Not collective. For a described result of one dataset. `check_cost` is the serial path's work for a cell. Gives NULL
 * after a failure. */
cgdist_array *cg_lazy_array(const cg_result *result, const cg_operands *operands, const cg_expression *expression,
                            const cg_program *program, double check_cost);

#endif
