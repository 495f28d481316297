/* jacobi, gauss-seidel, solve and heat. */
#include "cli/session.h"

static void read_options(arguments *args, cgdist_solver_options *o, cgdist_bc *bcs) {
    const char *const *value = args->value;
    o->spacings = spacings_of(args, o->spacing);
    o->bcs = bcs; /* which are read once the arrays are open */
    o->grid = (cgdist_grid)choice_of(args, OPT_GRID, CGDIST_GRID_NODE);
    o->omega =
        value[OPT_OMEGA] && strcmp(value[OPT_OMEGA], "auto") == 0 ? CGDIST_OMEGA_AUTO : real_of(args, OPT_OMEGA, 1);
    o->iters = iterations_of(args, OPT_ITERS);
    o->max_iter = iterations_of(args, OPT_MAX_ITER);
    o->rtol = rtol_of(args);
    o->flux_out = value[OPT_FLUX_OUT];
    o->checkpoint = value[OPT_CHECKPOINT];
    o->checkpoint_every = real_of(args, OPT_CHECKPOINT_EVERY, o->checkpoint_every);
    if (value[OPT_ITERS] && (value[OPT_RTOL] || value[OPT_MAX_ITER]))
        cg_fail(&args->error, "--iters does exactly that many iterations, so it cannot go with --rtol or --max-iter");
    if (value[OPT_CHECKPOINT_EVERY] && !o->checkpoint)
        cg_fail(&args->error, "--checkpoint-every needs --checkpoint FILE");
}

static void open_axis_coefs(session *s, cgdist_solver_options *o, cgdist_axis_coef *coefs, cg_text *axes) {
    arguments *args = &s->args;
    o->coef_along = coefs;
    o->coef_along_count = args->uses[OPT_COEF_ALONG];
    for (int i = 0; i < o->coef_along_count; i++) {
        const char *text = args->every[OPT_COEF_ALONG][i], *equals = strchr(text, '=');
        if (equals && equals[1] && cg_format(axes[i].text, sizeof axes[i].text, "%.*s", (int)(equals - text), text))
            coefs[i] = (cgdist_axis_coef){axes[i].text, session_open(s, equals + 1, true)};
        else
            cg_fail(&args->error, "cannot read --coef-along '%s': give AXIS=A or AXIS=NUMBER", text);
    }
}

static cgdist_method method_of(arguments *args) {
    static const cgdist_method choices[] = {CGDIST_AUTO_METHOD, CGDIST_MULTIGRID_CG, CGDIST_TRANSFORM};
    return takes(args->command, OPT_METHOD) ? choices[choice_of(args, OPT_METHOD, 0)]
                                            : (cgdist_method)(args->command - CMD_JACOBI);
}

static void read_steps(arguments *args, cgdist_heat_options *heat) {
    CGDIST_INIT(cgdist_heat_options, heat);
    heat->method = method_of(args);
    heat->dt = real_of(args, OPT_DT, 0);
    heat->steps = integer_of(args, OPT_STEPS, 1, INT64_MAX, 0);
    heat->every = integer_of(args, OPT_EVERY, 1, INT64_MAX, 0);
    if (args->command == CMD_HEAT && !(args->value[OPT_DT] && args->value[OPT_STEPS]))
        cg_fail(&args->error, "heat needs --dt and --steps");
}

static cg_text face_name(const cgdist_report *r, int face) {
    cg_text name;
    cg_format(name.text, sizeof name.text, "%d%s", r->solver.axis[face / 2], face % 2 ? "hi" : "lo");
    return name;
}

static void fixed_flux_json(json *j, const cgdist_report *r) {
    json_open(j, "fixed_flux", '[');
    for (int i = 0; i < r->fixed_flux_count; i++) {
        json_open(j, NULL, '{');
        json_real(j, "value", r->fixed_flux[i].value);
        json_real(j, "flux", r->fixed_flux[i].flux);
        json_close(j, '}');
    }
    json_close(j, ']');
}

static void report_json(json *j, const cgdist_report *r, bool heat, bool finished) {
    if (heat) {
        json_real(j, "time", r->heat.time);
        json_integer(j, "steps", r->heat.steps);
    }
    json_integer(j, "iterations", r->solver.iterations);
    json_real(j, "residual", r->solver.residual);
    json_bool(j, "converged", r->solver.converged);
    json_text(j, "stop_reason", r->solver.stop_reason);
    json_integer(j, "resumed_from", r->solver.resumed_from);
    json_real(j, "omega", r->solver.omega);
    json_integer(j, "unanchored_regions", r->solver.unanchored_regions);
    if (finished && r->fixed_flux_count >= 0)
        fixed_flux_json(j, r);
    else
        json_null(j, "fixed_flux");
    if (!finished) {
        json_null(j, "flux");
        json_null(j, "flux_error");
        return;
    }
    json_open(j, "flux", '{');
    for (int face = 0; face < 2 * r->solver.dims; face++)
        json_real(j, face_name(r, face).text, r->solver.flux[face / 2][face % 2]);
    json_real(j, "fixed", r->solver.flux_fixed);
    json_close(j, '}');
    json_real(j, "flux_error", r->flux_error);
}

