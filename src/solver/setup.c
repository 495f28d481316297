/* From a solver's options to its operator, its slabs and its memory. */
#include "kernels/shared/stencil.h"
#include "solver/multigrid.h"

#define TRANSFER_BYTES (96 * CG_MIB)
enum { LEAST_TRANSFER = 512, REGION_BYTES = 40 };

void cgdist_solver_options_init(cgdist_solver_options *solver, size_t size) {
    const cgdist_solver_options defaults = {
        .spacings = 1, .spacing = {1}, .omega = 1, .iters = -1, .max_iter = -1, .checkpoint_every = 600};
    cg_give_defaults(solver, size, &defaults, sizeof defaults);
}

cg_box cg_stored_box(const cg_problem *p, const cg_box *box) {
    cg_box stored = p->first_guess->whole;
    for (int a = 0; a < 3; a++)
        if (p->axis[a] >= 0) {
            stored.start[p->axis[a]] = box->start[a];
            stored.count[p->axis[a]] = box->count[1] ? box->count[a] : 0;
        }
    return stored;
}

cg_text cg_cell_text(const cg_problem *p, const int64_t index[3]) {
    const cg_box stored = cg_stored_box(p, &(cg_box){3, {index[0], index[1], index[2]}, {1, 1, 1}});
    return cg_index_text(stored.axes, stored.start);
}

cg_memory_array cg_field_array(const cg_problem *p, const void *field, int64_t element_size) {
    const cg_box frame = cg_grid_frame(&p->level.op.grid);
    cg_memory_array view =
        cg_memory_view(p->job->context, &p->first_guess->whole, p->level.type, &p->level.partition, field, true);
    view.array.name = "the result";
    view.frame = cg_stored_box(p, &frame);
    view.element_size = element_size;
    return view;
}

cg_plan cg_problem_tiles(const cg_problem *p, int64_t bytes) {
    const cg_box whole = cg_grid_whole(&p->level.op.grid), slab = cg_grid_slab(&p->level.op.grid);
    const int64_t *chunk = cg_array_chunk(p->first_guess);
    int64_t tile[CGDIST_MAX_AXES], grain[3] = {1, 1, 1};
    for (int a = 0; a < 3; a++)
        grain[a] = chunk && p->axis[a] >= 0 ? chunk[p->axis[a]] : 1;
    cg_tile_shape(&whole, grain, p->transfer_bytes / bytes, tile);
    cg_plan plan = {p->level.partition, cg_tiling_of(&slab, tile), .steps = 0};
    plan.tiling.first_axis_fastest = cg_min(grain[0], whole.count[0]) > tile[0];
    plan.tile_size = cg_min(tile[0], cg_row_count(&plan.partition, 0)) * tile[1] * tile[2];
    plan.steps = cg_combined(p->job->team, CG_MOST, plan.tiling.count);
    return plan;
}

static bool describe_grid(cg_problem *p) {
    const cg_box *whole = &p->first_guess->whole;
    const cgdist_solver_options *o = &p->options;
    cg_operator *op = &p->level.op;
    int dims = 0, long_axes[CGDIST_MAX_AXES];
    for (int a = 0; a < whole->axes; a++)
        if (whole->count[a] > 1)
            long_axes[dims++] = a;
    if (dims != 2 && dims != 3)
        return cg_fail(p->job->error,
                       "%s needs a 2D or 3D grid (axes of length 1 do not count), but %s has the shape %s",
                       p->job->what, p->first_guess->name, cg_shape_of(p->first_guess).text);
    if (o->spacings != 1 && o->spacings != dims)
        return cg_fail(p->job->error, "--spacing has %d values; give one, or one for each of the %d axes longer than 1",
                       o->spacings, dims);
    op->grid.dims = p->job->report->solver.dims = dims;
    op->cell_centred = o->grid == CGDIST_GRID_CELL;
    for (int a = 0; a < 3; a++) {
        const int from = dims == 3 ? a : a / 2;
        p->job->report->solver.axis[from] = long_axes[from];
        p->axis[a] = dims == 2 && a == 1 ? -1 : long_axes[from];
        op->grid.n[a] = p->axis[a] < 0 ? 1 : whole->count[p->axis[a]];
        p->spacing[a] = o->spacing[o->spacings == 1 ? 0 : from];
        if (!(p->spacing[a] >= 1e-100 && p->spacing[a] <= 1e100 && p->spacing[a] / p->spacing[0] <= 1e50 &&
              p->spacing[0] / p->spacing[a] <= 1e50))
            return cg_fail(p->job->error,
                           "--spacing must be positive and finite (from 1e-100 to 1e100, at most 1e50 apart), not %s",
                           cg_real_text(p->spacing[a]).text);
        op->weight[a] = (p->spacing[0] / p->spacing[a]) * (p->spacing[0] / p->spacing[a]);
    }
    return true;
}

