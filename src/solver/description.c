#include "solver/description.h"
#include "array/axes.h"
#include "kernels/shared/stencil.h"
#include "solver/spectrum.h"
#include "solver/transform/choice.h"
#include "stream/line_up.h"

#define MOST_STEPS ((int64_t)1 << 53)

void cgdist_solver_options_init(cgdist_solver_options *solver, size_t size) {
    const cgdist_solver_options defaults = {
        .spacings = 1, .spacing = {1}, .omega = 1, .iters = -1, .max_iter = -1, .checkpoint_every = 600};
    cg_give_defaults(solver, size, &defaults, sizeof defaults);
}

cg_box cg_stored_box(const cg_description *d, const cg_box *box) {
    cg_box stored = d->first_guess->whole;
    for (int a = 0; a < 3; a++)
        if (d->axis[a] >= 0) {
            stored.start[d->axis[a]] = box->start[a];
            stored.count[d->axis[a]] = box->count[1] ? box->count[a] : 0;
        }
    return stored;
}

double cg_flow_unit(const cg_description *d) {
    return (d->op.grid.dims == 3 ? d->spacing[1] : 1) * (d->spacing[2] / d->spacing[0]) * d->uniform_k;
}

cg_text cg_cell_text(const cg_description *d, const int64_t index[3]) {
    const cg_box stored = cg_stored_box(d, &(cg_box){3, {index[0], index[1], index[2]}, {1, 1, 1}});
    return cg_index_text(stored.axes, stored.start);
}

static bool add_input(cg_job *job, const cgdist_array *input, bool may_be_number) {
    for (int i = 0; i < job->input_count; i++)
        if (job->inputs[i] == input)
            return true;
    return cg_job_add_input(job, input, may_be_number);
}

static bool take_axis_coefs(cg_description *d) {
    cgdist_solver_options *o = &d->options;
    if (o->coef_along_count > CG_MOST_AXIS_COEFS)
        return cg_fail(d->job->error, "--coef-along may be given at most %d times", CG_MOST_AXIS_COEFS);
    for (int i = 0; i < o->coef_along_count; i++) {
        if (!o->coef_along || !o->coef_along[i].k || !o->coef_along[i].axis)
            return cg_fail(d->job->error, "coef_along has fewer axes and coefficients than coef_along_count");
        d->axis_coefs[i] = o->coef_along[i];
    }
    o->coef_along = d->axis_coefs;
    return true;
}

/* Arrays come before numbers, since the job's first input gives the shape. */
static bool describe_inputs(cg_description *d) {
    cg_job *job = d->job;
    cgdist_solver_options *o = &d->options;
    const cgdist_array **uses[CG_MOST_INPUTS] = {&d->first_guess, &o->rhs, &o->fixed, &o->coef};
    int count = 4;
    for (int i = 0; i < o->coef_along_count; i++)
        uses[count++] = &d->axis_coefs[i].k;
    uses[count++] = &o->absorb;
    uses[count++] = &d->heat.capacity;
    for (int numbers = 0; numbers < 2; numbers++)
        for (int i = 0; i < count; i++)
            if (!!cg_array_number(*uses[i]) == numbers && !add_input(job, *uses[i], *uses[i] != o->fixed))
                return false;
    if (cg_array_number(job->inputs[0]))
        return cg_fail(job->error, "U is a number, so %s needs an array for --rhs, --fixed or --coef to give the shape",
                       job->what);
    const cgdist_array *given[CG_MOST_INPUTS];
    memcpy((void *)given, (const void *)job->inputs, sizeof given);
    if (!(d->frame = cg_job_line_up(job, CG_STRETCH)))
        return false;
    for (int i = 0; i < count; i++)
        for (int place = 0; place < job->input_count; place++)
            *uses[i] = given[place] == *uses[i] ? job->inputs[place] : *uses[i];
    if (cg_array_number(d->first_guess)) {
        d->uniform_guess = cg_number_like(d->first_guess, d->frame);
        d->first_guess = &d->uniform_guess.array;
    }
    return cg_job_settle_order(job);
}

