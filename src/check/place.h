/* Cells and their neighbours in the window of a serial problem, for the files of the serial path alone. */
#ifndef CG_SERIAL_PLACE_H
#define CG_SERIAL_PLACE_H

#include "check/poisson.h"

enum { NO_NEIGHBOUR = -1, BEYOND_WINDOW = -2 };

typedef struct {
    int64_t at, local[3], index[3];
} place;

static inline int64_t size_of(const cg_serial_poisson *p) {
    return p->count[0] * p->count[1] * p->count[2];
}
static inline bool skipped(const cg_serial_poisson *p, int axis) {
    return axis == 1 && p->dims == 2;
}
static inline bool wraps(const cg_serial_poisson *p, int axis) {
    return p->face[axis][0].kind == CGDIST_BC_PERIODIC;
}
static inline double rounded(const cg_serial_poisson *p, double x) {
    return p->single ? (float)x : x;
}

static inline place place_of(const cg_serial_poisson *p, int64_t at) {
    place c = {at, {at / p->count[2] / p->count[1], at / p->count[2] % p->count[1], at % p->count[2]}, {0}};
    for (int axis = 0; axis < 3; axis++) {
        c.index[axis] = p->start[axis] + c.local[axis];
        c.index[axis] += c.index[axis] < 0 ? p->n[axis] : c.index[axis] >= p->n[axis] ? -p->n[axis] : 0;
    }
    return c;
}

static inline bool on_face(const cg_serial_poisson *p, const place *c, int axis, int side) {
    return !skipped(p, axis) && !wraps(p, axis) && c->index[axis] == side * (p->n[axis] - 1);
}

static inline int64_t neighbour(const cg_serial_poisson *p, const place *c, int axis, int side) {
    if (skipped(p, axis) || on_face(p, c, axis, side))
        return NO_NEIGHBOUR;
    int64_t local = c->local[axis] + (side ? 1 : -1);
    if (p->count[axis] == p->n[axis])
        local = local < 0 ? p->n[axis] - 1 : local == p->n[axis] ? 0 : local;
    if (local < 0 || local >= p->count[axis])
        return BEYOND_WINDOW;
    return c->at + (local - c->local[axis]) * (axis == 2 ? 1 : axis == 1 ? p->count[2] : p->count[1] * p->count[2]);
}

/* A cell's k along an axis is the product of these two. */
static inline double k_of_axis(const cg_serial_poisson *p, int axis) {
    return p->own_k[axis] ? p->k_along[axis] / p->uniform_k : 1;
}
static inline double k_of_cell(const cg_serial_poisson *p, int64_t at, int axis) {
    const double *k = p->own_k[axis] ? p->along[axis] : p->k;
    return k ? k[at] : 1;
}

static inline bool conducts(const cg_serial_poisson *p, int64_t at, int axis) {
    return !skipped(p, axis) && k_of_axis(p, axis) > 0 && k_of_cell(p, at, axis) > 0;
}
static inline bool is_void(const cg_serial_poisson *p, int64_t at) {
    return !conducts(p, at, 0) && !conducts(p, at, 1) && !conducts(p, at, 2);
}
static inline double sigma_of(const cg_serial_poisson *p, int64_t at) {
    return p->sigma ? p->sigma[at] : p->absorption;
}

/* The value that a face holds a free cell to, if it does. */
static inline const double *face_value(const cg_serial_poisson *p, const place *c, int f) {
    const cgdist_bc *face = &p->face[f / 2][f % 2];
    const bool holds = face->kind == CGDIST_BC_DIRICHLET_VALUE || (face->kind == CGDIST_BC_ROBIN && face->transfer > 0);
    return holds && on_face(p, c, f / 2, f % 2) ? &face->value : NULL;
}

#endif
