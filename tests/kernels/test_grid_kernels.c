/* The fused sweeps and the per-cell kernels, each against the serial path of the solvers. */
#include "check/poisson.h"
#include "grid/layout.h"
#include "kernels/shared/stencil.h"
#include "solver/weights.h"
#include "tests/kernels/harness.h"

#include <stdlib.h>

/* With no free cell, thin, odd, and longer than a segment or a tile. In 2D the middle length is 1. */
static const int64_t shapes[][3] = {{2, 1, 3}, {5, 1, 4},  {37, 1, 67},  {9, 1, 1061}, {141, 1, 531},
                                    {3, 2, 5}, {7, 9, 11}, {19, 37, 69}, {4, 5, 517}};

/* One problem, as the serial path has it and as the kernels do. */
typedef struct {
    cg_serial_poisson serial;
    int64_t count;
    cg_cells cells;
    void *u;
    cg_rhs source;
} problem;

static int64_t offset_of(const problem *p, int64_t cell) {
    const cg_grid *grid = &p->cells.op.grid;
    return cell / grid->n[2] * grid->pitch + cell % grid->n[2];
}

static void *upload_field(const problem *p, const double *values, cgdist_dtype type) {
    const int64_t bytes = cg_field_bytes(&p->cells.op.grid, cg_size_of(type));
    void *field = on_host(bytes);
    for (int64_t i = 0; values && i < p->count; i++)
        cg_set_real(field, type, offset_of(p, i), values[i]);
    return upload(field, bytes);
}

static double *download_field(const problem *p, const void *on_device) {
    const void *field = download(on_device, cg_field_bytes(&p->cells.op.grid, cg_size_of(p->cells.type)));
    double *values = on_host(p->count * 8);
    for (int64_t i = 0; i < p->count; i++)
        values[i] = cg_get_real(field, p->cells.type, offset_of(p, i));
    return values;
}

static double *random_field(uint64_t *counter, const problem *p, hardness kind) {
    const void *drawn = random_values(counter, p->cells.type, p->count, kind);
    double *values = on_host(p->count * 8);
    for (int64_t i = 0; i < p->count; i++)
        values[i] = cg_get_real(drawn, p->cells.type, i);
    return values;
}

/* Any faces, spacings, coefficients with voids, and fixed cells. The first spacing stays 1. */
static void make_general(uint64_t *counter, problem *p) {
    const cgdist_bc_kind kinds[] = {CGDIST_BC_DIRICHLET_VALUE, CGDIST_BC_NEUMANN, CGDIST_BC_ROBIN, CGDIST_BC_PERIODIC};
    cg_serial_poisson *s = &p->serial;
    cg_operator *op = &p->cells.op;
    op->form = CG_GENERAL;
    op->cell_centred = s->cell_centred = pick(counter, 0, 1);
    for (int a = 0; a < 3; a += s->dims == 2 ? 2 : 1) {
        s->spacing[a] = a == 0 ? 1 : 0.3 * (double)pick(counter, 1, 7);
        const double ratio = 1 / s->spacing[a];
        op->weight[a] = ratio * ratio;
        op->periodic[a] = pick(counter, 0, 3) == 0;
        for (int side = 0; side < 2; side++) {
            const cgdist_bc_kind kind = kinds[op->periodic[a] ? 3 : pick(counter, 0, 2)];
            const double value = 0.25 * (double)pick(counter, -9, 9), transfer = kind == CGDIST_BC_ROBIN ? 0.7 : 0;
            s->face[a][side] = (cgdist_bc){.kind = kind, .value = value, .transfer = transfer};
            s->precedence[a][side] = (int)pick(counter, 0, 2);
            op->face[a][side] = (cg_face){kind, kind == CGDIST_BC_NEUMANN ? value * ratio : value, transfer * ratio,
                                          s->precedence[a][side]};
        }
    }
    s->fixed = on_host(p->count * 8);
    s->k = pick(counter, 0, 2) ? on_host(p->count * 8) : NULL;
    for (int64_t i = 0; i < p->count; i++) {
        s->fixed[i] = pick(counter, 0, 19) == 0;
        if (s->k && pick(counter, 0, 9))
            s->k[i] = ldexp(1.1, (int)pick(counter, -6, 6));
    }
    op->one_division = s->one_division = pick(counter, 0, 1);
    for (int a = 0; a < 3; a++)
        op->jump[a] = s->jump[a] = op->periodic[a] ? 0.7 * (double)pick(counter, -1, 1) : 0;
    op->k[0] = op->k[1] = op->k[2] = s->k ? upload_field(p, s->k, CGDIST_F64) : NULL;
}