static bool describe_medium(cg_description *d) {
    const cg_number *k = cg_array_number(d->options.coef);
    d->flows_must_converge = d->options.coef || d->options.coef_along_count > 0;
    d->uniform_k = k ? k->real : 1;
    d->options.coef = k ? NULL : d->options.coef;
    d->op.one_division = !cg_is_sweeps(d->method);
    return (d->uniform_k >= 1e-100 && d->uniform_k <= 1e100) ||
           cg_fail(d->job->error, "a number for --coef must be positive and finite (from 1e-100 to 1e100), not %s",
                   cg_real_text(d->uniform_k).text);
}

static bool describe_grid(cg_description *d) {
    const cg_box *whole = &d->first_guess->whole;
    const cgdist_solver_options *o = &d->options;
    cg_operator *op = &d->op;
    int dims = 0, long_axes[CGDIST_MAX_AXES];
    for (int a = 0; a < whole->axes; a++)
        if (whole->count[a] > 1)
            long_axes[dims++] = a;
    if (dims != 2 && dims != 3)
        return cg_fail(d->job->error,
                       "%s needs a 2D or 3D grid (axes of length 1 do not count), but %s has the shape %s",
                       d->job->what, d->frame->name, cg_shape_of(d->frame).text);
    if (o->spacings != 1 && o->spacings != dims)
        return cg_fail(d->job->error, "--spacing has %d values; give one, or one for each of the %d axes longer than 1",
                       o->spacings, dims);
    op->grid.dims = d->job->report->solver.dims = dims;
    op->cell_centred = o->grid == CGDIST_GRID_CELL;
    for (int a = 0; a < 3; a++) {
        const int from = dims == 3 ? a : a / 2;
        d->job->report->solver.axis[from] = long_axes[from];
        d->axis[a] = dims == 2 && a == 1 ? -1 : long_axes[from];
        op->grid.n[a] = d->axis[a] < 0 ? 1 : whole->count[d->axis[a]];
        d->spacing[a] = o->spacing[o->spacings == 1 ? 0 : from];
        if (!(d->spacing[a] >= 1e-100 && d->spacing[a] <= 1e100 && d->spacing[a] / d->spacing[0] <= 1e50 &&
              d->spacing[0] / d->spacing[a] <= 1e50))
            return cg_fail(d->job->error,
                           "--spacing must be positive and finite (from 1e-100 to 1e100, at most 1e50 apart), not %s",
                           cg_real_text(d->spacing[a]).text);
        op->weight[a] = (d->spacing[0] / d->spacing[a]) * (d->spacing[0] / d->spacing[a]);
    }
    return true;
}

static bool give_axis_its_k(cg_description *d, const cgdist_axis_coef *given) {
    int stored = 0;
    if (!cg_find_axis(d->frame, given->axis, &stored, d->job->error))
        return false;
    const cg_number *k = cg_array_number(given->k);
    if (k && k->real != 0 && !(k->real >= 1e-100 && k->real <= 1e100))
        return cg_fail(d->job->error,
                       "a number for --coef-along must be 0, or positive and finite (from 1e-100 to 1e100), not %s",
                       cg_real_text(k->real).text);
    for (int a = 0; a < 3; a++)
        if (d->axis[a] == stored) {
            d->takes_coef[a] = false;
            d->along[a] = k ? NULL : given->k;
            d->k_along[a] = k ? fabs(k->real) : 1;
            return true;
        }
    return cg_fail(d->job->error, "--coef-along names axis %s, but %s has the shape %s, where that axis has length 1",
                   given->axis, d->first_guess->name, cg_shape_of(d->first_guess).text);
}

