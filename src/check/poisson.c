#include "check/poisson.h"
#include "base/stats.h"
#include "check/budget.h"
#include "check/serial.h"

#include <float.h>

void cg_serial_prepare(cg_serial_poisson *p, bool set_walls) {
    const double squared = p->spacing[0] * p->spacing[0] / p->uniform_k;
    p->constant = p->has_source ? rounded(p, squared * p->constant) : -0.0;
    const double per_step = p->past ? 1.5 * squared / p->dt : 0;
    p->absorption *= squared;
    p->storage *= per_step;
    for (int64_t at = 0; at < size_of(p); at++) {
        const place c = place_of(p, at);
        const cgdist_bc *wall = NULL;
        for (int f = 0, best = -1; f < 6 && !p->cell_centred; f++)
            if (on_face(p, &c, f / 2, f % 2) && p->face[f / 2][f % 2].kind <= CGDIST_BC_DIRICHLET_VALUE &&
                p->precedence[f / 2][f % 2] > best) {
                wall = &p->face[f / 2][f % 2];
                best = p->precedence[f / 2][f % 2];
            }
        const bool empty = is_void(p, at), is_fixed = p->fixed && p->fixed[at] != 0;
        p->role[at] = (char)(empty ? CG_SERIAL_IDLE : is_fixed || wall ? CG_SERIAL_HELD : CG_SERIAL_FREE);
        if (set_walls && wall && wall->kind == CGDIST_BC_DIRICHLET_VALUE && !empty && !is_fixed)
            p->u[at] = rounded(p, wall->value);
        if (p->f)
            p->f[at] = rounded(p, squared * p->f[at]);
        if (p->sigma)
            p->sigma[at] *= squared;
        if (p->capacity)
            p->capacity[at] *= per_step;
    }
}

void cg_serial_shift_faces(cg_serial_poisson *p, double origin) {
    for (int f = 0; f < 6; f++)
        if (p->face[f / 2][f % 2].kind != CGDIST_BC_NEUMANN)
            p->face[f / 2][f % 2].value -= origin;
    p->ambient -= origin;
}

static double harmonic(double a, double b, bool one_division) {
    const double low = fmin(a, b), high = fmax(a, b);
    if (low == 0 || low == high)
        return low;
    return one_division ? low * (high / (low / 2 + high / 2)) : low * (2 / (1 + low / high));
}

/* next + jump - own, where the jump cancels nothing that was rounded away. */
static double rise(double own, double next, double jump) {
    const double difference = next - own, of_own = next - difference;
    return jump == 0 ? difference : (difference + jump) + ((next - (difference + of_own)) + (of_own - own));
}

bool cg_serial_budget(const cg_serial_poisson *p, const double *u, const place *c, budget *b) {
    double half[3], volume = 1;
    for (int axis = 0; axis < 3; axis++) {
        half[axis] = !p->cell_centred && (on_face(p, c, axis, 0) || on_face(p, c, axis, 1)) ? 0.5 : 1;
        volume *= half[axis];
    }
    *b = (budget){(p->f ? p->f[c->at] : p->constant) * volume, .volume = volume};
    for (int f = 0; f < 6; f++) {
        const int axis = f / 2, side = f % 2;
        const int64_t next = neighbour(p, c, axis, side);
        if (next == BEYOND_WINDOW)
            return false;
        if (skipped(p, axis))
            continue;
        const cgdist_bc *face = &p->face[axis][side];
        const double ratio = p->spacing[0] / p->spacing[axis], weight = ratio * ratio * k_of_axis(p, axis);
        const double k = k_of_cell(p, c->at, axis), area = volume / half[axis];
        const double to_flow = p->spacing[0] * ratio / p->uniform_k;
        double conductance = 0, given = 0;
        if (next >= 0) {
            const double jump = c->index[axis] == side * (p->n[axis] - 1) ? (2 * side - 1) * p->jump[axis] : 0;
            conductance = weight * area * harmonic(k, k_of_cell(p, next, axis), p->one_division);
            b->link[f] = conductance;
            b->inflow[f] = conductance * rise(u[c->at], u[next], jump);
        } else {
            if (face->kind == CGDIST_BC_NEUMANN)
                given = face->value * to_flow * area;
            else if (face->kind == CGDIST_BC_ROBIN && p->cell_centred)
                conductance = 0.5 * harmonic(face->transfer * to_flow, 2 * weight * k, false);
            else if (face->kind == CGDIST_BC_ROBIN)
                conductance = face->transfer * to_flow * area;
            else if (p->cell_centred)
                conductance = 2 * weight * k;
            b->inflow[f] = conductance * (face->value - u[c->at]) + given;
            b->at_zero[f] = conductance * face->value + given;
        }
        b->diagonal += conductance;
    }
    if (p->sigma || p->absorption > 0) {
        b->absorbed = sigma_of(p, c->at) * volume * (p->ambient - u[c->at]);
        b->diagonal += sigma_of(p, c->at) * volume;
    }
    if (p->past) {
        const double storage = (p->capacity ? p->capacity[c->at] : p->storage) * volume;
        b->stored = storage * (p->past[c->at] - u[c->at]);
        b->diagonal += storage;
    }
    return true;
}

