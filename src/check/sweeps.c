/* The serial path of one sweep, by each of the three rules of docs/solvers.md. */
#include "check/budget.h"
#include "check/serial.h"

/* The plain problem has a formula of its own, worked in the field's type. `u` points at the cell. */
CG_INLINE double plain_f64(const cg_serial_poisson *p, const double *u, int64_t line, int64_t plane, double source) {
    double sum = (u[-line] + u[-1]) + (u[line] + u[1]);
    sum = (p->dims == 3 ? (sum + u[-plane]) + u[plane] : sum) + source;
    const double head = 1.0 / 6, mean = p->dims == 3 ? fma(sum, head, sum * (head * 0x1p-54)) : sum / 4;
    return p->omega == 1 ? mean : fma(p->omega, mean - *u, *u);
}

CG_INLINE float plain_f32(const cg_serial_poisson *p, const double *u, int64_t line, int64_t plane, double source) {
    float sum = ((float)u[-line] + (float)u[-1]) + ((float)u[line] + (float)u[1]);
    sum = (p->dims == 3 ? (sum + (float)u[-plane]) + (float)u[plane] : sum) + (float)source;
    const float head = 0x1.555554p-3F, tail = (float)(1.0 / 6 - head);
    const float mean = p->dims == 3 ? fmaf(sum, head, sum * tail) : sum / 4;
    return p->omega == 1 ? mean : fmaf((float)p->omega, mean - (float)*u, (float)*u);
}

CG_WITH_FMA static void sweep_plain(const cg_serial_poisson *shared, int colour) {
    const cg_serial_poisson p = *shared;
    const int64_t line = p.count[2], plane = p.count[1] * line, rim = p.dims == 3;
    for (int64_t i = 1; i < p.count[0] - 1; i++)
        for (int64_t j = rim; j < p.count[1] - rim; j++) {
            const int64_t parity = p.start[0] + i + p.start[1] + j + p.start[2] + 1 + colour;
            for (int64_t k = 1 + (colour >= 0 ? parity & 1 : 0); k < line - 1; k += colour >= 0 ? 2 : 1) {
                const int64_t at = i * plane + j * line + k;
                const double source = p.f ? p.f[at] : p.constant;
                p.spare[at] = p.single ? plain_f32(&p, p.u + at, line, plane, source)
                                       : plain_f64(&p, p.u + at, line, plane, source);
            }
        }
}

static bool on_odd_seam(const cg_serial_poisson *p, const place *c) {
    for (int axis = 0; axis < 3; axis++)
        if (wraps(p, axis) && p->n[axis] % 2 && (c->index[axis] == 0 || c->index[axis] == p->n[axis] - 1))
            return true;
    return false;
}

static double plus_faces(const budget *b, double sum) {
    for (int f = 0; f < 6; f++)
        sum += b->at_zero[f];
    return sum;
}

/* `next` has the neighbours by 2 * axis + side, with 0 where there is none. */
CG_INLINE double linked_value(const cg_serial_poisson *p, const place *c, const double next[6]) {
    budget b;
    if (!cg_serial_budget(p, p->u, c, &b) || b.diagonal == 0)
        return p->u[c->at];
    const double omega = on_odd_seam(p, c) ? fmin(p->omega, 1) : p->omega, scale = omega / b.diagonal;
    double sum = (plus_faces(&b, b.source + 0.0) + b.link[0] * next[0]) + b.link[4] * next[4];
    sum = fma(b.link[5], next[5], sum);
    for (int f = 2; f < 4 && p->dims == 3; f++)
        sum = fma(b.link[f], next[f], sum);
    sum = scale * fma(b.link[1], next[1], sum);
    return scale == 0 ? p->u[c->at] : rounded(p, p->omega == 1 ? sum : fma(1 - omega, p->u[c->at], sum));
}

typedef struct {
    bool applies;
    double omega, diagonal, of_source, weight[3];
} uniform_rule;