/* A number for one axis's k goes into that axis's weight. */
static bool describe_axis_coefs(cg_description *d) {
    cg_operator *op = &d->op;
    for (int a = 0; a < 3; a++)
        d->takes_coef[a] = d->axis[a] >= 0;
    for (int i = 0; i < d->options.coef_along_count; i++)
        if (!give_axis_its_k(d, &d->axis_coefs[i]))
            return false;
    int zeros = 0;
    for (int a = 0; a < 3; a++)
        if (d->axis[a] >= 0 && !d->takes_coef[a]) {
            op->weight[a] *= d->k_along[a] / d->uniform_k;
            zeros += op->weight[a] == 0;
        }
    op->cut_links = zeros > 0;
    if (!d->takes_coef[0] && !d->takes_coef[1] && !d->takes_coef[2])
        d->options.coef = NULL;
    return zeros < op->grid.dims ||
           cg_fail(d->job->error, "--coef-along makes k 0 along every axis, so every cell would be a void");
}

static bool describe_absorption(cg_description *d) {
    const cg_number *sigma = cg_array_number(d->options.absorb);
    d->source_scale = d->spacing[0] * d->spacing[0] / d->uniform_k;
    d->absorb = sigma ? NULL : d->options.absorb;
    d->op.absorb.constant = sigma ? d->source_scale * fabs(sigma->real) : 0;
    return !sigma || (sigma->real >= 0 && isfinite(d->op.absorb.constant)) ||
           cg_fail(d->job->error, "--absorb must be finite and not negative, also times the spacing squared, not %s",
                   cg_real_text(sigma->real).text);
}

static bool describe_storage(cg_description *d) {
    if (!cg_is_heat(d))
        return true;
    const cg_number *c = cg_array_number(d->heat.capacity);
    if (c && !(c->real > 0 && isfinite(c->real)))
        return cg_fail(d->job->error, "--capacity must be positive and finite, not %s", cg_real_text(c->real).text);
    d->capacity = c ? NULL : d->heat.capacity;
    d->capacity_scale = 1.5 * d->source_scale / d->heat.dt;
    const double storage = d->capacity_scale * (c ? c->real : 1);
    d->op.storage.constant = d->capacity ? 0 : storage;
    return (storage > 0 && isfinite(storage)) ||
           cg_fail(d->job->error,
                   "the capacity times the spacing squared over --dt is beyond the range of f64; choose other units");
}

static bool names_face(const cg_description *d, const cgdist_bc *bc, int face) {
    return d->axis[face / 2] >= 0 && (bc->axis == CGDIST_ALL_AXES || bc->axis == d->axis[face / 2]) &&
           (bc->sides >> face % 2 & 1);
}

static bool apply_bc(cg_description *d, const cgdist_bc *bc, int precedence) {
    bool found = false;
    if ((unsigned)bc->kind > CGDIST_BC_PERIODIC || bc->sides < CGDIST_LOW || bc->sides > (CGDIST_LOW | CGDIST_HIGH))
        return cg_fail(d->job->error, "a boundary condition has an unknown kind or side");
    if (!isfinite(bc->value) || !isfinite(bc->transfer) || bc->transfer < 0)
        return cg_fail(d->job->error, "the numbers in a --bc must be finite, and a Robin H must not be negative");
    for (int f = 0; f < 6; f++)
        if (names_face(d, bc, f)) {
            d->face[f / 2][f % 2] = (cgdist_bc){.kind = bc->kind, .value = bc->value, .transfer = bc->transfer};
            d->op.face[f / 2][f % 2].precedence = precedence;
            found = true;
        }
    return found || cg_fail(d->job->error,
                            "--bc names axis %d, but %s has the shape %s, where that axis is missing or has length 1",
                            bc->axis, d->first_guess->name, cg_shape_of(d->first_guess).text);
}

static void warn_if_undone(const cg_description *d, int number) {
    const cgdist_bc *bc = &d->options.bcs[number];
    for (int f = 0; f < 6; f++) {
        const cgdist_bc *last = &d->face[f / 2][f % 2];
        if (names_face(d, bc, f) && last->kind == bc->kind && last->value == bc->value &&
            last->transfer == bc->transfer)
            return;
    }
    cg_text faces = {"all"};
    if (bc->axis != CGDIST_ALL_AXES)
        cg_format(faces.text, sizeof faces.text, "%d", bc->axis);
    cg_say(d->job->context, CGDIST_WARNING,
           "--bc number %d, for %s%s, has no effect: a later --bc replaces it on every face that it names. Put the "
           "general conditions first",
           number + 1, faces.text,
           bc->sides == CGDIST_LOW    ? "lo"
           : bc->sides == CGDIST_HIGH ? "hi"
                                      : "");
}

