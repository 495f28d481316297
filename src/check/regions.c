#include "check/regions.h"
#include "base/exact.h"
#include "check/place.h"

enum { VISITED = 8, LOOSE, LOOSE_AND_UNDRIVEN, UNDRIVEN };

typedef struct {
    int64_t cells;
    double lowest, highest; /* of the fixed values that it touches */
    bool has_source, winds;
} region;

static void touch(region *r, double value) {
    r->lowest = fmin(r->lowest, value);
    r->highest = fmax(r->highest, value);
}

static bool has_source(const cg_serial_poisson *p, const place *c) {
    bool found = (p->f ? p->f[c->at] : p->constant) != 0;
    for (int f = 0; f < 6; f++) {
        const cgdist_bc *face = &p->face[f / 2][f % 2];
        found |= face->kind == CGDIST_BC_NEUMANN && face->value != 0 && on_face(p, c, f / 2, f % 2);
    }
    return found;
}

/* Lists the region of a free cell, marking its cells as visited. `turns`, unless NULL, gets how often the way to each
 * cell went around `axis`; two ways that differ in that make a loop around it. */
static region flood(cg_serial_poisson *p, int64_t seed, int64_t *queue, double *turns, int axis) {
    region r = {1, INFINITY, .highest = -INFINITY};
    queue[0] = seed;
    p->role[seed] = VISITED;
    if (turns)
        turns[seed] = 0;
    for (int64_t q = 0; q < r.cells; q++) {
        const place c = place_of(p, queue[q]);
        r.has_source |= has_source(p, &c);
        if (sigma_of(p, c.at) > 0)
            touch(&r, 0);
        for (int f = 0; f < 6; f++) {
            const int64_t next = neighbour(p, &c, f / 2, f % 2);
            if (next < 0 && face_value(p, &c, f) && (!p->cell_centred || conducts(p, c.at, f / 2)))
                touch(&r, *face_value(p, &c, f));
            if (next < 0 || !conducts(p, c.at, f / 2) || !conducts(p, next, f / 2))
                continue;
            const int turn = f / 2 != axis || c.index[axis] != f % 2 * (p->n[axis] - 1) ? 0 : f % 2 ? 1 : -1;
            if (p->role[next] == CG_SERIAL_HELD) {
                touch(&r, p->u[next]);
            } else if (p->role[next] == CG_SERIAL_FREE) {
                p->role[next] = VISITED;
                queue[r.cells++] = next;
                if (turns)
                    turns[next] = turns[c.at] + turn;
            } else if (turns && p->role[next] == VISITED) {
                r.winds |= turns[next] != turns[c.at] + turn;
            }
        }
    }
    return r;
}

static void assign(cg_serial_poisson *p, const int64_t *queue, int64_t cells, int role) {
    for (int64_t q = 0; q < cells; q++)
        p->role[queue[q]] = (char)role;
}

static bool driven_by_jump(cg_serial_poisson *p, const region *r, int64_t *queue) {
    bool driven = false;
    for (int axis = 0; axis < 3 && !driven; axis++)
        if (p->jump[axis] != 0) {
            assign(p, queue, r->cells, CG_SERIAL_FREE);
            driven = flood(p, queue[0], queue, p->spare, axis).winds || r->lowest <= r->highest;
        }
    return driven;
}

bool cg_serial_anchor(cg_serial_poisson *p, bool exact, int64_t *queue) {
    bool any = false;
    for (int64_t at = 0; at < size_of(p); at++) {
        if (p->role[at] != CG_SERIAL_FREE)
            continue;
        const region r = flood(p, at, queue, NULL, -1);
        const bool anchored = r.lowest <= r.highest;
        const bool undriven = exact && !r.has_source && !(r.lowest < r.highest) && !driven_by_jump(p, &r, queue);
        assign(p, queue, r.cells, anchored ? (undriven ? UNDRIVEN : VISITED) : undriven ? LOOSE_AND_UNDRIVEN : LOOSE);
        for (int64_t q = 0; anchored && undriven && q < r.cells; q++)
            p->u[queue[q]] = rounded(p, r.lowest + 0.0);
        any |= anchored;
    }
    for (int64_t at = 0; at < size_of(p); at++) {
        const char role = p->role[at];
        if (role == LOOSE_AND_UNDRIVEN && !any)
            p->u[at] = 0;
        if (role >= VISITED)
            p->role[at] = (char)(role == VISITED || (role == LOOSE && !any) ? CG_SERIAL_FREE : CG_SERIAL_IDLE);
    }
    return any;
}

void cg_serial_remove_means(cg_serial_poisson *p, int64_t *queue) {
    for (int64_t at = 0; at < size_of(p); at++) {
        if (p->role[at] != CG_SERIAL_FREE)
            continue;
        const int64_t count = flood(p, at, queue, NULL, -1).cells;
        cg_exact sum = {{0}};
        for (int64_t q = 0; q < count; q++) {
            cg_exact_add(&sum, p->u[queue[q]]);
            if (q % CG_MIB == 0)
                cg_exact_carry(&sum);
        }
        const double mean = cg_exact_round(&sum, 0) / (double)count;
        for (int64_t q = 0; q < count; q++)
            p->u[queue[q]] = rounded(p, p->u[queue[q]] - mean);
    }
    for (int64_t at = 0; at < size_of(p); at++)
        if (p->role[at] == VISITED)
            p->role[at] = CG_SERIAL_FREE;
}
