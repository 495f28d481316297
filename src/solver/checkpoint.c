#include "solver/checkpoint.h"
#include "io/read/formats.h"
#include "runtime/copy_box.h"
#include "solver/hash.h"
#include "solver/origin.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { NEWEST_FORMAT = 3, COUNTERS = CG_SAVED_COUNTERS, SCALARS = CG_SAVED_SCALARS };
static const char dataset_name[] = "/state";

static uint64_t hash_reals(uint64_t hash, const double *values, int count) {
    for (int i = 0; i < count; i++)
        hash = cg_cell_hash(hash, i, values[i]);
    return hash;
}

/* Faces count by their order of precedence, not by the places of their flags. */
int64_t cg_checkpoint_fingerprint(const cg_system *sys) {
    const cg_operator *op = &sys->domain.op;
    const double whole[] = {sys->description->method,
                            sys->description->result_type,
                            sys->description->options.omega,
                            op->cell_centred,
                            sys->source.constant,
                            (double)op->grid.n[0],
                            (double)op->grid.n[1],
                            (double)op->grid.n[2],
                            sys->description->spacing[0],
                            sys->description->spacing[1],
                            sys->description->spacing[2]};
    uint64_t hash = hash_reals(sys->fingerprint, whole, CG_COUNT(whole));
    for (int f = 0; f < 6; f++) {
        const cgdist_bc *bc = &sys->description->face[f / 2][f % 2];
        int below = 0;
        for (int other = 0; other < 6; other++)
            below += op->face[other / 2][other % 2].precedence < op->face[f / 2][f % 2].precedence;
        hash = hash_reals(hash, (const double[]){bc->kind, bc->value, bc->transfer, below}, 4);
    }
    /* What format 1 did not know counts only where it is used. */
    const double later[] = {sys->description->uniform_k - 1, op->jump[0], op->jump[1], op->jump[2]};
    for (int i = 0; i < CG_COUNT(later); i++)
        hash = later[i] == 0 ? hash : cg_cell_hash(hash, i, i ? later[i] : sys->description->uniform_k);
    const cg_description *d = sys->description;
    for (int a = 0; a < 3; a++)
        if (d->axis[a] >= 0 && !d->takes_coef[a])
            hash = hash_reals(hash, (const double[]){a, d->k_along[a]}, 2);
    if (op->absorb.constant > 0)
        hash = cg_cell_hash(hash, CG_COUNT(later), op->absorb.constant);
    if (cg_is_heat(d))
        hash = hash_reals(hash, (const double[]){d->heat.dt, op->storage.constant, (double)d->heat.every}, 3);
    return (int64_t)hash;
}

static cg_box in_state(const cg_box *box, int64_t field) {
    return (cg_box){
        4, {field, box->start[0], box->start[1], box->start[2]}, {1, box->count[0], box->count[1], box->count[2]}};
}

static cg_box state_shape(const cg_system *sys, int64_t fields) {
    const int64_t *n = sys->domain.op.grid.n;
    return cg_box_of(4, (const int64_t[]){fields, n[0], n[1], n[2]});
}

/* A tile takes 12 bytes for each cell. The rest of the transfer memory is left for the snapshots. */
static cg_plan tiles_of(const cg_system *sys) {
    return cg_system_tiles(sys, 48);
}

/* Format 1 holds u, r and p of conjugate gradients with another cycle, which can only start afresh from u. */
static cg_saved_state state_in_format(const cg_saved_state *state, long double format) {
    if (format == state->format)
        return *state;
    return (cg_saved_state){1,
                            3,
                            {state->fields[0]},
                            {[CG_SAVED_ITERATION] = state->counters[CG_SAVED_ITERATION]},
                            {[CG_SAVED_REFERENCE] = state->scalars[CG_SAVED_REFERENCE]}};
}

/* Between a tile of a field and `stored`, by way of `own`, which holds it in the field's type. */
static void move_tile(const cg_system *sys, void *field, cgdist_dtype type, const cg_box *tile, void *own, void *stored,
                      bool saving) {
    cg_device *device = sys->job->device;
    const cg_box frame = cg_grid_frame(&sys->domain.op.grid);
    const int64_t converted = type != sys->domain.type && cg_ok(device->error) ? cg_box_size(tile) : 0;
    own = converted ? own : stored;
    for (int64_t i = 0; !saving && i < converted; i++)
        cg_set_real(own, type, i, cg_get_real(stored, sys->domain.type, i));
    if (saving)
        cg_copy_box(device, tile, own, tile, field, &frame, cg_size_of(type));
    else
        cg_copy_box(device, tile, field, &frame, own, tile, cg_size_of(type));
    cg_sync_stream(device, CG_MAIN);
    for (int64_t i = 0; saving && i < converted; i++)
        cg_set_real(stored, sys->domain.type, i, cg_get_real(own, type, i));
}