static bool describe_faces(cg_description *d) {
    cg_operator *op = &d->op;
    for (int i = 0; i < d->options.bc_count; i++)
        if (!apply_bc(d, &d->options.bcs[i], i + 1))
            return false;
    bool plain = !op->cell_centred && !d->options.fixed && !d->options.coef && !d->absorb && op->absorb.constant == 0 &&
                 !cg_is_heat(d);
    for (int f = 0; f < 6; f++) {
        const int axis = f / 2;
        const cgdist_bc *bc = &d->face[axis][f % 2];
        if (d->axis[axis] < 0)
            continue;
        op->periodic[axis] = bc->kind == CGDIST_BC_PERIODIC;
        if (op->periodic[axis] && d->face[axis][1 - f % 2].kind != CGDIST_BC_PERIODIC)
            return cg_fail(d->job->error, "only one end of axis %d is periodic; give --bc %d=periodic for both",
                           d->axis[axis], d->axis[axis]);
        if (op->cell_centred && bc->kind == CGDIST_BC_DIRICHLET)
            return cg_fail(
                d->job->error,
                "with --grid cell, every face needs a --bc, and dirichlet a value, such as --bc %d%s=dirichlet:0",
                d->axis[axis], f % 2 ? "hi" : "lo");
        const double to_flow = d->spacing[0] * (d->spacing[0] / d->spacing[axis]) / d->uniform_k;
        cg_face *face = &op->face[axis][f % 2];
        *face = (cg_face){bc->kind, bc->kind == CGDIST_BC_NEUMANN ? bc->value * to_flow : bc->value,
                          bc->transfer * to_flow, face->precedence};
        plain &= cg_is_dirichlet(bc->kind) && op->weight[axis] == 1 && !d->along[axis];
    }
    for (int i = 0; i < d->options.bc_count; i++)
        warn_if_undone(d, i);
    op->form = plain ? CG_PLAIN : CG_GENERAL;
    return true;
}

static bool describe_method(cg_description *d) {
    static const char *const names[] = {"jacobi", "gauss-seidel", "multigrid", "transform"};
    if (!cg_choose_method(d))
        return false;
    d->job->report->method = names[d->method];
    return true;
}

static bool describe_iteration(cg_description *d) {
    cgdist_solver_options *o = &d->options;
    cg_error *error = d->job->error;
    const bool cg = !cg_is_sweeps(d->method);
    o->rtol = o->rtol == 0 ? (cg ? 1e-8 : 1e-6) : o->rtol;
    o->max_iter = o->max_iter < 0 ? (cg ? 1000 : 1000000) : o->max_iter;
    if (d->method == CGDIST_GAUSS_SEIDEL && o->omega == CGDIST_OMEGA_AUTO)
        o->omega = cg_optimal_omega(&d->op);
    if (!(o->rtol > 0) || isinf(o->rtol))
        return cg_fail(error, "--rtol must be positive and finite");
    if (d->method == CGDIST_JACOBI && !(o->omega > 0 && o->omega <= 1))
        return cg_fail(error, "jacobi needs 0 < --omega <= 1; gauss-seidel can over-relax");
    if (d->method == CGDIST_GAUSS_SEIDEL && !(o->omega > 0 && o->omega < 2))
        return cg_fail(error, "gauss-seidel needs 0 < --omega < 2, or auto");
    if (o->checkpoint && !(o->checkpoint_every >= 0))
        return cg_fail(error, "--checkpoint-every must not be negative");
    d->job->report->solver.omega = o->omega = cg ? 1 : o->omega;
    return true;
}