static uniform_rule uniform_rule_of(const cg_serial_poisson *p) {
    double running[4] = {0};
    uniform_rule r = {!p->sigma, .omega = rounded(p, p->omega)};
    for (int axis = 0; axis < 3; axis++) {
        const double ratio = p->spacing[0] / p->spacing[axis];
        running[axis + 1] = running[axis] + (skipped(p, axis) ? 0 : ratio * ratio * k_of_axis(p, axis));
        r.applies &= !p->k && !p->along[axis];
    }
    r.diagonal = 2 * running[3] + p->absorption;
    r.of_source = rounded(p, r.omega / r.diagonal);
    r.applies &= r.diagonal > 0x1p-100 && r.diagonal < 0x1p100;
    if (!r.applies || running[3] / r.diagonal * r.omega == 0)
        return r;
    const int places = (p->single ? 23 : 52) - ilogb(running[3] / r.diagonal * r.omega);
    for (int axis = 1; axis < 4; axis++) {
        running[axis] = scalbn(nearbyint(scalbn(running[axis] / r.diagonal * r.omega, places)), -places);
        r.weight[axis - 1] = rounded(p, running[axis] - running[axis - 1]);
    }
    return r;
}

/* In the field's type. Sums and products of two floats can be rounded by way of a double, but not this. */
CG_INLINE double fused(const cg_serial_poisson *p, double a, double b, double c) {
    return p->single ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

CG_INLINE double uniform_value(const cg_serial_poisson *p, const uniform_rule *r, const place *c, bool inside,
                               const double next[6]) {
    const double omega = !inside && on_odd_seam(p, c) ? fmin(r->omega, 1) : r->omega;
    bool corrected = omega != r->omega;
    double weight[3];
    for (int axis = 0; axis < 3; axis++) {
        const bool outermost = !inside && (on_face(p, c, axis, 0) || on_face(p, c, axis, 1));
        weight[axis] = r->weight[axis] * (outermost && !p->cell_centred ? 2 : 1);
        corrected |= outermost;
    }
    double sum = rounded(p, r->of_source * (p->f ? p->f[c->at] : p->constant));
    sum = fused(p, weight[0], next[0], sum);
    if (p->dims == 3)
        sum = fused(p, weight[1], next[2] + next[3], sum);
    sum = fused(p, weight[0], next[1], fused(p, weight[2], next[4] + next[5], sum));
    budget b;
    if (corrected && cg_serial_budget(p, p->u, c, &b))
        sum = fused(p, omega / r->omega * (r->diagonal * b.volume / b.diagonal), sum,
                    omega * (plus_faces(&b, 0) / b.diagonal));
    return p->omega == 1 ? sum : fused(p, 1 - omega, p->u[c->at], sum);
}

/* Gives false for a cell whose stencil leaves the window. */
CG_INLINE bool gather(const cg_serial_poisson *p, const place *c, bool inside, double next[6]) {
    const int64_t step[3] = {p->count[1] * p->count[2], p->dims == 3 ? p->count[2] : 0, 1};
    for (int f = 0; f < 6; f++) {
        const int64_t other = inside ? c->at + (f % 2 ? step[f / 2] : -step[f / 2]) : neighbour(p, c, f / 2, f % 2);
        if (other == BEYOND_WINDOW)
            return false;
        next[f] = other >= 0 ? p->u[other] : 0;
    }
    return true;
}

/* Whether a cell is at neither end of the window, nor of the grid. */
CG_INLINE bool is_inside(const cg_serial_poisson *p, const place *c, int axis) {
    return skipped(p, axis) || (c->local[axis] > 0 && c->local[axis] < p->count[axis] - 1 && c->index[axis] > 0 &&
                                c->index[axis] < p->n[axis] - 1);
}

CG_WITH_FMA static void sweep_general(const cg_serial_poisson *p, int colour) {
    const uniform_rule rule = uniform_rule_of(p);
    for (int64_t line = 0; line < size_of(p); line += p->count[2])
        for (place c = place_of(p, line); c.local[2] < p->count[2]; c.at++, c.local[2]++, c.index[2]++) {
            c.index[2] = c.index[2] == p->n[2] ? 0 : c.index[2];
            const bool inside = is_inside(p, &c, 0) && is_inside(p, &c, 1) && is_inside(p, &c, 2);
            double next[6];
            if (p->role[c.at] == CG_SERIAL_FREE &&
                (colour < 0 || (c.index[0] + c.index[1] + c.index[2]) % 2 == colour) && gather(p, &c, inside, next))
                p->spare[c.at] = rule.applies ? uniform_value(p, &rule, &c, inside, next) : linked_value(p, &c, next);
        }
}

void cg_serial_sweep(cg_serial_poisson *p, int colour) {
    memcpy(p->spare, p->u, (size_t)size_of(p) * sizeof *p->u);
    if (p->plain)
        sweep_plain(p, colour);
    else
        sweep_general(p, colour);
    double *swept = p->spare;
    p->spare = p->u;
    p->u = swept;
}
