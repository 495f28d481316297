/* Where the transform applies, and where `auto` takes it. Not collective; the ranks and the device play no part. */
#ifndef CG_TRANSFORM_CHOICE_H
#define CG_TRANSFORM_CHOICE_H

#include "solver/description.h"

/* Settles CGDIST_AUTO_METHOD, and refuses CGDIST_TRANSFORM with the cause where it does not apply. The options must
 * still be the caller's, without defaults for the iterations. */
bool cg_choose_method(cg_description *description);

#endif
