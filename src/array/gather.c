/* A whole array on one rank, or on all. */
#include "array/number.h"
#include "runtime/watch.h"

static cgdist_status gather(const cgdist_array *a, bool valid_root, bool wanted, void *buffer) {
    cgdist_context *c = a->context;
    if (cg_enter(c) && (!valid_root || (wanted && !buffer) || cg_array_number(a)))
        cg_fail(&c->error, "cgdist_gather needs an array, a rank of the context and a buffer on that rank");
    const cg_box nothing = cg_box_empty(a->whole.axes);
    if (cg_leave(c) != CGDIST_OK)
        return c->error.status;
    cg_watch watch = {&c->team};
    cg_array_visit_files(a, cg_watch_add, &watch);
    cg_array_read(a, wanted ? &a->whole : &nothing, a->type, buffer);
    cg_watch_unchanged(&watch);
    cg_watch_end(&watch);
    return cg_leave(c);
}

cgdist_status cgdist_gather(const cgdist_array *a, int root, void *buffer) {
    const cg_team *team = &a->context->team;
    return gather(a, root >= 0 && root < team->size, root == team->rank, buffer);
}

cgdist_status cgdist_gather_all(const cgdist_array *a, void *buffer) {
    return gather(a, true, true, buffer);
}