static bool apply_bc(cg_problem *p, const cgdist_bc *bc, int precedence) {
    bool found = false;
    if ((unsigned)bc->kind > CGDIST_BC_PERIODIC || bc->sides < CGDIST_LOW || bc->sides > (CGDIST_LOW | CGDIST_HIGH))
        return cg_fail(p->job->error, "a boundary condition has an unknown kind or side");
    if (!isfinite(bc->value) || !isfinite(bc->transfer) || bc->transfer < 0)
        return cg_fail(p->job->error, "the numbers in a --bc must be finite, and a Robin H must not be negative");
    for (int f = 0; f < 6; f++)
        if (p->axis[f / 2] >= 0 && (bc->axis == CGDIST_ALL_AXES || bc->axis == p->axis[f / 2]) &&
            (bc->sides >> f % 2 & 1)) {
            p->face[f / 2][f % 2] = (cgdist_bc){.kind = bc->kind, .value = bc->value, .transfer = bc->transfer};
            p->level.op.face[f / 2][f % 2].precedence = precedence;
            found = true;
        }
    return found || cg_fail(p->job->error,
                            "--bc names axis %d, but %s has the shape %s, where that axis is missing or has length 1",
                            bc->axis, p->first_guess->name, cg_shape_of(p->first_guess).text);
}

static bool describe_faces(cg_problem *p) {
    cg_operator *op = &p->level.op;
    for (int i = 0; i < p->options.bc_count; i++)
        if (!apply_bc(p, &p->options.bcs[i], i + 1))
            return false;
    bool plain = !op->cell_centred && !p->options.fixed && !p->options.coef;
    for (int f = 0; f < 6; f++) {
        const int axis = f / 2;
        const cgdist_bc *bc = &p->face[axis][f % 2];
        if (p->axis[axis] < 0)
            continue;
        op->periodic[axis] = bc->kind == CGDIST_BC_PERIODIC;
        if (op->periodic[axis] && p->face[axis][1 - f % 2].kind != CGDIST_BC_PERIODIC)
            return cg_fail(p->job->error, "only one end of axis %d is periodic; give --bc %d=periodic for both",
                           p->axis[axis], p->axis[axis]);
        if (op->cell_centred && bc->kind == CGDIST_BC_DIRICHLET)
            return cg_fail(
                p->job->error,
                "with --grid cell, every face needs a --bc, and dirichlet a value, such as --bc %d%s=dirichlet:0",
                p->axis[axis], f % 2 ? "hi" : "lo");
        const double to_flow = p->spacing[0] * (p->spacing[0] / p->spacing[axis]);
        cg_face *face = &op->face[axis][f % 2];
        *face = (cg_face){bc->kind, bc->kind == CGDIST_BC_NEUMANN ? bc->value * to_flow : bc->value,
                          bc->transfer * to_flow, face->precedence};
        plain &= cg_is_dirichlet(bc->kind) && op->weight[axis] == 1;
    }
    op->form = plain ? CG_PLAIN : CG_GENERAL;
    return true;
}

static bool describe_iteration(cg_problem *p) {
    cgdist_solver_options *o = &p->options;
    cg_error *error = p->job->error;
    const bool cg = p->method == CGDIST_MULTIGRID_CG;
    o->rtol = o->rtol == 0 ? (cg ? 1e-8 : 1e-6) : o->rtol;
    o->max_iter = o->max_iter < 0 ? (cg ? 1000 : 1000000) : o->max_iter;
    if (p->method == CGDIST_GAUSS_SEIDEL && o->omega == CGDIST_OMEGA_AUTO)
        o->omega = cg_optimal_omega(p);
    if (!(o->rtol > 0) || isinf(o->rtol))
        return cg_fail(error, "--rtol must be positive and finite");
    if (p->method == CGDIST_JACOBI && !(o->omega > 0 && o->omega <= 1))
        return cg_fail(error, "jacobi needs 0 < --omega <= 1; gauss-seidel can over-relax");
    if (p->method == CGDIST_GAUSS_SEIDEL && !(o->omega > 0 && o->omega < 2))
        return cg_fail(error, "gauss-seidel needs 0 < --omega < 2, or auto");
    if (o->checkpoint && !(o->checkpoint_every >= 0))
        return cg_fail(error, "--checkpoint-every must not be negative");
    p->sweeper.omega = p->job->report->solver.omega = o->omega = cg ? 1 : o->omega;
    p->sweeper.colour = p->method == CGDIST_GAUSS_SEIDEL ? 0 : CG_EVERY_CELL;
    return true;
}