static problem make_shaped(uint64_t *counter, const int64_t *n, cgdist_dtype type, bool plain, hardness kind) {
    const int dims = n[1] == 1 ? 2 : 3;
    problem p = {
        {dims,
         {n[0], n[1], n[2]},
         .count = {n[0], n[1], n[2]},
         .single = type == CGDIST_F32,
         .plain = plain,
         .spacing = {1, 1, 1},
         .uniform_k = 1,
         .omega = 1},
        n[0] * n[1] * n[2],
        {.end = {n[0], n[1], n[2]}, .op = {{dims, {n[0], n[1], n[2]}}, CG_PLAIN, .weight = {1, 1, 1}}, .type = type}};
    cg_serial_poisson *s = &p.serial;
    cg_grid_layout(&p.cells.op.grid, type, 0, n[0], 0);
    if (!plain)
        make_general(counter, &p);
    s->u = random_field(counter, &p, kind);
    s->spare = on_host(p.count * 8);
    s->role = on_host(p.count);
    s->has_source = pick(counter, 0, 2);
    s->f = s->has_source && pick(counter, 0, 1) ? random_field(counter, &p, TAME) : NULL;
    s->constant = 0.3;
    cg_serial_prepare(s, false);
    p.u = upload_field(&p, s->u, type);
    p.source = (cg_rhs){s->f ? upload_field(&p, s->f, type) : NULL, s->f ? -0.0 : s->constant};
    uint8_t *state = on_host(cg_field_bytes(&p.cells.op.grid, 1));
    for (int64_t i = 0; !plain && i < p.count; i++)
        state[offset_of(&p, i)] = s->role[i] == CG_SERIAL_FREE   ? CG_FREE
                                  : s->role[i] == CG_SERIAL_IDLE ? CG_INERT
                                  : s->fixed[i] != 0             ? CG_FIXED
                                                                 : CG_WALL;
    p.cells.op.state = plain ? NULL : upload(state, cg_field_bytes(&p.cells.op.grid, 1));
    return p;
}

static problem make_problem(uint64_t *counter, int trial, cgdist_dtype type, bool plain, hardness kind) {
    return make_shaped(counter, shapes[trial % CG_COUNT(shapes)], type, plain, kind);
}

static cgdist_dtype either_type(uint64_t *counter) {
    return pick(counter, 0, 1) ? CGDIST_F32 : CGDIST_F64;
}

/* Rows begin..end-1 must be the serial path's, and the others still zeros. */
static void assert_rows(const problem *p, const void *field, double *expected, int64_t begin, int64_t end, int trial) {
    const int64_t row = p->count / p->serial.n[0];
    memset(expected, 0, (size_t)(begin * row) * sizeof *expected);
    memset(expected + end * row, 0, (size_t)(p->count - end * row) * sizeof *expected);
    assert_same_values(download_field(p, field), expected, CGDIST_F64, p->count, trial);
}

/* A slab's part of a field. Halo rows beyond a face that is not periodic are NaNs, which no kernel may use. */
static const void *slab_of(const cg_sweep_args *a, const void *field, int64_t size) {
    const cg_grid *grid = &a->grid;
    const int64_t row = grid->plane * size, n = grid->n[0];
    if (!field)
        return NULL;
    const char *whole = download(field, n * row);
    char *slab = memset(on_host(cg_field_bytes(grid, size)), 0xff, (size_t)cg_field_bytes(grid, size));
    for (int64_t i = grid->first - grid->halo, to = 0; to < cg_field_bytes(grid, size); i++, to += row)
        if (a->periodic[0] || (i >= 0 && i < n))
            memcpy(slab + to, whole + (i + n * grid->halo) % n * row, (size_t)row);
    return (char *)upload(slab, cg_field_bytes(grid, size)) + grid->halo * row;
}

