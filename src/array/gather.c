/* A whole array on one rank. */
#include "array/number.h"
#include "runtime/watch.h"

cgdist_status cgdist_gather(const cgdist_array *a, int root, void *buffer) {
    cgdist_context *c = a->context;
    if (cg_enter(c) && (root < 0 || root >= c->team.size || (c->team.rank == root && !buffer) || cg_array_number(a)))
        cg_fail(&c->error, "cgdist_gather needs an array, a rank of the context and a buffer on that rank");
    const cg_box nothing = cg_box_empty(a->whole.axes);
    if (cg_leave(c) != CGDIST_OK)
        return c->error.status;
    cg_watch watch = {&c->team};
    cg_array_visit_files(a, cg_watch_add, &watch);
    cg_array_read(a, c->team.rank == root ? &a->whole : &nothing, a->type, buffer);
    cg_watch_unchanged(&watch);
    cg_watch_end(&watch);
    return cg_leave(c);
}
