/* Whether an array may be a member of a join, and how it lies in it. Nothing here is collective. */
#ifndef CG_MEMBER_H
#define CG_MEMBER_H

#include "array/array.h"

typedef struct {
    bool stacked, by_position;
    const char *axis_name; /* a stack's new axis, or NULL; for a join, the axis, or NULL to have it chosen */
    int axis;              /* settled by cg_choose_joining */
} cg_joining;

/* Takes the unlimited or time axis, or else the first. Scalars and single images are stacked. */
bool cg_choose_joining(cg_joining *how, const cgdist_array *model);

/* `array` in the order of the axes and points of `model`: a view, or a new reference if it lies so already. Gives NULL
 * where they differ in anything but the length and the points of the joined axis. */
cgdist_array *cg_fit_member(const cg_joining *how, const cgdist_array *model, const cgdist_array *array);

#endif