static bool describe_values(cg_problem *p) {
    cg_job *job = p->job;
    const cgdist_array *u = p->first_guess, *rhs = p->options.rhs;
    const cgdist_dtype type =
        cg_job_type(job, u->type == CGDIST_F32 && p->options.iters >= 0 ? CGDIST_F32 : CGDIST_F64);
    if (!cg_is_float(type))
        return cg_fail(job->error, "%s gives fractions, which --dtype %s would drop; use f32 or f64", job->what,
                       cgdist_dtype_name(type));
    cg_result_describe(p->result, &u->whole, false, type);
    p->level.type = p->method == CGDIST_MULTIGRID_CG ? CGDIST_F64 : type;
    p->has_source = rhs && (!cg_array_number(rhs) || cg_array_number(rhs)->real != 0);
    p->sweeper.constant =
        p->has_source && cg_array_number(rhs) ? p->spacing[0] * p->spacing[0] * cg_array_number(rhs)->real : -0.0;
    if (p->level.type == CGDIST_F32)
        p->sweeper.constant = (float)p->sweeper.constant;
    for (int f = 0; f < 6; f++)
        if (type == CGDIST_F32 && isinf((float)p->face[f / 2][f % 2].value))
            return cg_fail(job->error, "a --bc value does not fit f32; use --dtype f64");
    return isfinite(p->sweeper.constant) || cg_fail(job->error, "--rhs times the spacing squared must be finite in %s",
                                                    cgdist_dtype_name(p->level.type));
}

bool cg_problem_describe(cg_problem *p) {
    cg_job *job = p->job;
    const cgdist_solver_options *o = &p->options;
    p->level.job = job;
    if ((unsigned)p->method > CGDIST_MULTIGRID_CG || (unsigned)o->grid > CGDIST_GRID_CELL ||
        (o->bc_count > 0 && !o->bcs))
        return cg_fail(job->error,
                       "cgdist_solve was given an unknown method or grid, or no boundary conditions to count");
    return cg_job_add_input(job, o->rhs, true) && cg_job_add_input(job, o->fixed, false) &&
           cg_job_add_input(job, o->coef, false) && cg_job_same_shapes(job) && cg_job_settle_order(job) &&
           describe_grid(p) && describe_faces(p) && describe_iteration(p) && describe_values(p);
}

/* Cuts the grid for a number of ranks, and takes the fields of one of them from an arena. Gives the host's share. */
static int64_t lay_out(cg_problem *p, int ranks, int rank, cg_arena *arena) {
    cg_level *level = &p->level;
    cg_operator *op = &level->op;
    const bool cg = p->method == CGDIST_MULTIGRID_CG, general = op->form == CG_GENERAL;
    const int64_t size = cg_size_of(level->type);
    level->partition = (cg_partition){op->grid.n[0], cg ? cg_multigrid_grain(op, ranks) : 1, ranks};
    cg_grid_layout(&op->grid, level->type, cg_first_row(&level->partition, rank), cg_row_count(&level->partition, rank),
                   ranks == 1 ? 0
                   : general  ? 2
                              : level->depth);
    level->total.device = cg_take(arena, sizeof(cg_total));
    p->sweeper.u = cg_take_field(arena, &op->grid, size);
    p->sweeper.spare = cg_take_field(arena, &op->grid, size);
    if (p->options.rhs && !cg_array_number(p->options.rhs))
        p->sweeper.source = cg_take_field(arena, &op->grid, size);
    if (p->options.coef)
        op->k = cg_take_field(arena, &op->grid, sizeof(double));
    if (general)
        op->state = cg_take_field(arena, &op->grid, 1);
    int64_t host = cg_staging_bytes(level, CG_PINNED);
    if (cg) {
        p->r = cg_take_field(arena, &op->grid, size);
        p->p = cg_take_field(arena, &op->grid, size);
        p->z = cg_take_field(arena, &op->grid, size);
        host += cg_multigrid_lay_out(p->multigrid, level, rank, arena);
    }
    bool may_float = p->options.coef || !p->options.fixed;
    for (int f = 0; f < 6 && !p->options.coef; f++)
        may_float &= p->axis[f / 2] < 0 || !cg_anchors(&op->face[f / 2][f % 2]);
    return host + (may_float                                ? cg_field_bytes(&op->grid, REGION_BYTES)
                   : p->result->dataset.type != level->type ? cg_field_bytes(&op->grid, size)
                                                            : 0);
}

