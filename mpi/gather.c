#include "mpi/gather.h"

#include <stdlib.h>

static cg_box part_of(const cg_slabs *slabs, int owner, const cg_box *box) {
    cg_box slab = cg_slab_of(slabs->whole, slabs->partition, owner);
    return cg_box_intersect(&slab, box);
}

/* In step d, a rank serves the one d after it and is served by the one d before, so one buffer is enough. Slabs are
 * whole rows, so what one of them holds of a box is a single run of it, which arrives in place. */
static void trade(cg_team *team, const cg_slabs *slabs, const cg_box *boxes, void *outgoing, char *to) {
    const cg_box *box = &boxes[team->rank];
    for (int d = 1; d < team->size; d++) {
        int taker = (team->rank + d) % team->size, giver = (team->rank - d + team->size) % team->size;
        cg_box given = part_of(slabs, team->rank, &boxes[taker]), taken = part_of(slabs, giver, box);
        if (cg_box_size(&given) > 0)
            slabs->extract(slabs->user, &given, outgoing, &given);
        cg_message messages[2] = {{.peer = taker, .send = true, .data = outgoing}, {.peer = giver}};
        messages[0].bytes = cg_box_size(&given) * slabs->element_size;
        messages[1].bytes = cg_box_size(&taken) * slabs->element_size;
        if (messages[1].bytes > 0)
            messages[1].data = to + cg_box_offset(box, taken.start) * slabs->element_size;
        cg_transfer(team, messages, 2);
    }
}

void cg_gather_box(cg_team *team, const cg_slabs *slabs, const cg_box *box, void *to) {
    cg_box own = part_of(slabs, team->rank, box);
    if (cg_box_size(&own) > 0)
        slabs->extract(slabs->user, &own, to, box);
    if (!cg_combined(team, CG_MOST, cg_box_size(&own) < cg_box_size(box)))
        return;

    cg_box *boxes = cg_calloc(team->error, team->size, sizeof *boxes);
    if (cg_agree(team) && boxes) {
        cg_gather_all(team, box, boxes, sizeof *box);
        int64_t most = 0;
        for (int rank = 0; rank < team->size; rank++) {
            cg_box given = part_of(slabs, team->rank, &boxes[rank]);
            most = cg_max(most, rank == team->rank ? 0 : cg_box_size(&given));
        }
        void *outgoing = cg_calloc(team->error, most, (size_t)slabs->element_size);
        if (cg_agree(team))
            trade(team, slabs, boxes, outgoing, to);
        free(outgoing);
    }
    free(boxes);
    cg_agree(team); /* a rank that has failed sends no true values, and no one may take them for such */
}