static bool balance(const cg_serial_poisson *p, const double *u, const place *c, double *residual, double *diagonal) {
    budget b;
    if (!cg_serial_budget(p, u, c, &b))
        return false;
    *residual = b.source;
    for (int f = 0; f < 6; f++)
        if (!skipped(p, f / 2))
            *residual += b.inflow[f];
    if (p->sigma || p->absorption > 0)
        *residual += b.absorbed;
    if (p->past)
        *residual += b.stored;
    *diagonal = b.diagonal;
    return true;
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

typedef struct {
    long double through[6], fixed, residuals, gross, magnitudes;
} flow_sums;

/* Also gives what leaves the cell through each of its sides. */
static void add_flows(const cg_serial_poisson *p, const place *c, flow_sums *sums, double leaves[6]) {
    const bool is_free = p->role[c->at] == CG_SERIAL_FREE, is_fixed = !is_free && p->fixed && p->fixed[c->at] != 0;
    budget b;
    cg_serial_budget(p, p->u, c, &b);
    bool is_exit[6];
    int exits = 0;
    for (int f = 0; f < 6; f++) {
        const int64_t next = neighbour(p, c, f / 2, f % 2);
        if (next >= 0 ? p->role[next] == CG_SERIAL_IDLE : is_fixed)
            b.inflow[f] = 0;
        is_exit[f] = !is_free && !is_fixed && on_face(p, c, f / 2, f % 2) &&
                     p->face[f / 2][f % 2].kind <= CGDIST_BC_DIRICHLET_VALUE;
        exits += is_exit[f];
    }
    double kept = is_fixed ? 0 : b.source;
    sums->magnitudes += fabs(kept);
    sums->gross += fabs(kept);
    for (int f = 0; f < 6; f++) {
        kept += is_exit[f ^ 1] ? 0 : b.inflow[f];
        sums->magnitudes += fabs(b.inflow[f]);
    }
    if (!is_fixed) {
        kept = kept + b.absorbed + b.stored;
        sums->magnitudes += fabs(b.absorbed) + fabs(b.stored);
        sums->gross += fabs(b.absorbed) + fabs(b.stored);
    }
    for (int f = 0; f < 6; f++) {
        const bool outermost = c->index[f / 2] == f % 2 * (p->n[f / 2] - 1);
        leaves[f] = is_exit[f] ? b.inflow[f ^ 1] + kept / exits : -b.inflow[f];
        const double out = outermost ? leaves[f] : 0;
        sums->through[f] += out;
        sums->gross += fabs(out);
    }
    sums->fixed += is_fixed ? kept : 0;
    sums->gross += is_fixed ? fabs(kept) : 0;
    sums->residuals += is_free ? fabs(kept) : 0;
}

void cg_serial_flux(cg_serial_poisson *p, int axis) {
    const double unit = p->spacing[axis] / (p->spacing[0] * p->spacing[0] / p->uniform_k);
    for (int64_t at = 0; at < size_of(p); at++) {
        const place c = place_of(p, at);
        double leaves[6] = {0}, area = 1;
        if (p->role[at] != CG_SERIAL_IDLE)
            add_flows(p, &c, &(flow_sums){.fixed = 0}, leaves);
        for (int other = 0; other < 3 && !p->cell_centred; other++)
            area /= other != axis && (on_face(p, &c, other, 0) || on_face(p, &c, other, 1)) ? 2 : 1;
        const double *sides = leaves + 2 * (ptrdiff_t)axis;
        p->spare[at] = rounded(p, unit * ((sides[1] - sides[0]) / (2 * area)) + 0.0);
    }
}

static long double flow_unit(const cg_serial_poisson *p) {
    return (long double)(p->dims == 3 ? p->spacing[1] : 1) * p->spacing[2] / p->spacing[0] * p->uniform_k;
}

int cg_serial_fixed_flux(const cg_serial_poisson *p, cgdist_fixed_flux list[CGDIST_MOST_LABELS]) {
    struct {
        double value;
        flow_sums sums;
    } found[CGDIST_MOST_LABELS];
    int count = 0;
    for (int64_t at = 0; p->fixed && at < size_of(p); at++) {
        if (p->fixed[at] == 0)
            continue;
        int i = 0;
        while (i < count && found[i].value < p->fixed[at])
            i++;
        if (i == count || found[i].value != p->fixed[at]) {
            if (count == CGDIST_MOST_LABELS)
                return -1;
            memmove(found + i + 1, found + i, (size_t)(count++ - i) * sizeof *found);
            found[i].value = p->fixed[at];
            found[i].sums = (flow_sums){.fixed = 0};
        }
        const place c = place_of(p, at);
        double leaves[6];
        if (p->role[at] != CG_SERIAL_IDLE)
            add_flows(p, &c, &found[i].sums, leaves);
    }
    for (int i = 0; i < count; i++)
        list[i] = (cgdist_fixed_flux){found[i].value, (double)(flow_unit(p) * found[i].sums.fixed)};
    return count;
}

void cg_serial_advance(cg_serial_poisson *p, const double *earlier, int64_t solve) {
    const double ahead = solve == 0 ? -0.5 : solve == 1 ? 1 : 1.0 / 3;
    for (int64_t at = 0; at < size_of(p); at++)
        p->past[at] = p->u[at] + ahead * (p->u[at] - earlier[at]);
}

/* Sums are taken in three stages, so that their own rounding stays far below that of the terms. */
static void carry_flows(flow_sums *to, flow_sums *from) {
    for (int f = 0; f < 6; f++)
        to->through[f] += from->through[f];
    to->fixed += from->fixed;
    to->residuals += from->residuals;
    to->gross += from->gross;
    to->magnitudes += from->magnitudes;
    *from = (flow_sums){.fixed = 0};
}

cg_serial_flows cg_serial_flows_of(const cg_serial_poisson *p) {
    flow_sums run = {.fixed = 0}, runs = run, all = run;
    for (int64_t at = 0, left = size_of(p) - 1; left >= 0; at++, left--) {
        const place c = place_of(p, at);
        double leaves[6];
        if (p->role[at] != CG_SERIAL_IDLE)
            add_flows(p, &c, &run, leaves);
        if (left % CG_KIB == 0)
            carry_flows(&runs, &run);
        if (left % CG_MIB == 0)
            carry_flows(&all, &runs);
    }
    const long double unit = flow_unit(p);
    cg_serial_flows flows = {.fixed = (double)(unit * all.fixed),
                             .error =
                                 (double)(unit * (all.residuals + (p->single ? 0x1p-23 : 0x1p-47) * all.magnitudes)),
                             .gross = (double)(unit * all.gross / 2),
                             .underflow = (double)(unit * 8 * (double)size_of(p) * DBL_TRUE_MIN) + DBL_TRUE_MIN,
                             .may_overflow = !(fmaxl(unit, 1) * all.magnitudes < DBL_MAX / 4)};
    flows.rounding = (double)(unit * 0x1p-47 * all.magnitudes) + flows.underflow;
    for (int f = 0; f < 6; f++)
        flows.through[f] = (double)(unit * all.through[f]);
    return flows;
}

long double cg_serial_reference(cg_serial_poisson *p) {
    cg_stats held = {0};
    for (int64_t at = 0; at < size_of(p); at++) {
        const place c = place_of(p, at);
        if (p->role[at] == CG_SERIAL_HELD)
            cg_stats_add(&held, &p->u[at], CGDIST_F64, 1, 1, false);
        for (int f = 0; f < 6 && p->role[at] != CG_SERIAL_HELD && !is_void(p, at); f++)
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
