/* A variable as a format with names and attributes shows it, before any convention is applied. */
#ifndef CG_STORED_H
#define CG_STORED_H

#include "metadata/variable.h"

/* The attributes by which CF names variables that are not data. */
#define CG_NAMING_COORDINATES "bounds", "climatology", "coordinates", "grid_mapping"

typedef struct {
    const char *name;  /* or NULL */
    const char *path;  /* tells it from others of that name, and leads to its coordinate; or NULL */
    bool has_variable; /* there is a coordinate at `path` */
    bool unlimited;
} cg_stored_dimension;

typedef struct {
    const char *file, *path; /* where it lies in the end, past any links */
    cg_variable variable;    /* its name, type, shape and all its attributes; no values */
    bool plain;              /* it holds numbers or text, in the file itself */
    cg_stored_dimension dimension[CGDIST_MAX_AXES];
} cg_stored;

#endif