/* Half the uniform problems lose their fixed cells, and with them their states. */
static void choose_rule(uint64_t *counter, problem *p, cg_sweep_args *a) {
    cg_operator *op = &p->cells.op;
    cg_serial_poisson *s = &p->serial;
    memcpy(a->periodic, op->periodic, sizeof a->periodic);
    a->rule = s->plain ? CG_PLAIN_RULE : s->k ? CG_LINKED_RULE : CG_UNIFORM_RULE;
    op->absorb.constant = s->absorption = s->plain || pick(counter, 0, 2) ? 0 : 0.375;
    if (a->rule == CG_UNIFORM_RULE) {
        a->weights = cg_weights_of(op, a->type, a->omega);
        a->state = pick(counter, 0, 1) ? op->state : NULL;
        s->fixed = a->state ? s->fixed : NULL;
        cg_serial_prepare(s, false);
    } else if (a->rule == CG_LINKED_RULE) {
        cg_fill_links_args fill = {p->cells, p->source, .omega = a->omega};
        for (int f = 0; f < cg_link_fields(s->dims); f++)
            a->links[f] = fill.links[f] = upload_field(p, NULL, CGDIST_F64);
        cg_run_fill_links(&device, CG_MAIN, &fill);
        a->inflow_on_rim = !s->has_source;
    }
}

/* With `in_slab`, the pass sees some of the rows as a slab with halos, and writes the first few of those. */
static void compare_pass(uint64_t *counter, problem p, bool in_slab, int trial) {
    const int64_t n = p.serial.n[0], first = in_slab ? pick(counter, 0, n - 1) : 0, size = cg_size_of(p.cells.type);
    char *to = upload_field(&p, NULL, p.cells.type);
    cg_sweep_args a = {p.cells.op.grid,
                       p.cells.type,
                       .colour = (int)cg_max(pick(counter, -2, 1), CG_EVERY_CELL),
                       .to = to + first * p.cells.op.grid.plane * size,
                       .source = p.source.field,
                       .constant = p.source.constant};
    a.omega = p.serial.omega = pick(counter, 0, 1) ? 1 : a.colour == CG_EVERY_CELL ? 0.8 : 1.15;
    choose_rule(counter, &p, &a);
    const int depth = device.backend->sweep_depth(&device, &a), least = a.rule == CG_LINKED_RULE ? 2 : 1;
    if (depth < least)
        return;
    a.sweeps = pick(counter, 0, 2) ? depth : (int)pick(counter, least, pick(counter, 0, 1) ? least : depth);
    a.grid.first = first;
    a.grid.rows = in_slab ? pick(counter, 1, n - cg_max(first, 1)) : n;
    a.grid.halo = in_slab ? depth : 0;
    a.end = in_slab ? pick(counter, 1, a.grid.rows) : n;
    a.from = slab_of(&a, p.u, size);
    a.source = slab_of(&a, a.source, size);
    a.state = slab_of(&a, a.state, 1);
    for (int f = 0; f < CG_LINK_FIELDS; f++)
        a.links[f] = slab_of(&a, a.links[f], 8);
    cg_run_sweep(&device, CG_MAIN, &a);
    for (int level = 0; level < a.sweeps; level++)
        cg_serial_sweep(&p.serial, a.colour == CG_EVERY_CELL ? -1 : (a.colour + level) % 2);
    assert_rows(&p, to, p.serial.u, first, first + a.end, trial);
}

TEST(fused_sweeps_are_single_ones_in_turn) {
    uint64_t counter = 0;
    for (int trial = 0; trial < 32 * CG_COUNT(shapes); trial++, end_trial())
        compare_pass(
            &counter,
            make_problem(&counter, trial, either_type(&counter), trial % 4 == 0, trial % 5 == 3 ? SPECIAL : TAME),
            pick(&counter, 0, 1), trial);
}

/* Some strips and tiles of these reach no face, and take a GPU's fast paths. CGDIST_SWEEP_ROUNDS multiplies the trials.
 */
TEST(fused_sweeps_far_from_the_faces) {
    static const int64_t large[][3] = {{44, 1, 1232}, {39, 1, 1301}, {16, 88, 248}, {15, 87, 253}};
    const char *rounds = getenv("CGDIST_SWEEP_ROUNDS");
    uint64_t counter = 9;
    for (int trial = 0; trial < 20 * (rounds ? strtol(rounds, NULL, 10) : 1); trial++, end_trial())
        compare_pass(&counter, make_shaped(&counter, large[trial % 4], either_type(&counter), trial % 3 == 0, TAME),
                     trial % 5 == 4, trial);
}