static bool describe_values(cg_description *d) {
    cg_job *job = d->job;
    const cgdist_array *u = d->first_guess, *rhs = d->options.rhs;
    const cgdist_dtype type =
        cg_job_type(job, u->type == CGDIST_F32 && d->options.iters >= 0 ? CGDIST_F32 : CGDIST_F64);
    if (!cg_is_float(type))
        return cg_fail(job->error, "%s gives fractions, which --dtype %s would drop; use f32 or f64", job->what,
                       cgdist_dtype_name(type));
    cg_job_describe(job, &u->whole, false, type);
    d->result_type = type;
    d->type = cg_is_sweeps(d->method) ? type : CGDIST_F64;
    d->source = cg_array_number(rhs) ? NULL : rhs;
    d->has_source = rhs && (!cg_array_number(rhs) || cg_array_number(rhs)->real != 0);
    d->flows_must_converge &= d->type == CGDIST_F64;
    d->constant = d->has_source && cg_array_number(rhs) ? d->source_scale * cg_array_number(rhs)->real : -0.0;
    if (d->type == CGDIST_F32)
        d->constant = (float)d->constant;
    for (int f = 0; f < 6; f++)
        if (type == CGDIST_F32 && isinf((float)d->face[f / 2][f % 2].value))
            return cg_fail(job->error, "a --bc value does not fit f32; use --dtype f64");
    return isfinite(d->constant) ||
           cg_fail(job->error, "--rhs times the spacing squared must be finite in %s", cgdist_dtype_name(d->type));
}

static bool describe(cg_description *d, const cgdist_solver_options *given) {
    cg_job *job = d->job;
    const cgdist_solver_options *o = &d->options;
    CGDIST_INIT(cgdist_solver_options, &d->options);
    if (!cg_take_options(&d->options, sizeof d->options, given, job->error))
        return false;
    if ((unsigned)d->method > CGDIST_AUTO_METHOD || (unsigned)o->grid > CGDIST_GRID_CELL ||
        (o->bc_count > 0 && !o->bcs))
        return cg_fail(job->error,
                       "cgdist_solve was given an unknown method or grid, or no boundary conditions to count");
    return take_axis_coefs(d) && describe_inputs(d) && describe_medium(d) && describe_grid(d) &&
           describe_axis_coefs(d) && describe_absorption(d) && describe_storage(d) && describe_faces(d) &&
           describe_method(d) && describe_iteration(d) && describe_values(d);
}

bool cg_describe(cg_description *d, cg_job *job, cgdist_method method, const cgdist_array *first_guess,
                 const cgdist_solver_options *given) {
    *d = (cg_description){job, method, .first_guess = first_guess};
    return describe(d, given);
}

void cgdist_heat_options_init(cgdist_heat_options *heat, size_t size) {
    cg_give_defaults(heat, size, &(cgdist_heat_options){.method = CGDIST_AUTO_METHOD}, sizeof *heat);
}

bool cg_describe_heat(cg_description *d, cg_job *job, const cgdist_array *start, const cgdist_heat_options *heat,
                      const cgdist_solver_options *given) {
    *d = (cg_description){job, .first_guess = start};
    cgdist_heat_options *h = &d->heat;
    CGDIST_INIT(cgdist_heat_options, h);
    if (!cg_take_options(h, sizeof *h, heat, job->error))
        return false;
    d->method = h->method;
    if (!(h->dt > 0 && isfinite(h->dt)))
        return cg_fail(job->error, "--dt must be positive and finite, not %s", cg_real_text(h->dt).text);
    if (h->steps < 1 || h->steps > MOST_STEPS || !isfinite(h->dt * (double)h->steps))
        return cg_fail(job->error, "--steps must be from 1 to 2^53, with a finite time in all, not %lld",
                       (long long)h->steps);
    if (h->every < 0)
        return cg_fail(job->error, "--every must be positive");
    h->every = cg_min(h->every, MOST_STEPS);
    if (cg_is_sweeps(h->method))
        return cg_fail(job->error, "heat solves its steps by multigrid or the transform, not by sweeps");
    return describe(d, given) &&
           (d->options.iters < 0 || cg_fail(job->error, "heat solves each step to --rtol, so it takes no --iters"));
}