/* What is left on the fullest of `ranks` ranks for moving fields in and out; negative if the fields do not fit. */
static int64_t room_left(cg_problem *p, int ranks, int64_t *needed) {
    const cgdist_context *c = p->job->context;
    cg_arena count = {0};
    const int64_t host = lay_out(p, ranks, 0, &count);
    count.used += cg_staging_bytes(&p->level, CG_ON_DEVICE);
    *needed = count.used + (c->one_pool ? host + LEAST_TRANSFER : 0);
    return count.used > c->device_limit ? -1 : c->host_limit - host - (c->one_pool ? count.used : 0) - LEAST_TRANSFER;
}

static void refuse(cg_problem *p, int64_t needed) {
    cg_job *job = p->job;
    const int most = (int)cg_min(p->level.op.grid.n[0], 1 << 20);
    int low = job->team->size, high = low;
    int64_t unused;
    while (high < most && room_left(p, high, &unused) < 0) {
        low = high;
        high = (int)cg_min(2 * (int64_t)high, most);
    }
    const bool possible = high > job->team->size && room_left(p, high, &unused) >= 0;
    while (possible && high - low > 1)
        *(room_left(p, (low + high) / 2, &unused) >= 0 ? &high : &low) = (low + high) / 2;
    cg_text remedy = {"no number of ranks would do, so raise --memory or the job's memory"};
    if (possible)
        cg_format(remedy.text, sizeof remedy.text, "%d ranks would do, each with that much (see --memory)", high);
    cg_fail(job->error, "%s on %s needs %s of memory on each of %d rank%s, and a rank may take %s; %s", job->what,
            p->first_guess->name, cg_bytes_text((double)needed).text, job->team->size, job->team->size == 1 ? "" : "s",
            cg_bytes_text((double)job->context->device_limit).text, remedy.text);
}

static int choose_depth(cg_problem *p) {
    cg_level *level = &p->level;
    if (level->op.form != CG_PLAIN)
        return 1;
    const bool cg = p->method == CGDIST_MULTIGRID_CG;
    /* The kernel is chosen by the grid and by which fields there are, so any address stands in for those. */
    cg_sweep_args args = {level->op.grid,
                          level->type,
                          .levels = cg ? CG_SMOOTHING : 0,
                          .colour = cg ? 0 : p->sweeper.colour,
                          .source = cg || (p->options.rhs && !cg_array_number(p->options.rhs)) ? p : NULL,
                          .constant = p->sweeper.constant,
                          .omega = cg ? CG_SMOOTHING_OMEGA : p->sweeper.omega};
    cg_grid_layout(&args.grid, level->type, 0, 0, 0);
    const int depth = p->job->device->backend->sweep_depth(p->job->device, &args);
    return (int)cg_combined(p->job->team, CG_LEAST, cg_min(depth, cg ? CG_SMOOTHING : CG_MOST_HALO));
}

bool cg_problem_allocate(cg_problem *p) {
    cg_job *job = p->job;
    p->level.depth = choose_depth(p);
    if (p->method == CGDIST_MULTIGRID_CG)
        p->multigrid = cg_multigrid_new(job);
    if (!cg_agree(job->team))
        return false;
    int64_t needed = 0, room = room_left(p, job->team->size, &needed);
    job->report->plan.limit = job->context->device_limit;
    if (room < 0) {
        refuse(p, needed);
        return false;
    }
    p->transfer_bytes = cg_min(cg_min(TRANSFER_BYTES, room + LEAST_TRANSFER), 64 * cg_box_size(&p->first_guess->whole));
    job->report->plan.memory = needed + (job->context->one_pool ? p->transfer_bytes - LEAST_TRANSFER : 0);
    if (job->options.dry_run)
        return false;
    if (job->device->backend->load_solvers)
        job->device->backend->load_solvers(job->device);
    cg_job_phase(job, CG_COMPUTE);
    cg_arena arena = {0};
    lay_out(p, job->team->size, job->team->rank, &arena);
    arena = (cg_arena){cg_job_device(job, arena.used), .used = 0};
    lay_out(p, job->team->size, job->team->rank, &arena);
    cg_zero(job->device, CG_MAIN, arena.memory, arena.used);
    cg_level_ready(&p->level);
    if (p->multigrid)
        cg_multigrid_ready(p->multigrid);
    return cg_agree(job->team);
}