static int64_t snapshots_of(const cg_saved_state *state, const int64_t *counters) {
    return state->snapshots.count ? state->snapshots.count(state->snapshots.user, counters[0]) : 0;
}

/* The fields of a file, on their way to `output` or else from `dataset`. */
typedef struct {
    const cg_system *sys;
    cg_output *output;
    cg_dataset *dataset;
    cg_box whole;
    cg_plan plan;
    void *values, *own;
} passage;

/* Gives this rank's part of the field's hash. `field` may be NULL, for one that is only checked. */
static uint64_t move_field(const passage *p, int64_t place, void *field, cgdist_dtype field_type) {
    cg_job *job = p->sys->job;
    const cgdist_dtype type = p->sys->domain.type;
    uint64_t hash = 0;
    for (int64_t step = 0; step < p->plan.steps && cg_agree(job->team); step++) {
        const cg_box tile = cg_tile_at(&p->plan.tiling, step), part = in_state(&tile, place);
        if (!p->output)
            cg_dataset_read(p->dataset, &part, type, p->values, job->device->threads, job->error);
        if (field)
            move_tile(p->sys, field, field_type, &tile, p->own, p->values, p->output);
        if (p->output)
            cg_output_put(p->output, 0, &part, p->values);
        const int64_t lines = cg_ok(job->error) ? tile.count[0] * tile.count[1] : 0;
#pragma omp parallel for num_threads(job->device->threads) if (cg_box_size(&tile) > 16384) reduction(+ : hash)
        for (int64_t line = 0; line < lines; line++) {
            int64_t index[CGDIST_MAX_AXES];
            cg_box_index(&part, line * tile.count[2], index);
            for (int64_t k = 0, first = cg_box_offset(&p->whole, index); k < tile.count[2]; k++)
                hash += cg_cell_hash(0, first + k, cg_get_real(p->values, type, line * tile.count[2] + k));
        }
        if (p->output)
            cg_output_wait(p->output);
    }
    return hash;
}

/* Moves all fields to an output or from a dataset, and gives their checksum, which also covers the progress. The
 * snapshots go first, since u may be bound for the same spare field. */
static int64_t move_fields(const cg_system *sys, const cg_saved_state *state, cg_output *output, cg_dataset *dataset,
                           const int64_t *counters, const double *scalars) {
    cg_job *job = sys->job;
    const int64_t snapshots = snapshots_of(state, counters);
    const cg_mark mark = cg_job_mark(job);
    passage p = {sys, output, dataset, state_shape(sys, state->field_count + snapshots), tiles_of(sys)};
    p.values = cg_job_pinned(job, p.plan.tile_size * cg_size_of(sys->domain.type));
    p.own = cg_job_pinned(job, p.plan.tile_size * cg_size_of(CGDIST_F32));
    uint64_t hash = 0;
    for (int64_t i = 0; i < snapshots && cg_agree(job->team); i++) {
        if (output)
            state->snapshots.fetch(state->snapshots.user, i);
        hash += move_field(&p, state->field_count + i, sys->spare, sys->domain.type);
        if (!output)
            state->snapshots.restore(state->snapshots.user);
    }
    for (int i = 0; i < state->field_count; i++) {
        const bool wanted = i < CG_SAVED_FIELDS && state->fields[i].values;
        hash +=
            move_field(&p, i, wanted ? *state->fields[i].values : NULL, wanted ? state->fields[i].type : CGDIST_F64);
    }
    cg_job_release_to(job, mark);
    hash = hash_reals(cg_combine_hash(job->team, hash), scalars, SCALARS);
    return (int64_t)cg_random_bits(cg_random_bits(hash, (uint64_t)counters[0]), (uint64_t)counters[1]);
}

