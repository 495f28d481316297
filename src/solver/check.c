#include "solver/check.h"
#include "check/regions.h"
#include "check/serial.h"
#include "stream/verify.h"

enum { SAMPLE_COLUMNS = 64, SAMPLE_LINES = 8 };
#define NORM_TOLERANCE 1e-9 /* the two paths add the same terms in different orders */

static cg_serial_poisson serial_of(const cg_system *sys) {
    const cg_operator *op = &sys->domain.op;
    cg_serial_poisson s = {op->grid.dims,
                           .single = sys->domain.type == CGDIST_F32,
                           .plain = op->form == CG_PLAIN,
                           .cell_centred = op->cell_centred,
                           .one_division = op->one_division,
                           .uniform_k = sys->description->uniform_k,
                           .omega = sys->description->options.omega,
                           .has_source = sys->description->has_source};
    s.constant = sys->description->has_source && cg_array_number(sys->description->options.rhs)
                     ? cg_array_number(sys->description->options.rhs)->real
                     : 0;
    const cg_number *sigma = cg_array_number(sys->description->options.absorb);
    s.absorption = sigma ? sigma->real : 0;
    const cg_number *capacity = cg_array_number(sys->description->heat.capacity);
    s.storage = capacity ? capacity->real : 1;
    s.dt = sys->description->heat.dt;
    memcpy(s.face, sys->description->face, sizeof s.face);
    for (int a = 0; a < 3; a++) {
        s.n[a] = s.count[a] = op->grid.n[a];
        s.jump[a] = op->jump[a];
        s.own_k[a] = !sys->description->takes_coef[a];
        s.k_along[a] = sys->description->k_along[a];
        s.spacing[a] = sys->description->spacing[a];
        for (int side = 0; side < 2; side++)
            s.precedence[a][side] = op->face[a][side].precedence;
    }
    return s;
}

static cg_box window_of(const cg_serial_poisson *s) {
    return (cg_box){3, {s->start[0], s->start[1], s->start[2]}, {s->count[0], s->count[1], s->count[2]}};
}

/* Brings the window of an array to rank 0, in pieces where it wraps around. Gives NULL on the others, or for no array.
 */
static void *fetch(const cg_system *sys, const cg_serial_poisson *s, const cgdist_array *array, int64_t size) {
    if (!array || cg_array_number(array))
        return NULL;
    const cg_box window = window_of(s), whole = cg_box_of(3, s->n);
    const bool wraps = s->start[0] < 0 || s->start[1] < 0 || s->start[2] < 0;
    char *values = cg_verify_buffer(sys->job, cg_box_size(&window) * size);
    char *piece_values = wraps ? cg_verify_buffer(sys->job, cg_box_size(&window) * size) : values;
    for (int turn = 0; turn < 8 && cg_agree(sys->job->team); turn++) {
        cg_box moved = window;
        for (int a = 0; a < 3; a++)
            moved.start[a] += turn >> a & 1 ? s->n[a] : 0;
        const cg_box piece = cg_box_intersect(&moved, &whole), stored = cg_stored_box(sys->description, &piece);
        if (cg_box_size(&piece) == 0)
            continue;
        cg_array_read_on_root(array, &stored, size == 1 ? array->type : CGDIST_F64, piece_values);
        if (wraps && values)
            cg_box_copy(&piece, values, &moved, piece_values, &piece, size);
    }
    return values;
}

static double *fetch_field(const cg_system *sys, const cg_serial_poisson *s, const void *field) {
    const cg_memory_array view = cg_field_array(sys, field, cg_size_of(sys->domain.type));
    return fetch(sys, s, &view.array, sizeof(double));
}

/* Gives whether this rank has the serial problem. */
static bool fetch_problem(const cg_system *sys, cg_serial_poisson *s) {
    const cg_box window = window_of(s);
    s->f = fetch(sys, s, sys->description->options.rhs, sizeof(double));
    s->k = fetch(sys, s, sys->description->options.coef, sizeof(double));
    s->fixed = fetch(sys, s, sys->description->options.fixed, sizeof(double));
    for (int a = 0; a < 3; a++)
        s->along[a] = fetch(sys, s, sys->description->along[a], sizeof(double));
    s->sigma = fetch(sys, s, sys->description->absorb, sizeof(double));
    s->capacity = fetch(sys, s, sys->description->capacity, sizeof(double));
    s->past = sys->past ? fetch_field(sys, s, sys->past) : NULL;
    s->spare = cg_verify_buffer(sys->job, cg_box_size(&window) * (int64_t)sizeof(double));
    s->role = cg_verify_buffer(sys->job, cg_box_size(&window));
    return cg_agree(sys->job->team) && sys->job->team->rank == 0;
}

