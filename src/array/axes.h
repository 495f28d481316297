/* An array's axes by name and by meaning, and the points along them. Nothing here is collective; but coordinates are
 * read from files, which may fail on one rank alone. */
#ifndef CG_AXES_H
#define CG_AXES_H

#include "array/array.h"
#include "base/calendar.h"

/* From a number, a negative number or a dimension's name. */
bool cg_find_axis(const cgdist_array *array, const char *text, int *axis, cg_error *error);

cg_text cg_axis_text(const cgdist_array *array, int axis); /* "lat", or "axis 1" */
cg_text cg_axes_text(const cgdist_array *array);           /* "3x5 (lat, lon)" */

typedef enum { CG_LATITUDE, CG_LONGITUDE, CG_TIME, CG_NORTHING /* a projection's y */ } cg_coordinate_kind;

/* By CF's units, standard name or axis, and else by the usual names. Takes NULL. */
bool cg_is_of_kind(const cg_variable *variable, cg_coordinate_kind kind);

/* The first axis whose coordinate is of that kind, or -1. A time axis needs only its name. */
int cg_axis_of_kind(const cgdist_array *array, cg_coordinate_kind kind);

const cg_variable *cg_coordinate_of(const cgdist_array *array, int axis); /* or NULL */
const char *cg_units_of(const cg_variable *variable);                     /* "" for none */

/* Gives NULL, or why the coordinate, which may be NULL, holds no dates. */
const char *cg_time_units_of(const cg_variable *variable, cg_time_units *units);

/* `count` points of a coordinate from `start` on. Each text stands as a number of its own. */
bool cg_read_points(const cg_variable *variable, int64_t start, int64_t count, double *points, cg_error *error);

/* All of them, for free(); or NULL. */
double *cg_points_of(const cg_variable *variable, cg_error *error);

/* A point as a date, or with the digits of its stored type. */
cg_text cg_point_text(const cg_variable *variable, double point);

/* The dates along an axis, for free(). Fails unless it is a CF time axis with no missing time. */
bool cg_axis_instants(const cgdist_array *array, int axis, cg_time_units *units, cg_instant **instants,
                      cg_error *error);

/* The numeric coordinate of an axis as a 1-D array on that dimension, or NULL where there is none. */
cgdist_array *cg_array_of_coordinate(const cgdist_array *array, int axis);

#endif
