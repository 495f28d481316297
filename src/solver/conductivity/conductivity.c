/* cgdist_conductivity: one solve for each axis of an image, and the figures that follow from the flows. */
#include "solver/anchor.h"
#include "solver/conductivity/phases.h"
#include "solver/conductivity/ramp.h"
#include "solver/solver.h"
#include "solver/spacing.h"

static const char name[] = "conductivity";

typedef struct {
    cg_job *job;
    cg_result *result;
    const cgdist_array *image;
    cgdist_conductivity_options options;
    cg_phase_map map;
    cg_label_table seen;
    cg_ramp ramp;
    int dims, axis[3]; /* the stored axes that are longer than 1; the other lists here go by these */
    bool asked[3];
    bool measured;     /* what does not depend on the axis is in the report */
    double conducting; /* cells */
    cgdist_axis_conductivity found[3];
    char what[32];
} study;

void cgdist_conductivity_options_init(cgdist_conductivity_options *conductivity, size_t size) {
    const cgdist_conductivity_options defaults = {.spacings = 1, .spacing = {1}, .max_iter = -1};
    cg_give_defaults(conductivity, size, &defaults, sizeof defaults);
}

static int grid_axis(const study *s, int which) {
    return s->dims == 3 ? which : 2 * which;
}

static double length_along(const cg_description *d, int axis) {
    return d->axis[axis] < 0 ? 1 : (double)d->op.grid.n[axis] * d->spacing[axis];
}

static double area_across(const cg_description *d, int axis) {
    return length_along(d, (axis + 1) % 3) * length_along(d, (axis + 2) % 3);
}

/* The problem with a flow along one of the long axes, or with none for -1. `bcs` must last as long as `d`. */
static bool describe(study *s, int which, cgdist_bc bcs[3], cg_description *d) {
    const cgdist_conductivity_options *given = &s->options;
    const int axis = which < 0 ? 0 : s->axis[which];
    bcs[0] = (cgdist_bc){CGDIST_ALL_AXES, CGDIST_LOW | CGDIST_HIGH,
                         .kind = given->periodic ? CGDIST_BC_PERIODIC : CGDIST_BC_NEUMANN};
    bcs[1] = (cgdist_bc){axis, CGDIST_LOW, CGDIST_BC_DIRICHLET_VALUE, .value = 1};
    bcs[2] = (cgdist_bc){axis, CGDIST_HIGH, CGDIST_BC_DIRICHLET_VALUE, .value = 0};
    cgdist_solver_options o;
    CGDIST_INIT(cgdist_solver_options, &o);
    o.coef = given->phase_count ? &s->map.array : s->image;
    o.spacings = given->spacings;
    memcpy(o.spacing, given->spacing, sizeof o.spacing);
    o.grid = CGDIST_GRID_CELL;
    o.bcs = bcs;
    o.bc_count = given->periodic || which < 0 ? 1 : 3;
    o.rtol = given->rtol;
    o.max_iter = given->max_iter;
    s->ramp = cg_ramp_like(s->image, axis, 1);
    if (!cg_describe(d, s->job, CGDIST_MULTIGRID_CG, &s->ramp.array, &o))
        return false;
    d->no_notes = true;
    if (given->periodic && which >= 0) {
        s->ramp.drop = length_along(d, grid_axis(s, which));
        d->op.jump[grid_axis(s, which)] = -s->ramp.drop;
    }
    return true;
}

static bool ask_for(study *s, int given) {
    const int axis = given < 0 ? given + s->image->whole.axes : given;
    for (int which = 0; which < s->dims; which++)
        if (s->axis[which] == axis)
            return s->asked[which] = true;
    return cg_fail(s->job->error,
                   "--axis names axis %d, but %s has the shape %s, where that axis is missing or has length 1", given,
                   s->image->name, cg_shape_of(s->image).text);
}

static bool wants_field(const study *s) {
    return s->job->options.output || s->result->caller;
}

/* Refuses all that can be refused before any work. */
static bool prepare(study *s, const cgdist_conductivity_options *given) {
    const cgdist_conductivity_options *o = &s->options;
    cg_job *job = s->job;
    CGDIST_INIT(cgdist_conductivity_options, &s->options);
    if (!cg_take_options(&s->options, sizeof s->options, given, job->error))
        return false;
    if (o->phase_count < 0 || o->axis_count < 0 || (o->phase_count && !o->phases) || (o->axis_count && !o->axes))
        return cg_fail(job->error, "cgdist_conductivity was given no phases or no axes to count");
    cgdist_bc bcs[3];
    cg_description d;
    if ((o->phase_count && !cg_map_phases(&s->map, s->image, o->phases, o->phase_count)) || !describe(s, -1, bcs, &d))
        return false;
    cg_note_spacing(&d);
    s->seen = s->map.listed;
    s->map.seen = &s->seen;
    s->dims = d.op.grid.dims;
    for (int which = 0; which < s->dims; which++) {
        s->axis[which] = d.axis[grid_axis(s, which)];
        s->asked[which] = o->axis_count == 0;
    }
    for (int i = 0; i < o->axis_count; i++)
        if (!ask_for(s, o->axes[i]))
            return false;
    if (wants_field(s) && s->asked[0] + s->asked[1] + s->asked[2] != 1)
        return cg_fail(job->error, "-o writes the field of one axis, so it needs one --axis, such as --axis %d",
                       s->axis[0]);
    cg_result_describe(s->result, &s->image->whole, false, d.result_type);
    return !wants_field(s) || (cg_result_allowed(s->result) && cg_result_reserve(s->result));
}

