/* What of an array is drawn, which way up, and what it is called. Not collective. */
#ifndef CG_PLANE_H
#define CG_PLANE_H

#include "array/array.h"
#include "base/text.h"

/* A view of one axis for a line, or of two for a heat map, whose first row is the top; or NULL. `flipped` tells
 * whether that row is the array's last. */
cgdist_array *cg_plane_of(const cgdist_array *array, const cgdist_plot_options *options, bool *flipped);

/* What the values are, and where the axes that are not drawn stand. */
void cg_title_of(const cgdist_array *plane, cg_text title[2]);

#endif
