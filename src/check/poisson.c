#include "check/poisson.h"
#include "base/stats.h"
#include "check/place.h"
#include "check/serial.h"

void cg_serial_prepare(cg_serial_poisson *p, bool set_walls) {
    const double squared = p->spacing[0] * p->spacing[0];
    p->constant = p->has_source ? rounded(p, squared * p->constant) : -0.0;
    for (int64_t at = 0; at < size_of(p); at++) {
        const place c = place_of(p, at);
        const cgdist_bc *wall = NULL;
        for (int f = 0, best = -1; f < 6 && !p->cell_centred; f++)
            if (on_face(p, &c, f / 2, f % 2) && p->face[f / 2][f % 2].kind <= CGDIST_BC_DIRICHLET_VALUE &&
                p->precedence[f / 2][f % 2] > best) {
                wall = &p->face[f / 2][f % 2];
                best = p->precedence[f / 2][f % 2];
            }
        const bool is_void = p->k && p->k[at] == 0, is_fixed = p->fixed && p->fixed[at] != 0;
        p->role[at] = (char)(is_void ? CG_SERIAL_IDLE : is_fixed || wall ? CG_SERIAL_HELD : CG_SERIAL_FREE);
        if (set_walls && wall && wall->kind == CGDIST_BC_DIRICHLET_VALUE && !is_void && !is_fixed)
            p->u[at] = rounded(p, wall->value);
        if (p->f)
            p->f[at] = rounded(p, squared * p->f[at]);
    }
}

static double harmonic(double a, double b) {
    const double low = fmin(a, b), high = fmax(a, b);
    return low == 0 || low == high ? low : low * (2 / (1 + low / high));
}

/* Gives false for a cell whose stencil leaves the window. */
static bool balance(const cg_serial_poisson *p, const double *u, const place *c, double *residual, double *diagonal) {
    double half[3], volume = 1;
    for (int axis = 0; axis < 3; axis++) {
        half[axis] = !p->cell_centred && (on_face(p, c, axis, 0) || on_face(p, c, axis, 1)) ? 0.5 : 1;
        volume *= half[axis];
    }
    const double k = p->k ? p->k[c->at] : 1;
    *residual = (p->f ? p->f[c->at] : p->constant) * volume;
    *diagonal = 0;
    for (int f = 0; f < 6; f++) {
        const int axis = f / 2;
        const int64_t next = neighbour(p, c, axis, f % 2);
        if (next == BEYOND_WINDOW)
            return false;
        if (skipped(p, axis))
            continue;
        const cgdist_bc *face = &p->face[axis][f % 2];
        const double ratio = p->spacing[0] / p->spacing[axis], weight = ratio * ratio, area = volume / half[axis];
        const double to_flow = p->spacing[0] * ratio;
        double conductance = 0, outside = face->value, inflow = 0;
        if (next >= 0) {
            conductance = weight * area * (p->k ? harmonic(k, p->k[next]) : 1);
            *residual += conductance * (u[next] - u[c->at]);
        } else {
            if (face->kind == CGDIST_BC_NEUMANN)
                inflow = face->value * to_flow * area;
            else if (face->kind == CGDIST_BC_ROBIN && p->cell_centred)
                conductance = 0.5 * harmonic(face->transfer * to_flow, 2 * weight * k);
            else
                conductance = face->kind == CGDIST_BC_ROBIN ? face->transfer * to_flow * area : 2 * weight * k;
            *residual += conductance * (outside - u[c->at]) + inflow;
        }
        *diagonal += conductance;
    }
    return true;
}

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

void cg_serial_sweep(cg_serial_poisson *p, int colour) {
    memcpy(p->spare, p->u, (size_t)size_of(p) * sizeof *p->u);
    if (p->plain)
        sweep_plain(p, colour);
    for (int64_t at = 0; !p->plain && at < size_of(p); at++) {
        const place c = place_of(p, at);
        double residual, diagonal, omega = p->omega;
        if (p->role[at] != CG_SERIAL_FREE || (colour >= 0 && (c.index[0] + c.index[1] + c.index[2]) % 2 != colour) ||
            !balance(p, p->u, &c, &residual, &diagonal) || diagonal == 0)
            continue;
        for (int axis = 0; axis < 3; axis++)
            if (wraps(p, axis) && p->n[axis] % 2 && (c.index[axis] == 0 || c.index[axis] == p->n[axis] - 1))
                omega = fmin(omega, 1);
        p->spare[at] = rounded(p, p->u[at] + omega * (residual / diagonal));
    }
    double *swept = p->spare;
    p->spare = p->u;
    p->u = swept;
}

void cg_serial_residuals(cg_serial_poisson *p) {
    for (int64_t at = 0; at < size_of(p); at++) {
        const place c = place_of(p, at);
        double diagonal;
        if (p->role[at] != CG_SERIAL_FREE || !balance(p, p->u, &c, &p->spare[at], &diagonal))
            p->spare[at] = 0;
    }
}

long double cg_serial_norm(const cg_serial_poisson *p, const double *field) {
    long double sum = 0;
    for (int64_t at = 0; at < size_of(p); at++) {
        const place c = place_of(p, at);
        double residual, diagonal;
        if (p->role[at] == CG_SERIAL_FREE && balance(p, field, &c, &residual, &diagonal) && diagonal > 0)
            sum += ((long double)residual / diagonal) * ((long double)residual / diagonal);
    }
    return sqrtl(sum);
}

long double cg_serial_reference(cg_serial_poisson *p) {
    cg_stats held = {0};
    for (int64_t at = 0; at < size_of(p); at++) {
        const place c = place_of(p, at);
        if (p->role[at] == CG_SERIAL_HELD)
            cg_stats_add(&held, &p->u[at], CGDIST_F64, 1, 1, false);
        for (int f = 0; f < 6 && p->role[at] != CG_SERIAL_HELD && !(p->k && p->k[at] == 0); f++)
            if (face_value(p, &c, f))
                cg_stats_add(&held, face_value(p, &c, f), CGDIST_F64, 1, 1, false);
        if (at % CG_MIB == 0)
            cg_exact_carry(&held.sum);
    }
    const double least = cg_stats_real(&held, CGDIST_MIN, CGDIST_F64, CGDIST_SKIP);
    const double level = held.cells == 0 ? 0
                         : least == cg_stats_real(&held, CGDIST_MAX, CGDIST_F64, CGDIST_SKIP)
                             ? least
                             : cg_stats_real(&held, CGDIST_MEAN, CGDIST_F64, CGDIST_SKIP);
    for (int64_t at = 0; at < size_of(p); at++)
        p->spare[at] = p->role[at] == CG_SERIAL_FREE ? rounded(p, level) : p->u[at];
    const long double norm = cg_serial_norm(p, p->spare);
    return norm > 0 ? norm : cg_serial_norm(p, p->u);
}