/* Runs that were started with the same --checkpoint find each other's files only later. */
static bool holds_something_else(const char *path, int64_t fingerprint) {
    if (access(path, F_OK) != 0)
        return false;
    cg_error ignored = {0};
    long double stored;
    cg_dataset *d = cg_dataset_open_in(path, dataset_name, true, &ignored);
    const bool ours = d && cg_dataset_numbers(d, "fingerprint", &stored, 1) && stored == (long double)fingerprint;
    cg_dataset_close(d, &ignored);
    return !ours;
}

bool cg_checkpoint_save(const cg_system *sys, const cg_saved_state *state) {
    cg_job *job = sys->job;
    const cg_phase before = cg_job_phase(job, CG_WRITE);
    const char *unit = cg_is_heat(sys->description) ? "solve" : "iteration";
    const int64_t format = state->format, fingerprint = cg_checkpoint_fingerprint(sys);
    int64_t counters[COUNTERS];
    double scalars[SCALARS];
    for (int i = 0; i < COUNTERS; i++)
        counters[i] = state->counters[i] ? *state->counters[i] : 0;
    for (int i = 0; i < SCALARS; i++)
        scalars[i] = state->scalars[i] ? *state->scalars[i] : 0;
    scalars[CG_SAVED_ORIGIN] = sys->origin;
    const cg_attribute attributes[] = {{"cgdist_checkpoint_format", .integers = &format},
                                       {"fingerprint", .integers = &fingerprint},
                                       {"counters", .integers = counters, .count = COUNTERS},
                                       {"scalars", .reals = scalars, .count = SCALARS},
                                       {"solver", .text = job->what},
                                       {"cgdist_version", .text = CGDIST_VERSION}};
    int64_t checksum = 0;
    const cg_output_dataset dataset = {.name = dataset_name,
                                       .whole = state_shape(sys, state->field_count + snapshots_of(state, counters)),
                                       .type = sys->domain.type,
                                       .tile_size = tiles_of(sys).tile_size,
                                       .attributes = attributes,
                                       .attribute_count = CG_COUNT(attributes),
                                       .late_attributes = &(cg_attribute){"checksum", .integers = &checksum},
                                       .late_count = 1};
    const char *path = sys->description->options.checkpoint;
    /* The same ranks with an error of their own, which keeps the file's failures apart from the device's. */
    cg_error failure = {0};
    cg_team writers = *job->team;
    writers.error = &failure;
    cg_output *output = cg_output_begin(&writers, path, true, &dataset, 1, job->device->threads);
    if (output)
        checksum = move_fields(sys, state, output, NULL, counters, scalars);
    const bool sound = cg_agree(job->team), whole = sound && output && cg_output_finish(output);
    if (whole && writers.rank == 0 && holds_something_else(path, fingerprint))
        cg_fail(&failure, "another run has put its own file at %s", path);
    const bool saved = whole && cg_agree_with_root(&writers) && cg_output_commit(output);
    cg_output_close(output);
    if (saved)
        cg_say(job->context, CGDIST_DETAIL, "checkpoint: %s %lld saved to %s", unit,
               (long long)counters[CG_SAVED_ITERATION], path);
    else if (sound)
        cg_say(job->context, CGDIST_WARNING, "no checkpoint was saved at %s %lld, and the run goes on: %s", unit,
               (long long)counters[CG_SAVED_ITERATION], failure.text);
    cg_job_phase(job, before);
    return saved;
}

/* Reads the attributes, narrows the state to what the file holds, and says what is wrong, if anything. */
static const char *read_header(const cg_system *sys, cg_saved_state *state, const cg_dataset *d, int64_t *counters,
                               double *scalars, int64_t *checksum) {
    long double format, fingerprint, sum, stored_counters[COUNTERS], stored_scalars[SCALARS];
    if (!cg_dataset_numbers(d, "cgdist_checkpoint_format", &format, 1))
        return "is not a cgdist checkpoint";
    if (format > NEWEST_FORMAT)
        return "has a newer format than this cgdist reads";
    if ((format != 1 && format != 2 && format != NEWEST_FORMAT) ||
        !cg_dataset_numbers(d, "fingerprint", &fingerprint, 1) || !cg_dataset_numbers(d, "checksum", &sum, 1) ||
        !cg_dataset_numbers(d, "counters", stored_counters, COUNTERS) ||
        !cg_dataset_numbers(d, "scalars", stored_scalars, SCALARS) ||
        !(fabsl(sum) <= INT64_MAX && fabsl(stored_counters[0]) < 0x1p62 && fabsl(stored_counters[1]) < 0x1p62))
        return "is damaged";
    if (fingerprint != (long double)cg_checkpoint_fingerprint(sys))
        return "belongs to another problem: the inputs, the solver, the type, omega or the problem's flags differ";
    for (int i = 0; i < SCALARS; i++)
        scalars[i] = (double)stored_scalars[i];
    for (int i = 0; i < COUNTERS; i++)
        counters[i] = (int64_t)stored_counters[i];
    *checksum = (int64_t)sum;
    *state = state_in_format(state, format);
    const cg_box whole = state_shape(sys, state->field_count + snapshots_of(state, counters));
    return cg_box_same_shape(&whole, &d->whole) && d->decoding.kind == cg_kind_of(sys->domain.type) ? NULL
                                                                                                    : "is damaged";
}

