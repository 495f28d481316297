/* Which axis of one array goes with which of another, and in what order its entries do. Nothing here is collective. */
#ifndef CG_ALIGN_H
#define CG_ALIGN_H

#include "array/view.h"

/* Sets view->uses[].to for `array`, which has no more axes than `frame`: by name where that is allowed and they have
 * the names, and else from the last axis. Gives whether it was by name. */
bool cg_match_axes(const cgdist_array *frame, const cgdist_array *array, bool by_position, cg_view *view);

/* How the points of a coordinate lie against those of another of the same length. */
typedef struct {
    enum {
        CG_POINTS_UNKNOWN, /* one has none */
        CG_POINTS_SAME,
        CG_POINTS_TURNED, /* reversed, or longitudes that are rotated */
        CG_POINTS_SHUFFLED,
        CG_POINTS_DIFFER,
        CG_TIMES_DIFFER
    } how;
    cg_text first; /* the first pair that differs, as "at index 0, 10 against 20" */
} cg_points_match;

/* Where they are turned, `use` gets the order in which `other` is to be read. */
cg_points_match cg_match_points(const cg_variable *model, const cg_variable *other, cg_axis_use *use, cg_error *error);

#endif
