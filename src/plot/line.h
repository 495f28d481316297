/* Drawing a series as a line. Not collective. */
#ifndef CG_LINE_H
#define CG_LINE_H

#include "plot/canvas.h"

/* `pairs` has the least and the greatest value of each bin, or NaN where the line has a gap. The frame's left ruler is
 * set here. The picture's pixels are for free(); they are NULL on failure. */
cg_picture cg_draw_line(cg_frame *frame, const double *pairs, int64_t bins, const double range[2], const char *units,
                        cg_error *error);

#endif
