#include "tests/ranks/cases.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

int start_ranks(int *argc, char ***argv) {
    int level = 0, rank = 0;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0 && !freopen("/dev/null", "w", stdout))
        abort();
    return rank;
}

void assert_everywhere(bool holds, const char *what, const char *detail) {
    int all = holds;
    MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (!all)
        fail_msg("%s: %s", what, holds ? "on another rank" : detail);
}

cgdist_context *connect_or_abort(MPI_Comm comm, cgdist_device device, cgdist_transport transport, int64_t memory) {
    cgdist_config config;
    cgdist_context *context = NULL;
    CGDIST_INIT(cgdist_config, &config);
    config.device = device;
    config.transport = transport;
    config.memory = memory;
    if (cgdist_create(comm, &config, &context) != CGDIST_OK) {
        print_error("%s\n", cgdist_error(context));
        abort();
    }
    return context;
}

static int axes_of(const int64_t *shape) {
    return !shape[1] ? 1 : !shape[2] ? 2 : !shape[3] ? 3 : 4;
}

const char *case_name(const test_case *c) {
    static const char *const kinds[] = {"arithmetic", "matmul", "reduce",       "axis", "axes",
                                        "diff",       "solve",  "conductivity", "calc"};
    static char name[400];
    cg_format(name, sizeof name, "%s %d, %s %s, traits %u, parameter %d", kinds[c->kind], c->op,
              cg_shape_text(axes_of(c->shape), c->shape).text, cgdist_dtype_name(c->type), c->traits, c->parameter);
    return name;
}

static double value_of(unsigned traits, cgdist_dtype type, uint64_t bits) {
    static const double special[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0, NAN, 0.0, -0.0};
    const double uniform = (double)(bits >> 11) * 0x1p-53;
    if (traits & FIXED)
        return uniform >= 0.03 ? 0 : traits & ELECTRODES ? (double)(bits % 11) - 4 : 1;
    if (traits & COEF)
        return (traits & VOIDS) && uniform < 0.3 ? 0 : 1 + (double)(bits % 4) * 9;
    if (!(traits & WIDE))
        return bits % 97 ? uniform - 0.25 : 0;
    const uint64_t span = type == CGDIST_F32 ? 270 : 2090;
    return uniform < 0.002 ? special[bits % 8]
                           : ldexp(uniform - 0.5, (type == CGDIST_F32 ? 127 : 1023) - (int)(cg_mix(bits) % span));
}

static cgdist_array *make(cgdist_context *context, cgdist_dtype type, const int64_t *shape, uint64_t seed,
                          unsigned traits) {
    cgdist_array *a = NULL;
    int64_t first = 0, rows = 0, row = 1;
    assert_int_equal(cgdist_allocate(context, type, axes_of(shape), shape, &a), CGDIST_OK);
    void *data = cgdist_slab(a, &first, &rows);
    for (int axis = 0, split = 0; axis<axes_of(shape); split |= shape[axis++]> 1)
        row *= split ? shape[axis] : 1;
    for (int64_t i = 0; i < rows * row; i++) {
        const uint64_t bits = cg_random_bits(seed, (uint64_t)(first * row + i));
        if (cg_is_float(type))
            cg_set_real(data, type, i, value_of(traits, type, bits));
        else
            cg_set_integer(data, type, i, (int64_t)bits >> (type == CGDIST_I32 ? 50 : traits & WIDE ? 9 : 42));
    }
    return a;
}

static void digest_real(uint64_t *digest, double x) {
    *digest = cg_random_bits(*digest, isnan(x) ? 1 : (uint64_t)cg_bits_of(x));
}

