/* Drawing on a picture, and the frame that heat maps and lines share. Not collective. */
#ifndef CG_CANVAS_H
#define CG_CANVAS_H

#include "io/write/picture.h"
#include "plot/ruler.h"

enum { CG_LETTER = 12, CG_LINE = 14, CG_GAP = 8, CG_MARGIN = 2 * CG_GAP }; /* in pixels */

static const cg_colour cg_ink = {0, 0, 0};

/* What lies outside the picture is left out. A letter that the font lacks is a question mark. */
void cg_fill(cg_picture *picture, int x, int y, int width, int height, cg_colour colour);
void cg_write_text(cg_picture *picture, int x, int y, const char *text);
int cg_text_width(const char *text);

/* The units, or "" if the font cannot spell them or they are long; a part of them would mislead. Takes NULL. */
const char *cg_shown_units(const char *units);

typedef struct {
    cg_text title[2];  /* either line may be empty */
    cg_ruler ruler[2]; /* down the left side, and along the bottom */
    int size[2];       /* within the frame: height and width */
    int left, top;     /* of that area; set by cg_draw_frame */
} cg_frame;

/* A picture with room to the frame's right, which is at least `tall`. Its pixels are for free(), or NULL on failure. */
cg_picture cg_draw_frame(cg_frame *frame, int beside, int tall, cg_error *error);

#endif
