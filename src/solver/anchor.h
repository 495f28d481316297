/* The anchoring rule. A region that touches no fixed value has no one solution: beside anchored regions it is left as
 * it is, and where there are none, its sources must balance and its mean is made zero. Collective; the regions last as
 * long as the system. */
#ifndef CG_ANCHOR_H
#define CG_ANCHOR_H

#include "solver/system.h"

/* Applies the rule to a loaded system. */
bool cg_system_anchor(cg_system *sys);

/* Gives u a mean of zero, and rounds it to the result's type, where those are due. Gives whether either was. */
bool cg_system_settle(cg_system *sys);

#endif