static void compare(const cg_system *sys, const cg_serial_poisson *s, const cg_box *region, const double *actual,
                    const double *expected, const char *what) {
    const cg_box window = window_of(s);
    const cg_runs runs = cg_runs_of(region, &window, &window);
    for (int64_t i = 0, at[2]; i < runs.groups * runs.lines; i++) {
        cg_runs_group(&runs, i / runs.lines, at);
        const int64_t first = at[0] + i % runs.lines * runs.stride[0];
        const int64_t bad = cg_serial_first_difference(actual + first, expected + first, NULL, CGDIST_F64, runs.length);
        if (bad < 0)
            continue;
        int64_t index[CGDIST_MAX_AXES];
        cg_box_index(&window, first + bad, index);
        for (int a = 0; a < 3; a++)
            index[a] = (index[a] + s->n[a]) % s->n[a];
        cg_check_failed(sys->job, "the %s at %s is %s where the serial path has %s", what,
                        cg_cell_text(sys->description, index).text, cg_real_text(actual[first + bad]).text,
                        cg_real_text(expected[first + bad]).text);
        return;
    }
}

/* Sets the window that reaches `reach` cells beyond a box, and gives the box as it lies in that window. */
static cg_box surround(const cg_system *sys, cg_serial_poisson *s, cg_box box, int reach) {
    for (int a = 0; a < 3; a++) {
        const int64_t n = s->n[a], start = box.start[a], count = box.count[a];
        const bool wraps = sys->domain.op.periodic[a], all = count + 2 * (int64_t)reach >= n;
        s->start[a] = all ? 0 : wraps ? start - reach : cg_max(start - reach, 0);
        s->count[a] = all ? n : (wraps ? start + count + reach : cg_min(start + count + reach, n)) - s->start[a];
        const int64_t back = s->start[a] + s->count[a] > n ? n : 0; /* a window wraps at the low end only */
        s->start[a] -= back;
        box.start[a] = start - back;
    }
    return box;
}

/* A sample around the seam before `row`. */
static cg_box sample_at(const int64_t *n, int64_t row) {
    const int64_t wanted[3] = {row == 0 || row == n[0] ? 4 : 2, SAMPLE_LINES, SAMPLE_COLUMNS};
    cg_box sample = {.axes = 3};
    for (int a = 0; a < 3; a++) {
        const int64_t anywhere = (int64_t)(cg_random_bits((uint64_t)a, (uint64_t)row) % (uint64_t)n[a]);
        sample.count[a] = cg_min(wanted[a], n[a]);
        sample.start[a] = cg_clamp(a == 0        ? row - 1
                                   : row == 0    ? 0
                                   : row == n[0] ? n[a]
                                                 : anywhere,
                                   0, n[a] - sample.count[a]);
    }
    return sample;
}

/* Makes the window a problem with the field `u`. Gives whether this rank has it. */
static bool fetch_window(const cg_system *sys, cg_serial_poisson *s, const void *u) {
    const cg_box window = window_of(s);
    const cg_memory_array states = cg_field_array(sys, sys->domain.op.state, 1);
    /* Which regions are anchored takes the whole grid. */
    const uint8_t *state = fetch(sys, s, sys->idle_cells > 0 && !s->plain ? &states.array : NULL, 1);
    s->u = fetch_field(sys, s, u);
    if (!fetch_problem(sys, s))
        return false;
    cg_serial_prepare(s, false);
    cg_serial_shift_faces(s, sys->origin);
    for (int64_t at = 0; state && at < cg_box_size(&window); at++)
        s->role[at] = (char)(state[at] == CG_INERT ? CG_SERIAL_IDLE : s->role[at]);
    return true;
}