/* On a pretended small card, these are too large for the kernel of small grids. The widths end on, just after and well
 * after a strip. With little shared memory, a card takes the kernels of older ones. */
TEST(plain_sweeps_in_strips_and_clusters) {
    static const int64_t large[][3] = {{70, 1, 320},  {61, 1, 577},  {150, 1, 1301}, {64, 1, 1110},
                                       {17, 181, 59}, {21, 97, 122}, {9, 41, 241}};
    const cg_device real = device;
    const char *rounds = getenv("CGDIST_SWEEP_ROUNDS");
    uint64_t counter = 10;
    for (int trial = 0; trial < (rounds ? strtol(rounds, NULL, 10) : 1) * 8 * CG_COUNT(large); trial++, end_trial()) {
        device.multiprocessors = 1;
        device.max_shared_memory = cg_min(real.max_shared_memory, (trial % 4 == 3 ? 99 : 227) * CG_KIB);
        compare_pass(&counter,
                     make_shaped(&counter, large[trial % CG_COUNT(large)], either_type(&counter), true,
                                 trial % 5 == 3 ? SPECIAL : TAME),
                     pick(&counter, 0, 1), trial);
        device.multiprocessors = real.multiprocessors;
        device.max_shared_memory = real.max_shared_memory;
    }
}

TEST(relax_is_a_serial_sweep) {
    uint64_t counter = 1;
    for (int trial = 0; trial < 16 * CG_COUNT(shapes); trial++, end_trial()) {
        problem p = make_problem(&counter, trial, either_type(&counter), false, trial % 4 == 3 ? SPECIAL : TAME);
        if (!p.serial.k)
            continue;
        cg_relax_args args = {p.cells, p.u, upload_field(&p, NULL, p.cells.type), p.source,
                              .colour = (int)pick(&counter, CG_EVERY_CELL, 1)};
        args.omega = p.serial.omega = 0.6 + 0.4 * (double)pick(&counter, 0, 2);
        args.cells.begin[0] = trial % 2 * pick(&counter, 0, p.serial.n[0]);
        cg_run_relax(&device, CG_MAIN, &args);
        cg_serial_sweep(&p.serial, args.colour);
        assert_rows(&p, args.to, p.serial.u, args.cells.begin[0], args.cells.end[0], trial);
    }
}

TEST(residuals_are_the_serial_ones) {
    uint64_t counter = 2;
    for (int trial = 0; trial < 12 * CG_COUNT(shapes); trial++, end_trial()) {
        problem p = make_problem(&counter, trial, CGDIST_F64, trial % 2, trial % 5 == 4 ? SPECIAL : TAME);
        const cg_residual_args args = {p.cells, p.u, p.source, 0.25, upload_field(&p, NULL, CGDIST_F64)};
        cg_run_residual(&device, CG_MAIN, &args);
        cg_serial_residuals(&p.serial);
        for (int64_t i = 0; i < p.count; i++)
            p.serial.spare[i] *= args.scale;
        assert_rows(&p, args.r, p.serial.spare, 0, p.serial.n[0], trial);
    }
}

static cg_cells with_total(const problem *p) {
    cg_cells cells = p->cells;
    cells.totals = zeros_on_device(CG_FLUX_TOTALS * sizeof(cg_total));
    return cells;
}

static double value_of(cg_total *total) {
    cg_exact_carry(&total->sum);
    return total->non_finite ? NAN : cg_exact_round(&total->sum, 0);
}

static double total_of(const cg_cells *cells) {
    return value_of(download(cells->totals, sizeof(cg_total)));
}

/* The order that args/cells.h lays down. */
static void add_line(cg_total *total, const double *terms, int64_t length) {
    for (int64_t first = 0; first < length; first += CG_SEGMENT) {
        double lane[CG_LANES] = {0};
        for (int64_t k = first; k < cg_min(first + CG_SEGMENT, length); k++)
            lane[k % CG_LANES] += terms[k];
        for (int distance = CG_LANES / 2; distance > 0; distance /= 2)
            for (int l = 0; l < distance; l++)
                lane[l] += lane[l + distance];
        if (isfinite(lane[0]))
            cg_exact_add(&total->sum, lane[0]);
        else
            total->non_finite++;
    }
}

