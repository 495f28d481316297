/* Listing a file's datasets. HDF5's own walk recurses without limit and does not follow links. */
#ifndef CG_HDF5_WALK_H
#define CG_HDF5_WALK_H

#include "io/hdf/objects.h"

/* Every link to a dataset below the root, and every link that leads nowhere. */
typedef struct {
    char *path; /* as netCDF shows it */
    cg_object_id id;
    bool broken, coordinate, alias; /* an alias is a second name for a dataset */
    bool signal;                    /* NeXus marks it as the data of its group */
    bool dimension;                 /* only netCDF's stand-in for a dimension, with no values */
} cg_entry;

typedef struct {
    cg_entry *entries;
    int count;
} cg_listing;

/* The caller frees the listing, after a failure too. */
bool cg_walk(hid_t file, const char *path, cg_listing *listing, cg_error *error);
void cg_listing_free(cg_listing *listing);

#endif
