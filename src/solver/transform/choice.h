/* Where the transform applies, and where `auto` takes it. Not collective; the ranks and the device play no part. */
#ifndef CG_TRANSFORM_CHOICE_H
#define CG_TRANSFORM_CHOICE_H

#include "kernels/args/grid.h"

/* Settles CGDIST_AUTO_METHOD, and refuses CGDIST_TRANSFORM with the cause where it does not apply. `options` are the
 * caller's, without defaults for the iterations; `stored_axis` names the grid's axes. */
bool cg_choose_method(cgdist_method *method, const cg_operator *op, const cgdist_solver_options *options,
                      const int stored_axis[3], cg_error *error);

#endif
