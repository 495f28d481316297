/* A coordinate, its bounds or a grid mapping: a typed variable with attributes, whose values are as they were stored.
 * It lies in the store of some metadata, and does not change once it is in use. Nothing here is collective. */
#ifndef CG_VARIABLE_H
#define CG_VARIABLE_H

#include "metadata/attributes.h"

enum { CG_OWN_AXIS = -1 };

typedef struct cg_variable {
    const char *name;
    const char *label; /* of an HDF5 dimension scale, or NULL */
    cg_value_type type;
    int axes;     /* 0 for a scalar */
    cg_box whole; /* cg_box_of(axes, lengths) */
    /* The array's axis that each of its own runs along, in any order; or CG_OWN_AXIS with a name, as for the vertices
     * of bounds and the letters of netCDF's text. */
    int along[CGDIST_MAX_AXES];
    const char *own_name[CGDIST_MAX_AXES];
    cg_attributes attributes;         /* without those that name other variables */
    const struct cg_variable *bounds; /* or NULL; its last axis is its own */
    bool climatology;                 /* the bounds are CF's climatological ones */
    /* The values are held, as text always is, or else read when they are wanted. */
    const void *values;
    bool (*read)(const struct cg_variable *variable, const cg_box *box, void *out, cg_error *error);
    void *state;
} cg_variable;

/* Both fill `out`, which is laid out as the box: with the stored values, or with numbers that are unpacked, and NaN
 * where they are missing. Text gives NaN. */
bool cg_variable_read(const cg_variable *variable, const cg_box *box, void *out, cg_error *error);
bool cg_variable_reals(const cg_variable *variable, const cg_box *box, double *out, cg_error *error);

/* A variable along one axis of an array, which holds a copy of `values`. With CG_OWN_AXIS for the axis it is a scalar.
 */
cg_variable *cg_new_coordinate(cg_store *store, const char *name, int axis, int64_t length, cg_kind kind,
                               const void *values);

/* Gives a coordinate bounds that hold a copy of `pairs`, a low and a high one for each of its values. */
void cg_set_bounds(cg_store *store, cg_variable *coordinate, cg_kind kind, const void *pairs);

/* A copy to change, which borrows from the original. Its `bounds` are still the original's. */
cg_variable *cg_variable_like(cg_store *store, const cg_variable *original);

/* The same with other values, of `length` along its first axis, which are copied. They are not packed, so the
 * attributes of the old type and range go. It has no bounds. */
cg_variable *cg_variable_with(cg_store *store, const cg_variable *original, int64_t length, cg_kind kind,
                              const void *values);

/* What becomes of one axis of an array. */
enum { CG_AXIS_GONE = -1, CG_AXIS_FIXED = -2 };
typedef struct {
    int to; /* the axis that it becomes; CG_AXIS_GONE, as if reduced; or CG_AXIS_FIXED, at the index `start` */
    /* New index i is the old start + i step, modulo the old length. A count of 0 takes the axis as it is. */
    int64_t start, step, count;
    const int64_t *indices; /* or else, if this is not NULL, the old indices[i] */
} cg_axis_use;

/* The variable and its bounds after those changes, one for each axis of the old array. It borrows from the original,
 * and is NULL if that runs along an axis that is gone. */
cg_variable *cg_variable_cut(cg_store *store, const cg_variable *original, const cg_axis_use *uses);

/* Whether two are known to hold the same, under the same name. */
bool cg_same_variable(const cg_variable *a, const cg_variable *b);

#endif
