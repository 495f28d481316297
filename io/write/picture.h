/* Writing a picture, with the same care as an array. For one rank to call. */
#ifndef CG_PICTURE_H
#define CG_PICTURE_H

#include "base/base.h"

typedef struct {
    uint8_t red, green, blue;
} cg_colour;

typedef struct {
    int width, height;
    cg_colour *pixels;
} cg_picture;

bool cg_write_png(const char *path, bool overwrite, const cg_picture *picture, cg_error *error);

#endif
