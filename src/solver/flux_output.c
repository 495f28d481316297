#include "solver/flux_output.h"
#include "solver/check.h"
#include "solver/writer.h"

static void refuse_same_file(const cg_job *job, const char *path, const char *other, const char *what) {
    if (other && job->options.output && job->team->rank == 0 && cg_same_place(path, other))
        cg_fail(job->error, "--flux-out and %s are the same file, %s", what, path);
}

bool cg_flux_output_begin(cg_flux_output *flux, const cg_description *d, const char *output) {
    if (!d->options.flux_out && !d->options.fluxes)
        return true;
    const cg_job *solver = d->job;
    cg_job *job = &flux->job;
    *job = (cg_job){solver->context,
                    solver->team,
                    solver->device,
                    solver->error,
                    solver->report,
                    solver->options,
                    solver->what,
                    .scratch = {solver->context->pool},
                    .timers = cg_timers_start(),
                    .can_checkpoint = d->options.checkpoint,
                    .watch = {solver->team},
                    .inputs_held = true,
                    .input_count = solver->input_count,
                    .column_major = solver->column_major};
    memcpy((void *)job->inputs, (const void *)solver->inputs, sizeof job->inputs);
    job->options.output = d->options.flux_out;
    job->options.attribute_count = 0;
    flux->caller = d->options.fluxes;
    flux->result = cg_result_of(job, flux->caller ? flux->arrays : NULL);
    flux->result.option = "--flux-out";
    for (int a = 0, count = 0; a < 3; a++) {
        if (d->axis[a] < 0)
            continue;
        cg_format(flux->names[a], sizeof flux->names[a], "flux%d", d->axis[a]);
        flux->component[a] =
            cg_result_dataset(&flux->result, flux->names[a], flux->caller ? &flux->arrays[count++] : NULL);
        if (flux->component[a])
            cg_result_describe(flux->component[a], &d->first_guess->whole, false, d->result_type);
    }
    if (!cg_result_allowed(&flux->result))
        return false;
    refuse_same_file(job, flux->result.name.path, output, "the output");
    refuse_same_file(job, flux->result.name.path, d->options.checkpoint, "the checkpoint");
    return cg_agree_with_root(job->team) && cg_result_reserve(&flux->result);
}

static bool find_component(const cg_system *sys, int axis) {
    const cg_description *d = sys->description;
    const double unit = d->spacing[axis] / d->source_scale;
    cg_run_cell_flux(sys->job->device, CG_MAIN,
                     &(cg_cell_flux_args){cg_slab_cells(&sys->domain), sys->u, sys->source, axis, unit, sys->spare});
    if (isnan(cg_norm(&sys->domain, sys->spare)))
        cg_fail(sys->job->error, "the flux along axis %d overflows %s; scale the problem down", d->axis[axis],
                cgdist_dtype_name(d->type));
    return cg_agree(sys->job->team);
}

void cg_flux_output_write(cg_flux_output *flux, const cg_system *sys) {
    if (!flux || !flux->result.job)
        return;
    const cg_phase before = cg_job_phase(sys->job, CG_WRITE);
    for (cg_result *each = &flux->result; each; each = each->next)
        cg_result_like_inputs(each);
    cg_field_writer writer;
    const bool opened = cg_writer_open(&writer, sys, &flux->result);
    for (int a = 0; opened && a < 3; a++)
        if (flux->component[a] && find_component(sys, a))
            cg_writer_put(&writer, flux->component[a], sys->spare, 0);
    for (int a = 0; opened && a < 3; a++)
        if (flux->component[a])
            cg_check_flux(sys, a, cg_result_finish(flux->component[a]), &writer.plan.partition);
    cg_job_release(&flux->job);
    cg_job_phase(sys->job, before);
}

void cg_flux_output_end(cg_flux_output *flux) {
    if (flux->result.job)
        cg_result_end(&flux->result);
}

void cg_flux_output_deliver(cg_flux_output *flux, cgdist_status status) {
    for (int i = 0; flux->caller && i < 3; i++)
        if (status == CGDIST_OK || status == CGDIST_NOT_CONVERGED)
            flux->caller[i] = flux->arrays[i];
        else
            cgdist_free(flux->arrays[i]);
}