/* Takes `from` through `sweeps` sweeps, or with none finds its residual, and compares that with `to`. */
static void check_samples(const cg_system *sys, const void *from, const void *to, int sweeps, int colour) {
    cg_job *job = sys->job;
    const cg_phase before = cg_job_phase(job, CG_CHECK);
    for (int64_t seam = 0, last = -1; seam <= job->team->size && cg_job_step(job, -1); seam++) {
        const int64_t row = cg_first_row(&sys->domain.partition, (int)seam);
        if (row == last)
            continue;
        last = row;
        const cg_mark mark = cg_job_mark(job);
        cg_serial_poisson s = serial_of(sys);
        const cg_box sample = surround(sys, &s, sample_at(s.n, row), (int)cg_max(sweeps, 1));
        const double *actual = fetch_field(sys, &s, to);
        if (fetch_window(sys, &s, from)) {
            for (int n = 0; n < sweeps; n++)
                cg_serial_sweep(&s, colour < 0 ? colour : (colour + n) % 2);
            if (sweeps == 0)
                cg_serial_residuals(&s);
            compare(sys, &s, &sample, actual, sweeps ? s.u : s.spare, sweeps ? "value" : "residual");
        }
        cg_job_release_to(job, mark);
    }
    cg_job_phase(job, before);
}

void cg_check_last_pass(const cg_system *sys) {
    if (sys->job->report->check == CGDIST_CHECK_SAMPLE && sys->last_pass.sweeps > 0)
        check_samples(sys, sys->spare, sys->u, sys->last_pass.sweeps, sys->last_pass.colour);
}

static void repeat_sweeps(const cg_system *sys, cg_serial_poisson *s, int64_t sweeps, bool on_root) {
    const int64_t batch = cg_max(1, 16 * CG_MIB / cg_box_size(&sys->description->first_guess->whole));
    for (int64_t done = 0; done < sweeps && cg_job_step(sys->job, (double)done / (double)sweeps); done += batch)
        for (int64_t n = done; on_root && n < cg_min(done + batch, sweeps); n++) {
            cg_serial_sweep(s, sys->description->method == CGDIST_JACOBI ? -1 : 0);
            if (sys->description->method == CGDIST_GAUSS_SEIDEL)
                cg_serial_sweep(s, 1);
        }
}

static cg_replica replicate(const cg_system *sys) {
    cg_job *job = sys->job;
    const cgdist_array *guess = sys->description->first_guess;
    const int64_t cells = cg_box_size(&guess->whole);
    cg_replica r = {serial_of(sys), .anchored = true};
    cg_serial_poisson *s = &r.s;
    r.result = fetch_field(sys, s, sys->u);
    s->u = cg_verify_buffer(job, cells * (int64_t)sizeof(double));
    r.queue = (s->plain && sys->idle_cells == 0) || sys->past ? NULL
                                                              : cg_verify_buffer(job, cells * (int64_t)sizeof *r.queue);
    if (cg_agree(job->team))
        cg_array_read_on_root(guess, &guess->whole, sys->domain.type, s->u);
    r.on_root = fetch_problem(sys, s);
    if (!r.on_root)
        return r;
    for (int64_t at = cells - 1; s->single && at >= 0; at--) { /* widened in place */
        float value;
        memcpy(&value, (char *)s->u + at * (int64_t)sizeof value, sizeof value);
        s->u[at] = value;
    }
    cg_serial_prepare(s, true);
    r.anchored = !r.queue || cg_serial_anchor(s, sys->description->options.iters < 0, r.queue);
    r.reference = cg_serial_reference(s);
    return r;
}

static void compare_figure(const cg_system *sys, const char *what, double reported, double expected, double slack) {
    if (reported != expected && !(fabs(reported - expected) <= slack))
        cg_check_failed(sys->job, "the %s is %s where the serial path has %s", what, cg_real_text(reported).text,
                        cg_real_text(expected).text);
}

/* These are of the field in the replica's u. */
static void compare_residual(const cg_system *sys, const cg_stopping *stop, const cg_replica *r) {
    const long double norm = cg_serial_norm(&r->s, r->s.u);
    const double residual = norm == 0 ? 0 : (double)(norm / r->reference);
    if (!(fabsl(norm - stop->norm) < 1e-300L * (norm < 1e-290L)))
        compare_figure(sys, "residual", cg_relative(stop, stop->norm), residual, NORM_TOLERANCE * residual);
}

