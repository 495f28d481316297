/* A join as an array. join.c surveys the members; joined.c reads them. */
#ifndef CG_JOINED_H
#define CG_JOINED_H

#include "array/join.h"
#include "array/spilling.h"
#include "array/tracks.h"

typedef struct {
    int given;            /* its place in the request */
    bool turned;          /* it has to be fitted to the model */
    cgdist_array *array;  /* while it is open */
    cgdist_array *series; /* as it was given, if that is kept */
    int64_t start, length;
    cg_extent_along extent;
} cg_member;

typedef struct {
    cgdist_array array;
    cg_join_request request;
    cg_store store;
    cg_member *members;
    cgdist_array *model; /* the first cg_member */
    const char *folder;  /* the working one, when the names were given */
    cg_file *files;
    int file_count, file_capacity;
    int open[CG_MOST_ABREAST], open_count, most_open; /* members other than the first, the last used at the end */
    int64_t chunk[CGDIST_MAX_AXES];
    bool has_chunk, mixed_types, mixed_datasets;
    double decode_cost;
    cg_spilling spilling; /* its array is NULL where no member is ever closed */
} cg_joined;

extern const cg_source cg_join_source;

/* Which members are open is no part of the array's value. */
static inline cg_joined *cg_joined_of(const cgdist_array *a) {
    return (cg_joined *)a;
}

/* Not collective. A member as it was given, with a new reference; or NULL. */
cgdist_array *cg_open_member(const cg_joined *join, const cg_member *member);

void cg_close_members(cg_joined *join);

/* The join's values, without its spill. */
cg_box_reader cg_read_members;

#endif