TEST(dot_adds_in_the_stated_order) {
    uint64_t counter = 3;
    for (int trial = 0; trial < 12 * CG_COUNT(shapes); trial++, end_trial()) {
        const problem p =
            make_problem(&counter, trial, either_type(&counter), trial % 2, (hardness)pick(&counter, 0, 2));
        double *terms = random_field(&counter, &p, TAME);
        const cg_dot_args args = {with_total(&p), p.u, upload_field(&p, terms, p.cells.type), 0.5};
        cg_run_dot(&device, CG_MAIN, &args);
        cg_total expected = {0}, *actual = download(args.cells.totals, sizeof expected);
        for (int64_t i = 0; i < p.count; i++)
            terms[i] = (args.scale * p.serial.u[i]) * (args.scale * terms[i]);
        for (int64_t i = 0; i < p.count; i += p.serial.n[2])
            add_line(&expected, terms + i, p.serial.n[2]);
        cg_exact_carry(&expected.sum);
        cg_exact_carry(&actual->sum);
        assert_memory_equal(actual, &expected, sizeof expected);
    }
}

/* The serial path adds the same squares in another order. */
static void assert_norm(const problem *p, const cg_cells *cells, double scale, const double *field, int trial) {
    const double actual = sqrt(total_of(cells)) / scale, expected = (double)cg_serial_norm(&p->serial, field);
    if (isfinite(expected) ? !(fabs(actual - expected) <= 1e-14 * expected) : !isnan(actual))
        fail_msg("trial %d: the norm is %a, not %a", trial, actual, expected);
}

TEST(norms_are_the_serial_ones) {
    uint64_t counter = 4;
    for (int trial = 0; trial < 12 * CG_COUNT(shapes); trial++, end_trial()) {
        const problem p =
            make_problem(&counter, trial, either_type(&counter), trial % 2, trial % 5 == 4 ? SPECIAL : TAME);
        const cg_residual_norm_args norm = {with_total(&p), p.u, p.source, 8};
        const cg_flat_norm_args flat = {with_total(&p), p.u, p.source, 0.125, .free_value = 0.75};
        cg_run_residual_norm(&device, CG_MAIN, &norm);
        cg_run_flat_norm(&device, CG_MAIN, &flat);
        for (int64_t i = 0; i < p.count; i++)
            p.serial.spare[i] = p.serial.role[i] == CG_SERIAL_FREE ? flat.free_value : p.serial.u[i];
        assert_norm(&p, &norm.cells, norm.scale, p.serial.u, trial);
        assert_norm(&p, &flat.cells, flat.scale, p.serial.spare, trial);
    }
}

static double flux_through(const problem *p, int total) {
    const cg_flux_args args = {with_total(p), p->u, p->source};
    cg_run_flux(&device, CG_MAIN, &args);
    return value_of(download(args.cells.totals + total, sizeof(cg_total)));
}

TEST(flows_and_their_bound_are_the_serial_ones) {
    uint64_t counter = 7;
    for (int trial = 0; trial < 8 * CG_COUNT(shapes); trial++, end_trial()) {
        const problem p = make_problem(&counter, trial, either_type(&counter), trial % 2, TAME);
        const cg_serial_flows f = cg_serial_flows_of(&p.serial);
        const double *h = p.serial.spacing, unit = (p.serial.dims == 3 ? h[1] : 1) * h[2] / h[0];
        double expected[CG_FLUX_TOTALS] = {[CG_FLUX_FIXED] = f.fixed, f.error, f.gross};
        memcpy(expected, f.through, sizeof f.through);
        const cg_flux_args args = {with_total(&p), p.u, p.source};
        cg_run_flux(&device, CG_MAIN, &args);
        cg_total *totals = download(args.cells.totals, CG_FLUX_TOTALS * sizeof *totals);
        for (int t = 0; t < CG_FLUX_TOTALS; t++)
            if (!(fabs(unit * value_of(&totals[t]) - expected[t]) <= f.rounding))
                fail_msg("trial %d: total %d is %a, not %a", trial, t, unit * value_of(&totals[t]), expected[t]);
    }
}

