/* The ticks along one side of a picture: at round values, at round dates, or at the first and last index. Not
 * collective. */
#ifndef CG_RULER_H
#define CG_RULER_H

#include "array/axes.h"

enum { CG_MOST_TICKS = 12, CG_MOST_BINS = 640 };

typedef struct {
    double place; /* from 0 at the top or the left, to 1 */
    cg_text label;
} cg_tick;

typedef struct {
    cg_text name; /* of the dimension; may be empty */
    const char *units;
    cg_tick ticks[CG_MOST_TICKS];
    int count;
    bool marked;
    double places[CG_MOST_BINS + 1]; /* of the first cell of each bin, and then of the last cell */
} cg_ruler;

/* How an axis is laid along a side. */
typedef struct {
    int64_t block; /* cells to a bin */
    int pixels;
    bool across;
    bool to_scale; /* by the coordinate, rising, if it is monotonic; else all cells are equally wide */
    bool flipped;  /* so the indices count down */
} cg_side;

void cg_rule_axis(const cgdist_array *array, int axis, const cg_side *side, cg_ruler *ruler);

/* Values that rise from the bottom to the top. */
void cg_rule_values(double low, double high, int pixels, cg_ruler *ruler);

/* A value with the fewest digits that tell it from those a `step` away, where the largest is `size`. */
cg_text cg_tick_text(double value, double step, double size);

#endif