static bool measure_medium(study *s, const cg_system *sys) {
    cgdist_report *report = s->job->report;
    const double cells = (double)cg_box_size(&s->image->whole);
    double sums[CG_MEDIUM_TOTALS];
    if (s->measured)
        return true;
    s->measured = true;
    cg_run_medium(s->job->device, CG_MAIN, &(cg_medium_args){cg_begin_sums(&sys->domain, CG_MEDIUM_TOTALS)});
    cg_end_sums(&sys->domain, CG_MEDIUM_TOTALS, sums);
    if (!cg_agree(s->job->team))
        return false;
    s->conducting = sums[CG_MEDIUM_CELLS];
    report->conductivity.fraction = s->conducting / cells;
    report->conductivity.k_mean = sums[CG_MEDIUM_K] / cells;
    if (s->options.phase_count)
        cg_report_labels(&s->map, s->job);
    if (!isfinite(sums[CG_MEDIUM_K]))
        cg_fail(s->job->error, "the sum of k over %s overflows f64; scale k down", s->image->name);
    return cg_agree(s->job->team);
}

/* A column of the tensor: the mean flux along each axis. */
static bool measure_column(const study *s, const cg_system *sys, int column) {
    cg_job *job = s->job;
    const cg_description *d = sys->description;
    const cg_mark mark = cg_job_mark(job);
    cg_regions regions;
    const int rows = cg_system_regions(sys, &regions) ? s->dims : 0;
    for (int row = 0; row < rows; row++) {
        const int axis = grid_axis(s, row);
        cg_winding_flow_args args = {cg_begin_sums(&sys->domain, 1), sys->u, regions.pieces, axis};
        args.cells.begin[axis] = cg_max(args.cells.begin[axis], d->op.grid.n[axis] - 1);
        cg_run_winding_flow(job->device, CG_MAIN, &args);
        job->report->conductivity.tensor[row][column] =
            cg_end_sum(&sys->domain) * (cg_flow_unit(d) / area_across(d, axis));
    }
    cg_job_release_to(job, mark);
    return cg_agree(job->team);
}

static bool note_axis(study *s, const cg_system *sys, int which) {
    const cgdist_report *r = s->job->report;
    const cg_description *d = sys->description;
    const int axis = grid_axis(s, which);
    const double flow = r->solver.flux[which][1] / 2 - r->solver.flux[which][0] / 2;
    const double k_eff = s->options.periodic ? r->conductivity.tensor[which][which]
                                             : flow * length_along(d, axis) / area_across(d, axis);
    const double connected = s->conducting - (double)sys->idle_cells;
    s->found[which] = (cgdist_axis_conductivity){s->axis[which],
                                                 k_eff,
                                                 connected > 0 ? r->conductivity.k_mean / k_eff : INFINITY,
                                                 connected / (double)cg_box_size(&s->image->whole),
                                                 r->solver.iterations,
                                                 r->flux_error,
                                                 r->solver.converged};
    const double passed = k_eff * area_across(d, axis) / (s->options.periodic ? 1 : length_along(d, axis));
    if (connected > 0 && r->solver.converged && !(isnormal(passed) && isnormal(passed / cg_flow_unit(d))))
        return cg_fail(s->job->error,
                       "the flow through %s along axis %d is beyond the range of f64; scale k or --spacing",
                       s->image->name, s->axis[which]);
    if (connected == 0)
        cg_say(s->job->context, CGDIST_NOTE,
               s->options.periodic ? "nothing connects the faces of axis %d: no region wraps around it"
                                   : "nothing connects the faces of axis %d, so no flow passes",
               s->axis[which]);
    return true;
}

/* Each axis reads the image anew: the solver takes all the memory that there may be. */
static bool solve_along(study *s, int which) {
    cg_job *job = s->job;
    cgdist_bc bcs[3];
    cg_description d;
    cg_solver solver;
    if (!describe(s, which, bcs, &d))
        return false;
    const bool created = cg_solver_create(&solver, &d) && measure_medium(s, &solver.system);
    cg_format(s->what, sizeof s->what, "%s along axis %d", name, s->axis[which]);
    job->what = s->what;
    const bool solved = created && cg_solver_solve(&solver) &&
                        (!s->options.periodic || measure_column(s, &solver.system, which)) &&
                        cg_solver_conclude(&solver);
    job->what = name;
    if (solved && note_axis(s, &solver.system, which) && s->asked[which] && wants_field(s))
        cg_solver_write(&solver, s->result);
    cg_result_wait(s->result);
    cg_solver_destroy(&solver);
    return cg_agree(job->team) && solved;
}

/* The tensor takes every axis. Those that were asked for come last, so that no solve follows a write. */
static void solve_all(study *s) {
    for (int asked = !s->options.periodic; asked < 2; asked++)
        for (int which = 0; which < s->dims; which++)
            if (s->asked[which] == asked && !solve_along(s, which))
                return;
    cgdist_report *r = s->job->report;
    for (int which = 0; which < s->dims; which++)
        if (s->asked[which])
            r->conductivity.axes[r->conductivity.axis_count++] = s->found[which];
}

cgdist_status cgdist_conductivity(const cgdist_array *image, const cgdist_conductivity_options *conductivity,
                                  const cgdist_options *options, cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    study s = {&job, &result, .image = image};
    if (cg_job_begin_on(&job, name, image, options) && prepare(&s, conductivity))
        solve_all(&s);
    return cg_result_end(&result);
}