static void digest_array(cgdist_context *context, const cgdist_array *a, uint64_t *digest) {
    const cgdist_dtype type = cgdist_array_dtype(a);
    int64_t count = 1;
    for (int axis = 0; axis < cgdist_array_axes(a); axis++)
        count *= cgdist_array_shape(a)[axis];
    void *values = calloc((size_t)count, 8);
    assert_int_equal(cgdist_gather(a, 0, values), CGDIST_OK);
    for (int64_t i = 0; cgdist_rank(context) == 0 && i < count; i++)
        if (cg_is_float(type))
            digest_real(digest, cg_get_real(values, type, i));
        else
            *digest = cg_random_bits(*digest, (uint64_t)cg_get_integer(values, type, i));
    free(values);
}

static void digest_report(const cgdist_report *r, outcome *o) {
    const double figures[] = {o->status,
                              (double)r->reduce.missing,
                              (double)r->diff.differing,
                              r->diff.max_abs,
                              r->diff.norm2,
                              (double)r->diff.max_at[0],
                              (double)r->diff.max_at[1],
                              (double)r->solver.iterations,
                              r->solver.residual,
                              (double)r->solver.unanchored_regions};
    for (int i = 0; i < CG_COUNT(figures); i++)
        digest_real(&o->digest[REPORT], figures[i]);
    for (int op = 0; op <= CGDIST_NORM2; op++)
        digest_real(&o->digest[REPORT], r->reduce.value[op].value);
    for (int face = 0; face < 6; face++)
        digest_real(&o->digest[FLOWS], r->solver.flux[face / 2][face % 2]);
    digest_real(&o->digest[FLOWS], r->solver.flux_fixed);
    for (int i = 0; r->fixed_flux_count > 1 && i < r->fixed_flux_count; i++)
        digest_real(&o->digest[FLOWS], r->fixed_flux[i].flux);
    for (int i = 0; i < r->conductivity.label_count; i++)
        digest_real(&o->digest[REPORT], r->conductivity.labels[i].share);
    for (int i = 0; i < r->conductivity.axis_count; i++) {
        digest_real(&o->digest[REPORT], r->conductivity.axes[i].tortuosity);
        digest_real(&o->digest[REPORT], r->conductivity.axes[i].connected_fraction);
        for (int entry = 0; entry < 9; entry++)
            digest_real(&o->digest[FLOWS], r->conductivity.tensor[entry / 3][entry % 3]);
    }
}

/* Solves or steps, with the terms that a case adds to a problem. */
static cgdist_status with_terms(cgdist_context *context, const test_case *c, const cgdist_array *u,
                                cgdist_solver_options o, const cgdist_options *options, cgdist_array **result) {
    enum { SIGMA, K, CAPACITY, ZERO, TERMS };
    cgdist_array *terms[TERMS] = {0};
    for (int i = 0; i < TERMS; i++)
        if (i != ZERO && c->traits & COEF)
            terms[i] = make(context, CGDIST_F64, c->shape, 5 + (uint64_t)i, i == CAPACITY ? COEF : COEF | VOIDS);
        else
            assert_int_equal(cgdist_number(context, i == ZERO ? "0" : "0.3", &terms[i]), CGDIST_OK);
    const cgdist_axis_coef along[] = {{"-1", terms[K]}, {"0", terms[ZERO]}};
    o.absorb = c->traits & ABSORB ? terms[SIGMA] : NULL;
    o.coef_along = along + !(c->traits & ALONG);
    o.coef_along_count = !!(c->traits & ALONG) + !!(c->traits & CUT);
    const cgdist_heat_options heat = {sizeof heat, 0.7, c->parameter, terms[CAPACITY], 2, (cgdist_method)c->op};
    if (c->traits & STEPS) {
        o.iters = o.max_iter = -1;
        o.rtol = c->traits & RELAXED ? 1e6 : 0;
    }
    const cgdist_status status = c->traits & STEPS ? cgdist_heat(u, &heat, &o, options, result)
                                                   : cgdist_solve((cgdist_method)c->op, u, &o, options, result);
    for (int i = 0; i < TERMS; i++)
        cgdist_free(terms[i]);
    return status;
}

