/* The solvers take their spacing from the options alone, which someone whose file has coordinates may not expect. */
#ifndef CG_SPACING_H
#define CG_SPACING_H

#include "solver/description.h"

/* Says so if the spacing is the default, and the coordinates are lengths that give another. Not collective. */
void cg_note_spacing(const cg_description *description);

#endif
