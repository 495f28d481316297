#include "plot/line.h"

enum { PEN = 2 };

static const cg_colour blue = {20, 80, 170};

typedef struct {
    cg_picture *picture;
    const cg_frame *frame;
} pen;

/* Places are fractions of the frame, from its top left corner. What lies above or below it is left out. */
static void stroke(const pen *p, double x, double from, double to) {
    const cg_frame *f = p->frame;
    const double top = fmax(fmin(from, to), 0), bottom = fmin(fmax(from, to), 1);
    if (top > bottom)
        return;
    const int first = (int)lround(top * (f->size[0] - PEN)), last = (int)lround(bottom * (f->size[0] - PEN));
    cg_fill(p->picture, f->left + (int)lround(x * (f->size[1] - PEN)), f->top + first, PEN, last - first + PEN, blue);
}

static void connect(const pen *p, const double x[2], double from, double to) {
    const int steps = (int)ceil(fabs(x[1] - x[0]) * p->frame->size[1]) + 1;
    for (int i = 0; i < steps; i++)
        stroke(p, x[0] + (x[1] - x[0]) * (i + 0.5) / steps, from + (to - from) * i / steps,
               from + (to - from) * (i + 1) / steps);
}

/* Bounded, so that the slope towards a value far outside the range stays finite. */
static double depth_of(double value, const double range[2]) {
    const double depth = range[1] > range[0] ? (range[1] / 2 - value / 2) / (range[1] / 2 - range[0] / 2) : 0.5;
    return fmin(fmax(depth, -1e6), 1e6);
}

cg_picture cg_draw_line(cg_frame *f, const double *pairs, int64_t bins, const double range[2], const char *units,
                        cg_error *error) {
    cg_rule_values(range[0], range[1], f->size[0], &f->ruler[0]);
    cg_format(f->ruler[0].name.text, sizeof f->ruler[0].name.text, "%s", cg_shown_units(units));
    cg_picture picture = cg_draw_frame(f, 0, 0, error);
    const pen p = {&picture, f};
    for (int64_t i = 0; picture.pixels && i < bins; i++) {
        const double *pair = pairs + 2 * i, *x = f->ruler[1].places + i;
        if (isnan(pair[0]))
            continue;
        stroke(&p, x[0], depth_of(pair[0], range), depth_of(pair[1], range));
        if (i + 1 < bins && !isnan(pair[2]))
            connect(&p, x, depth_of(pair[0] / 2 + pair[1] / 2, range), depth_of(pair[2] / 2 + pair[3] / 2, range));
    }
    return picture;
}