static cgdist_status solve(cgdist_context *context, const test_case *c, cgdist_array *const in[4],
                           const cgdist_options *options, cgdist_array **result) {
    const int first = c->shape[0] == 1, last = axes_of(c->shape) - 1;
    const bool separable = c->traits & SEPARABLE, has_mixed = separable || c->traits & MIXED_FACES;
    const cgdist_bc mixed[] = {{CGDIST_ALL_AXES, 3, CGDIST_BC_NEUMANN, c->traits & VOIDS ? 0 : 0.25, 0},
                               {separable ? last : first, CGDIST_LOW, CGDIST_BC_DIRICHLET_VALUE, 2, 0},
                               {separable ? first : last, CGDIST_HIGH, CGDIST_BC_ROBIN, -1, 0.5},
                               {first, 3, CGDIST_BC_PERIODIC, 0, 0}};
    const cgdist_bc periodic = {CGDIST_ALL_AXES, 3, CGDIST_BC_PERIODIC, 0, 0};
    cgdist_solver_options o;
    CGDIST_INIT(cgdist_solver_options, &o);
    o.rhs = c->traits & (SOURCE | NUMBER) ? in[1] : NULL;
    o.fixed = in[2];
    o.coef = in[3];
    o.grid = c->traits & CELLS ? CGDIST_GRID_CELL : CGDIST_GRID_NODE;
    o.bcs = has_mixed ? mixed : &periodic;
    o.bc_count = has_mixed ? 3 + !!(c->traits & PERIODIC) : !!(c->traits & PERIODIC);
    o.spacings = c->traits & UNEQUAL ? last - first + 1 : 1;
    memcpy(o.spacing, (const double[]){0.3, 0.9, 0.2}, sizeof o.spacing);
    o.omega = !(c->traits & RELAXED) ? 1 : c->op == CGDIST_JACOBI ? 0.8 : 1.7;
    *(c->traits & TO_TOLERANCE ? &o.max_iter : &o.iters) = c->parameter;
    if (c->traits & (ABSORB | ALONG | CUT | STEPS))
        return with_terms(context, c, in[0], o, options, result);
    return cgdist_solve((cgdist_method)c->op, in[0], &o, options, result);
}

/* Along axis `op`. With NUMBER, the values of k are labels, of which one more is a void. */
static cgdist_status conductivity(const test_case *c, const cgdist_array *image, const cgdist_options *options,
                                  cgdist_array **result) {
    const cgdist_phase phases[] = {{1, 0.5}, {10, 3}, {28, 1}};
    cgdist_conductivity_options o;
    CGDIST_INIT(cgdist_conductivity_options, &o);
    o.phases = phases;
    o.phase_count = c->traits & NUMBER ? CG_COUNT(phases) : 0;
    o.axes = &c->op;
    o.axis_count = 1;
    o.periodic = c->traits & PERIODIC;
    o.rtol = c->traits & RELAXED ? 1e6 : 0;
    o.max_iter = c->parameter;
    return cgdist_conductivity(image, &o, options, result);
}

/* Expression number `op`. Its b repeats along the axis `parameter`. */
static cgdist_status calc(const test_case *c, cgdist_array *const in[4], const cgdist_options *options,
                          cgdist_array **result) {
    static const char *const texts[] = {
        "x = atan2(a, b) * sin(a) + cos(b) * tan(a); where(a < b, x + log(abs(a)), log10(hypot(a, b)) * exp(-abs(b)))",
        "abs(a) ** (b % 3) - round(a) % 7", "where(0 < a < b, a * b, -abs(a) ** 2) + max(a, b, 3)"};
    char first[32];
    cgdist_array *part = NULL;
    cg_format(first, sizeof first, "%.*s0:1", 2 * c->parameter, ":,:,:,");
    cgdist_status status = cgdist_select(in[1], first, &part);
    if (status == CGDIST_OK)
        status = cgdist_calc(texts[c->op], (const cgdist_input[]){{"a", in[0]}, {"b", part}}, 2, CGDIST_LAST_ONLY,
                             options, result, 1);
    cgdist_free(part);
    return status;
}

