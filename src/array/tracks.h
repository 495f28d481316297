/* The coordinates of a join, gathered member by member. Nothing here is collective. */
#ifndef CG_TRACKS_H
#define CG_TRACKS_H

#include "array/member.h"

/* Start as {how, model}. Both are borrowed. */
typedef struct {
    const cg_joining *how;
    const cgdist_array *model;
    struct cg_track *tracks;
    int count;
    int64_t length;
} cg_tracks;

/* The stretch of the joined coordinate that a member has, in the model's units. All NaN where there is none. */
typedef struct {
    double first, last, least, most;
} cg_extent_along;

/* Adds the next member, which fits the model. */
cg_extent_along cg_tracks_add(cg_tracks *tracks, const cgdist_array *member);

/* The model's metadata with all that was gathered, and one reference. */
cg_metadata *cg_tracks_metadata(const cg_tracks *tracks);

void cg_tracks_free(cg_tracks *tracks);

#endif