static void refuse(const cg_system *sys, const char *problem, const char *detail) {
    cg_fail(sys->job->error,
            "the checkpoint %s %s%s. It is left untouched; remove it or name another with --checkpoint",
            sys->description->options.checkpoint, problem, detail);
}

void cg_checkpoint_load(cg_system *sys, const cg_saved_state *places) {
    cg_job *job = sys->job;
    if (!sys->description->options.checkpoint ||
        !cg_combined(job->team, CG_MOST,
                     job->team->rank == 0 && access(sys->description->options.checkpoint, F_OK) == 0))
        return;
    const cg_phase before = cg_job_phase(job, CG_READ);
    cg_saved_state held = *places, *state = &held;
    held.fields[0].values = &sys->spare;
    cg_error opening = {0};
    int64_t counters[COUNTERS] = {0}, checksum = 0;
    double scalars[SCALARS] = {0};
    cg_dataset *d = cg_dataset_open_in(sys->description->options.checkpoint, dataset_name, true, &opening);
    const char *problem =
        d ? read_header(sys, state, d, counters, scalars, &checksum) : "is damaged, or is not a cgdist checkpoint: ";
    if (problem)
        refuse(sys, problem, opening.text);
    else if (sys->description->options.iters >= 0 && counters[CG_SAVED_ITERATION] > sys->description->options.iters)
        refuse(sys, "is already past the iteration that --iters asks for", "");
    else if (cg_is_heat(sys->description) && counters[CG_SAVED_ITERATION] > sys->description->heat.steps)
        refuse(sys, "is already at or past the step that --steps asks for", "");
    if (cg_agree(job->team) && move_fields(sys, state, NULL, d, counters, scalars) != checksum)
        refuse(sys, "is damaged: it fails its checksum", "");
    cg_dataset_close(d, job->error);
    for (int i = 0; i < COUNTERS; i++)
        if (state->counters[i])
            *state->counters[i] = counters[i];
    for (int i = 0; i < SCALARS; i++)
        if (state->scalars[i])
            *state->scalars[i] = scalars[i];
    job->report->solver.resumed_from = counters[CG_SAVED_ITERATION];
    cg_job_phase(job, before);
    cg_take_free_cells(sys, sys->spare, state->format == 1 ? 0 : scalars[CG_SAVED_ORIGIN]);
}

bool cg_checkpoint_allowed(const cg_description *d, const char *output) {
    cg_job *job = d->job;
    const char *path = d->options.checkpoint;
    if (path && job->team->rank == 0) {
        cg_error obstacle = {0};
        if (!*cg_base_name(path) || strlen(path) >= PATH_MAX)
            cg_fail(job->error, "--checkpoint needs the name of a file");
        else if (output && cg_same_place(path, output))
            cg_fail(job->error, "the checkpoint and the output are the same file, %s", path);
        else if (!cg_job_may_write(job, &(cg_target){path, &(const char *){dataset_name}, 1, true, "--checkpoint"},
                                   &obstacle))
            cg_fail(job->error, "%s cannot be the checkpoint: %s", path, obstacle.text);
    }
    job->can_checkpoint = path != NULL;
    return cg_agree_with_root(job->team);
}

void cg_checkpoint_remove(const cg_description *d, int64_t fingerprint) {
    if (d->options.checkpoint && d->job->team->rank == 0 && !holds_something_else(d->options.checkpoint, fingerprint) &&
        remove(d->options.checkpoint) != 0 && errno != ENOENT)
        cg_say(d->job->context, CGDIST_WARNING, "cannot remove the checkpoint %s: %s", d->options.checkpoint,
               strerror(errno));
}