static void compare_fixed_flux(const cg_system *sys, const cg_replica *r, double slack) {
    const cgdist_report *report = sys->job->report;
    cgdist_fixed_flux list[CGDIST_MOST_LABELS];
    const int count = cg_serial_fixed_flux(&r->s, list);
    compare_figure(sys, "number of values in --fixed", report->fixed_flux_count, count, 0);
    for (int i = 0; i < count; i++) {
        compare_figure(sys, "value of an electrode", report->fixed_flux[i].value, list[i].value, 0);
        compare_figure(sys, "flow into an electrode", report->fixed_flux[i].flux, list[i].flux, slack);
    }
}

static void compare_flows(const cg_system *sys, const cg_stopping *stop, const cg_replica *r) {
    const cg_serial_flows flows = cg_serial_flows_of(&r->s);
    if (flows.may_overflow)
        return;
    for (int f = 0; f < 6; f++)
        compare_figure(sys, "flow through a face", stop->flows.through[f / 2][f % 2], flows.through[f], flows.rounding);
    compare_figure(sys, "flow into the fixed cells", stop->flows.fixed, flows.fixed, flows.rounding);
    compare_figure(sys, "gross flow", stop->flows.gross, flows.gross, 4 * flows.rounding);
    compare_figure(sys, "flux_error", stop->flows.error, flows.error, NORM_TOLERANCE * flows.error + flows.underflow);
    compare_fixed_flux(sys, r, flows.rounding);
}

static void compare_figures(const cg_system *sys, const cg_stopping *stop, const cg_replica *r) {
    compare_residual(sys, stop, r);
    compare_flows(sys, stop, r);
}

void cg_check_sweeps(const cg_system *sys, const cg_stopping *stop) {
    if (sys->job->report->check != CGDIST_CHECK_FULL)
        return;
    const cg_phase before = cg_job_phase(sys->job, CG_CHECK);
    cg_replica r = replicate(sys);
    repeat_sweeps(sys, &r.s, stop->iteration, r.on_root);
    if (r.on_root && cg_ok(sys->job->error)) {
        const cg_box whole = window_of(&r.s);
        if (!r.anchored)
            cg_serial_remove_means(&r.s, r.queue);
        compare(sys, &r.s, &whole, r.result, r.s.u, "value");
        compare_figures(sys, stop, &r);
    }
    cg_job_phase(sys->job, before);
}

const double *cg_check_iterate(const cg_system *sys) {
    if (sys->job->report->check == CGDIST_CHECK_SAMPLE) {
        cg_residual(sys, 1, sys->spare);
        check_samples(sys, sys->u, sys->spare, 0, 0);
    }
    if (sys->job->report->check != CGDIST_CHECK_FULL)
        return NULL;
    const cg_phase before = cg_job_phase(sys->job, CG_CHECK);
    const cg_serial_poisson s = serial_of(sys);
    const double *iterate = fetch_field(sys, &s, sys->u);
    cg_job_phase(sys->job, before);
    return iterate;
}

/* Only the iterate's free cells are taken on trust, and those are what the figures are about. */
static void follow_iterate(const cg_system *sys, const cg_stopping *stop, cg_replica *r, const double *iterate,
                           double origin) {
    cg_serial_poisson *s = &r->s;
    const cg_box whole = window_of(s);
    const int64_t cells = cg_box_size(&whole);
    cg_replica relative = *r;
    relative.s.u = s->spare;
    cg_serial_shift_faces(&relative.s, origin);
    for (int64_t at = 0; at < cells; at++)
        relative.s.u[at] =
            s->role[at] == CG_SERIAL_FREE ? iterate[at] : s->u[at] - (s->role[at] == CG_SERIAL_HELD ? origin : 0);
    compare_figures(sys, stop, &relative);
    for (int64_t at = 0; at < cells; at++)
        if (s->role[at] == CG_SERIAL_FREE)
            s->u[at] = origin == 0 ? iterate[at] : iterate[at] + origin;
    if (!r->anchored)
        cg_serial_remove_means(s, r->queue);
    for (int64_t at = 0; sys->description->result_type == CGDIST_F32 && at < cells; at++)
        s->u[at] = (float)s->u[at];
    compare(sys, s, &whole, r->result, s->u, "value");
}