/* Over the axes in the bits of `parameter`. COEF gives weights, and NUMBER groups along the first of those axes. */
static cgdist_status along_axes(cgdist_context *context, const test_case *c, cgdist_array *const in[4],
                                const cgdist_options *options, cgdist_array **result) {
    int axes[4] = {0};
    int64_t shape[4] = {0};
    cgdist_reduce_options o;
    CGDIST_INIT(cgdist_reduce_options, &o);
    for (int axis = 0; axis < axes_of(c->shape); axis++) {
        if (c->parameter >> axis & 1)
            axes[o.axis_count++] = axis;
        shape[axis] = o.axis_count == 1 && axes[0] == axis ? c->shape[axis] : 1;
    }
    cgdist_array *labels = c->traits & NUMBER ? make(context, CGDIST_F32, shape, 5, COEF) : NULL;
    o.statistics = &(cgdist_statistic){(cgdist_reduction)c->op, 12.5};
    o.statistic_count = 1;
    o.axes = axes;
    o.weights = in[3];
    o.by = labels;
    const cgdist_status status = cgdist_reduce_with(in[0], &o, options, result);
    cgdist_free(labels);
    return status;
}

static cgdist_status operate(cgdist_context *context, const test_case *c, cgdist_array *const in[4],
                             const cgdist_options *options, cgdist_array **result) {
    switch (c->kind) {
    case ARITHMETIC: return cgdist_arithmetic((cgdist_operator)c->op, in[0], in[1], options, result);
    case CALC: return calc(c, in, options, result);
    case MATMUL: return cgdist_matmul(in[0], in[1], (unsigned)c->op, options, result);
    case REDUCE: return cgdist_reduce(in[0], (unsigned)c->op, CGDIST_SKIP, options);
    case AXIS: return cgdist_reduce_axis(in[0], (cgdist_reduction)c->op, c->parameter, CGDIST_SKIP, options, result);
    case AXES: return along_axes(context, c, in, options, result);
    case DIFF: return cgdist_diff(in[0], in[1], 0.1, 0.1, options);
    case CONDUCTIVITY: return conductivity(c, in[3], options, result);
    default: return solve(context, c, in, options, result);
    }
}

outcome run_case(cgdist_context *context, const test_case *c, const cgdist_options *options, void (*before)(void)) {
    const int64_t *n = c->shape;
    const bool trans_a = c->op & CGDIST_TRANS_A, trans_b = c->op & CGDIST_TRANS_B;
    const int64_t left[4] = {n[trans_a], n[!trans_a]}, right[4] = {n[1 + trans_b], n[2 - trans_b]};
    cgdist_array *in[4] = {make(context, c->type, c->kind == MATMUL ? left : n, 1, c->traits & WIDE)}, *result = NULL;
    if (c->traits & NUMBER)
        assert_int_equal(cgdist_number(context, "3", &in[1]), CGDIST_OK);
    else
        in[1] = make(context, c->type, c->kind == MATMUL ? right : n, 2, c->traits & WIDE);
    in[2] = c->traits & FIXED ? make(context, CGDIST_F32, n, 3, c->traits & (FIXED | ELECTRODES)) : NULL;
    in[3] = c->traits & COEF ? make(context, CGDIST_F64, n, 4, c->traits & (COEF | VOIDS)) : NULL;
    if (before)
        before();
    outcome o = {.status = operate(context, c, in, options, options->output ? NULL : &result)};
    digest_report(cgdist_last_report(context), &o);
    if (result)
        digest_array(context, result, &o.digest[RESULT]);
    cgdist_free(result);
    for (int i = 0; i < 4; i++)
        cgdist_free(in[i]);
    return o;
}
