/* Several arrays as one: joined along an axis of theirs, or stacked along a new first one. */
#ifndef CG_JOIN_H
#define CG_JOIN_H

#include "array/file.h"
#include "array/member.h"

/* Not collective, and no array is read. */
typedef cgdist_array *cg_opener(const cg_opening *opening, const char *name);

typedef struct {
    const char *name; /* for messages */
    int count;
    /* The members are these arrays, which are retained; or else those names, of which only a few are open at a time. */
    const cgdist_array *const *arrays;
    const char *const *names;
    cg_opener *open;
    cg_opening opening;
    cg_joining how;
    const char *const *labels; /* of the members of a stack, or NULL */
} cg_join_request;

/* Not collective. Takes over the store, in which the request's texts lie. Gives NULL on failure. */
cgdist_array *cg_array_join(const cg_join_request *request, cg_store store);

#endif