void cg_check_result(const cg_system *sys, const cg_stopping *stop, const double *iterate, double origin) {
    if (sys->job->report->check != CGDIST_CHECK_FULL)
        return;
    const cg_phase before = cg_job_phase(sys->job, CG_CHECK);
    cg_replica r = replicate(sys);
    if (r.on_root)
        follow_iterate(sys, stop, &r, iterate, origin);
    cg_job_phase(sys->job, before);
}

cg_replica cg_check_start_steps(const cg_system *sys, int64_t solves_done) {
    if (sys->job->report->check != CGDIST_CHECK_FULL)
        return (cg_replica){.on_root = false};
    const cg_phase before = cg_job_phase(sys->job, CG_CHECK);
    cg_replica r = replicate(sys);
    const cg_box whole = window_of(&r.s);
    for (int64_t at = 0; r.on_root && at < cg_box_size(&whole); at++) {
        if (solves_done == 0)
            r.s.past[at] = r.s.u[at];
        else if (r.s.role[at] == CG_SERIAL_FREE)
            r.s.u[at] = r.result[at];
    }
    if (r.on_root)
        compare(sys, &r.s, &whole, r.result, r.s.u, "first value");
    cg_job_phase(sys->job, before);
    return r;
}

void cg_check_step(const cg_system *sys, const cg_stopping *stop, cg_replica *r, int64_t solve) {
    if (sys->job->report->check != CGDIST_CHECK_FULL)
        return;
    const cg_phase before = cg_job_phase(sys->job, CG_CHECK);
    const cg_mark mark = cg_job_mark(sys->job);
    cg_serial_poisson *s = &r->s;
    const cg_box whole = window_of(s);
    const double *field = fetch_field(sys, s, sys->u);
    if (r->on_root && cg_ok(sys->job->error)) {
        for (int64_t at = 0; at < cg_box_size(&whole); at++) {
            s->spare[at] = s->u[at];
            s->u[at] = s->role[at] == CG_SERIAL_FREE ? field[at] : s->u[at];
        }
        compare(sys, s, &whole, field, s->u, "value");
        r->reference = stop->reference;
        compare_residual(sys, stop, r);
        if (solve < sys->description->heat.steps)
            cg_serial_advance(s, s->spare, solve);
    }
    cg_job_release_to(sys->job, mark);
    cg_job_phase(sys->job, before);
}

void cg_check_last_step(const cg_system *sys, const cg_stopping *stop, const cg_replica *r) {
    if (sys->job->report->check == CGDIST_CHECK_SAMPLE)
        cg_check_iterate(sys);
    else if (r->on_root && cg_ok(sys->job->error))
        compare_flows(sys, stop, r);
}

typedef struct {
    const cg_system *sys;
    int axis;
} component;

static void expect_flux(void *user, const cg_box *stored, void *expected) {
    const component *c = user;
    const cg_description *d = c->sys->description;
    const cg_mark mark = cg_job_mark(d->job);
    cg_box box = {3, .count = {1, 1, 1}};
    for (int a = 0; a < 3; a++)
        if (d->axis[a] >= 0) {
            box.start[a] = stored->start[d->axis[a]];
            box.count[a] = stored->count[d->axis[a]];
        }
    cg_serial_poisson s = serial_of(c->sys);
    box = surround(c->sys, &s, box, 1);
    const cg_box window = window_of(&s);
    if (fetch_window(c->sys, &s, c->sys->u)) {
        cg_serial_flux(&s, c->axis);
        cg_box_copy(&box, s.u, &box, s.spare, &window, sizeof *s.spare);
        for (int64_t at = 0; at < cg_box_size(&box); at++)
            cg_set_real(expected, d->result_type, at, s.u[at]);
    }
    cg_job_release_to(d->job, mark);
}

void cg_check_flux(const cg_system *sys, int axis, const cgdist_array *written, const cg_partition *partition) {
    cg_verify(sys->job, &(cg_verification){written, partition, cg_window_size(sys->job, 256),
                                           (int64_t)SAMPLE_LINES * SAMPLE_COLUMNS, .expect = expect_flux,
                                           .user = &(component){sys, axis}});
}