TEST(a_shift_leaves_inert_cells_and_may_leave_held_ones) {
    uint64_t counter = 8;
    for (int trial = 0; trial < 4 * CG_COUNT(shapes); trial++, end_trial()) {
        const problem p = make_problem(&counter, trial, CGDIST_F64, trial % 2, TAME);
        const cg_shift_args args = {p.cells, p.u, upload_field(&p, NULL, CGDIST_F64), 0.3, pick(&counter, 0, 1)};
        cg_run_shift(&device, CG_MAIN, &args);
        for (int64_t i = 0; i < p.count; i++) {
            const bool moves =
                p.serial.role[i] == CG_SERIAL_FREE || (args.held_too && p.serial.role[i] == CG_SERIAL_HELD);
            p.serial.u[i] = moves ? p.serial.u[i] - args.by : 0;
        }
        assert_rows(&p, args.to, p.serial.u, 0, p.serial.n[0], trial);
    }
}

/* What the sources bring in and the cells do not keep leaves. */
TEST(flows_balance_the_sources_and_the_serial_residuals) {
    uint64_t counter = 5;
    for (int trial = 0; trial < 8 * CG_COUNT(shapes); trial++, end_trial()) {
        problem p = make_problem(&counter, trial, either_type(&counter), trial % 2, TAME);
        const cg_serial_poisson *s = &p.serial;
        cg_serial_residuals(&p.serial);
        long double balance = 0, gross = 1;
        for (int face = 0; face <= CG_FLUX_FIXED; face++)
            balance += s->dims == 2 && face / 2 == 1 ? 0 : flux_through(&p, face);
        for (int64_t i = 0; i < p.count; i++) {
            const cg_cell cell =
                cg_cell_at(&p.cells.op.grid, i / s->n[2] / s->n[1], i / s->n[2] % s->n[1], i % s->n[2]);
            if (s->role[i] != CG_SERIAL_IDLE && !(s->fixed && s->fixed[i] != 0))
                balance += s->spare[i] - (s->f ? s->f[i] : s->constant) * cg_share(&p.cells.op, &cell, -1);
            gross += fabs(s->spare[i]) + fabs(s->u[i]);
        }
        if (!(fabsl(balance) <= 1e-13 * gross))
            fail_msg("trial %d: the flows are off by %Lg of %Lg", trial, balance, gross);
    }
}

TEST(a_uniform_gradient_flows_through_its_two_faces_alone) {
    uint64_t counter = 6;
    for (int trial = 0; trial < CG_COUNT(shapes); trial++, end_trial()) {
        problem p = make_problem(&counter, trial, CGDIST_F64, true, TAME);
        const int64_t *n = p.serial.n;
        for (int64_t i = 0; i < p.count; i++)
            p.serial.u[i] = (double)(i % n[2]);
        p.u = upload_field(&p, p.serial.u, CGDIST_F64);
        p.source = (cg_rhs){NULL, 0};
        const double area = (double)((n[0] - 1) * cg_max(n[1] - 1, 1));
        assert_true(flux_through(&p, 4) == area && flux_through(&p, 5) == -area);
        assert_true(flux_through(&p, 0) == 0 && flux_through(&p, 1) == 0);
    }
}

int main(int argc, char **argv) {
    open_device(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(fused_sweeps_are_single_ones_in_turn),
                                       cmocka_unit_test(fused_sweeps_far_from_the_faces),
                                       cmocka_unit_test(plain_sweeps_in_strips_and_clusters),
                                       cmocka_unit_test(relax_is_a_serial_sweep),
                                       cmocka_unit_test(residuals_are_the_serial_ones),
                                       cmocka_unit_test(dot_adds_in_the_stated_order),
                                       cmocka_unit_test(norms_are_the_serial_ones),
                                       cmocka_unit_test(flows_and_their_bound_are_the_serial_ones),
                                       cmocka_unit_test(a_shift_leaves_inert_cells_and_may_leave_held_ones),
                                       cmocka_unit_test(flows_balance_the_sources_and_the_serial_residuals),
                                       cmocka_unit_test(a_uniform_gradient_flows_through_its_two_faces_alone)};
    return close_device(cmocka_run_group_tests(tests, NULL, NULL));
}
