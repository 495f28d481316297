/* An array seen through a change of its indices: sliced, stepped, flipped, rotated, transposed or broadcast. A view
 * holds no values. It retains the array below it, unless that is on the stack. Making one is not collective, and gives
 * NULL after a failure or for a NULL array. */
#ifndef CG_VIEW_H
#define CG_VIEW_H

#include "array/array.h"

typedef struct {
    int axes;
    int64_t shape[CGDIST_MAX_AXES];    /* an axis that none of the array's becomes repeats the values */
    cg_axis_use uses[CGDIST_MAX_AXES]; /* one for each axis of the array; one that is gone stands at its `start` */
} cg_view;

/* The view that changes nothing, and whether a view is that one. */
cg_view cg_whole_view(const cgdist_array *array);
bool cg_view_is_whole(const cg_view *view, const cgdist_array *array);

/* Takes those indices, which it borrows, along an axis. A regular list becomes a start and a step. */
void cg_use_indices(cg_axis_use *use, const int64_t *indices, int64_t count, int64_t length);

/* The array's own metadata, cut as the view says, with one reference. */
cg_metadata *cg_view_metadata(const cgdist_array *array, const cg_view *view);

/* `metadata` is NULL for the array's own, cut. `suffix`, which may be NULL, follows the array's name in messages. */
cgdist_array *cg_array_view(const cgdist_array *array, const cg_view *view, const cg_metadata *metadata,
                            const char *suffix);

/* The entries at any indices along one axis. */
cgdist_array *cg_array_take(const cgdist_array *array, int axis, const int64_t *indices, int64_t count);

#endif