static void report_text(const session *s, const cgdist_solver_options *o, const cgdist_report *r, bool finished) {
    char line[512] = "";
    const bool heat = s->args.command == CMD_HEAT;
    if (heat)
        print_line(s->out, "%lld steps to the time %.8g", (long long)r->heat.steps, r->heat.time);
    if (r->solver.resumed_from)
        cg_format(line, sizeof line, " (resumed from %s%lld)", heat ? "step " : "", (long long)r->solver.resumed_from);
    if (takes(s->args.command, OPT_METHOD))
        cg_append(line, sizeof line, " by %s", r->method);
    if (r->solver.omega != 1)
        cg_append(line, sizeof line, ", omega %.6g", r->solver.omega);
    print_line(s->out, "%lld iterations%s, relative residual %.3g, %s (stopped by %s)", (long long)r->solver.iterations,
               line, r->solver.residual, r->solver.converged ? "converged" : "not converged", r->solver.stop_reason);
    if (r->solver.unanchored_regions)
        print_line(s->out, "regions that are not anchored: %lld", (long long)r->solver.unanchored_regions);
    line[0] = '\0';
    for (int face = 0; face < 2 * r->solver.dims; face++)
        cg_append(line, sizeof line, "%s%s %.8g", face ? ", " : "", face_name(r, face).text,
                  r->solver.flux[face / 2][face % 2]);
    if (s->args.value[OPT_FIXED])
        cg_append(line, sizeof line, "; into fixed cells %.8g", r->solver.flux_fixed);
    if (!finished)
        return;
    bool periodic = false;
    for (int i = 0; i < o->bc_count; i++)
        periodic |= o->bcs[i].kind == CGDIST_BC_PERIODIC;
    print_line(s->out, "flow out: %s", line);
    for (int i = 0; r->fixed_flux_count > 1 && i < r->fixed_flux_count; i++)
        print_line(s->out, "into the fixed cells of value %s: %.8g", cg_real_text(r->fixed_flux[i].value).text,
                   r->fixed_flux[i].flux);
    print_line(s->out, "flux error: at most %.3g%s", r->flux_error,
               periodic ? " (an estimate across periodic faces)" : "");
}

void run_solver(session *s) {
    static const char *const keys[] = {
        "iterations",         "residual", "converged",  "stop_reason", "resumed_from", "omega",
        "unanchored_regions", "flux",     "flux_error", "fixed_flux",  "time",         "steps"};
    cgdist_solver_options solver;
    cgdist_bc bcs[MOST_USES];
    cgdist_axis_coef coefs[MOST_USES] = {{0}};
    cg_text coef_axes[MOST_USES];
    CGDIST_INIT(cgdist_solver_options, &solver);
    read_options(&s->args, &solver, bcs);
    solver.fluxes = s->lent.result_count > 1 ? s->lent.results + 1 : NULL;
    const bool stepping = s->args.command == CMD_HEAT;
    cgdist_heat_options heat;
    read_steps(&s->args, &heat);
    const cgdist_array *u = session_open(s, s->args.operands[0], true);
    solver.rhs = session_open(s, s->args.value[OPT_RHS], true);
    solver.fixed = session_open(s, s->args.value[OPT_FIXED], false);
    solver.coef = session_open(s, s->args.value[OPT_COEF], true);
    open_axis_coefs(s, &solver, coefs, coef_axes);
    solver.absorb = session_open(s, s->args.value[OPT_ABSORB], true);
    heat.capacity = session_open(s, s->args.value[OPT_CAPACITY], true);
    const cgdist_array *named = NULL;
    for (int i = 0; i < s->array_count && !named; i++)
        named = cgdist_array_file(s->arrays[i]) ? s->arrays[i] : NULL;
    if (named) /* without one, the library refuses */
        session_output(s, named, "h5");
    for (; solver.bc_count < s->args.uses[OPT_BC]; solver.bc_count++)
        session_read_bc(s, s->args.every[OPT_BC][solver.bc_count], &bcs[solver.bc_count]);
    s->check_remark = " (it tests the arithmetic, not convergence)";
    if (!cg_ok(&s->args.error) ||
        !start_report(s, stepping ? cgdist_heat(u, &heat, &solver, &s->options, s->lent.results)
                                  : cgdist_solve(heat.method, u, &solver, &s->options, s->lent.results)))
        return;
    const bool finished = s->args.error.status != CGDIST_CHECKPOINTED;
    if (s->json)
        json_text(&s->j, "method", cgdist_last_report(s->context)->method);
    if (!has_answer(s))
        json_nulls(s, keys, CG_COUNT(keys) - (stepping ? 0 : 2));
    else if (s->json)
        report_json(&s->j, cgdist_last_report(s->context), stepping, finished);
    else if (!s->quiet)
        report_text(s, &solver, cgdist_last_report(s->context), finished);
    finish_report(s);
}
