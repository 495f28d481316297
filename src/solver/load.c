/* Reading a problem's arrays tile by tile: checking their values, finding each cell's state, and uploading them. */
#include "solver/load.h"
#include "kernels/shared/stencil.h"
#include "runtime/copy_box.h"
#include "solver/hash.h"
#include "solver/resident.h"

#include <float.h>

enum { U, SOURCE, FIXED, COEF, ALONG, ABSORB = ALONG + 3, CAPACITY, INPUTS }; /* these salt the fingerprint */

typedef struct {
    const cg_system *sys;
    const cgdist_array *input[INPUTS];
    void *values[INPUTS];
    void *scaled[INPUTS]; /* f, in the working type, sigma and c, as the equations have them */
    uint8_t *state;
    const double *k[3]; /* the values along each axis, or NULL */
    cg_box tile;
} loader;

/* What one thread has seen. */
typedef struct {
    cg_stats held;
    int lowest_bit; /* of the held values */
    uint64_t hash;
    int64_t fixed_voids;
    bool voids, cut_links, absorbs;
    int64_t bad; /* the tile's first cell with a forbidden value, times INPUTS, plus the input that has it */
} findings;

static const findings nothing = {.lowest_bit = DBL_MAX_EXP, .bad = INT64_MAX};

static cgdist_dtype type_of(const loader *l, int input) {
    return input == U ? l->sys->domain.type : CGDIST_F64;
}

static void note_bad(findings *f, int64_t at, int input) {
    f->bad = cg_min(f->bad, at * INPUTS + input);
}

/* Any shift would lose the sign of a negative zero, so that counts as having the lowest bit of all. */
static void note_held(findings *f, double value) {
    const cg_term term = cg_term_of_real(value);
    cg_stats_add(&f->held, &value, CGDIST_F64, 1, 1, false);
    if (term.magnitude || term.negative)
        f->lowest_bit =
            (int)cg_min(f->lowest_bit, term.exponent + (term.magnitude ? __builtin_ctzll(term.magnitude) : 0));
}

/* Gives whether a cell conducts along no axis. */
static bool survey_k(const loader *l, int64_t at, findings *f) {
    const cg_operator *op = &l->sys->domain.op;
    int zeros = 0;
    for (int a = 0; a < 3; a++)
        zeros += cg_has_axis(&op->grid, a) && (op->weight[a] == 0 || (l->k[a] && l->k[a][at] == 0));
    f->cut_links |= zeros > 0 && zeros < op->grid.dims;
    return zeros == op->grid.dims;
}

static void settle_cell(const loader *l, const cg_cell *cell, int64_t at, findings *f) {
    const cg_operator *op = &l->sys->domain.op;
    const cgdist_dtype type = type_of(l, U);
    const int wall = cg_on_any_rim(&op->grid, cell) ? cg_wall_owner(op, cell) : -1;
    const cg_state state = survey_k(l, at, f)                                         ? CG_INERT
                           : l->input[FIXED] && ((double *)l->values[FIXED])[at] != 0 ? CG_FIXED
                           : wall >= 0                                                ? CG_WALL
                                                                                      : CG_FREE;
    if (l->state)
        l->state[at] = (uint8_t)state;
    f->voids |= state == CG_INERT;
    f->absorbs |= state == CG_FREE && (l->input[ABSORB] ? ((double *)l->values[ABSORB])[at] : op->absorb.constant) > 0;
    f->fixed_voids += state == CG_INERT && l->input[FIXED] && ((double *)l->values[FIXED])[at] != 0;
    if (state == CG_WALL && op->face[wall / 2][wall % 2].kind == CGDIST_BC_DIRICHLET_VALUE)
        cg_set_real(l->values[U], type, at, op->face[wall / 2][wall % 2].value);
    if (state == CG_WALL || state == CG_FIXED)
        note_held(f, cg_get_real(l->values[U], type, at));
    for (int i = 0; state == CG_FREE && i < 6; i++) {
        const cg_face *face = &op->face[i / 2][i % 2];
        if (cg_holds_value(face) && cg_at_end(&op->grid, cell, i / 2, i % 2))
            note_held(f, face->value);
    }
}

/* The usual case, in a loop that the compiler can vectorise. */
static bool all_within(const double *values, int64_t count, double least) {
    double outside = 0;
#pragma omp simd reduction(+ : outside)
    for (int64_t i = 0; i < count; i++)
        outside += ((values[i] >= least) & (values[i] <= DBL_MAX)) ? 0 : 1;
    return outside == 0;
}

static void check_values(const loader *l, int input, int64_t begin, int64_t end, int64_t global, findings *f) {
    const cg_system *sys = l->sys;
    const cgdist_dtype type = type_of(l, input);
    const double least = input >= COEF ? 0 : -DBL_MAX;
    const double scale = input == CAPACITY ? sys->description->capacity_scale : sys->description->source_scale;
    void *scaled = l->scaled[input];
    const cgdist_dtype scaled_type = input == SOURCE ? sys->domain.type : CGDIST_F64;
    if (!scaled && type == CGDIST_F64 && !sys->description->options.checkpoint &&
        all_within((const double *)l->values[input] + begin, end - begin, least))
        return;
    for (int64_t at = begin; at < end; at++) {
        const double value = cg_get_real(l->values[input], type, at);
        if (scaled)
            cg_set_real(scaled, scaled_type, at, scale * value);
        if (!isfinite(scaled ? cg_get_real(scaled, scaled_type, at) : value) || value < least ||
            (input == CAPACITY && scale * value == 0))
            note_bad(f, at, input);
        if (sys->description->options.checkpoint)
            f->hash += cg_cell_hash((uint64_t)input, global + at - begin, input == FIXED ? value != 0 : value);
    }
}

/* Makes each cell free, or inert if it is a void. `k` may be NULL. */
static bool mark_voids(uint8_t *restrict state, const double *restrict k, int64_t count) {
    memset(state, CG_FREE, (size_t)count);
    for (int64_t i = 0; k && i < count; i++)
        state[i] = (uint8_t)((k[i] == 0) * CG_INERT);
    return memchr(state, CG_INERT, (size_t)count);
}

static void prepare_line(const loader *l, int64_t line, findings *f) {
    const cg_grid *grid = &l->sys->domain.op.grid;
    const cg_box *tile = &l->tile;
    const int64_t length = tile->count[2], at = line * length;
    cg_cell cell = {{tile->start[0] + line / tile->count[1], tile->start[1] + line % tile->count[1], tile->start[2]},
                    0};
    for (int input = 0; input < INPUTS; input++)
        if (l->input[input])
            check_values(l, input, at, at + length,
                         (cell.index[0] * grid->n[1] + cell.index[1]) * grid->n[2] + cell.index[2], f);
    /* Without --fixed, only the ends of an inner line can be held or lie on a face. */
    const bool simple = !l->input[FIXED] && !l->input[ABSORB] && l->k[0] == l->k[1] && l->k[0] == l->k[2];
    const bool ends_only = simple && !cg_on_rim(grid, &cell, 0) && !cg_on_rim(grid, &cell, 1);
    if (ends_only && l->state)
        f->voids |= mark_voids(l->state + at, l->k[0] ? l->k[0] + at : NULL, length);
    for (int64_t k = 0; k < length && f->bad == INT64_MAX; k += ends_only ? cg_max(length - 1, 1) : 1) {
        cell.index[2] = tile->start[2] + k;
        settle_cell(l, &cell, at + k, f);
    }
}

static const char *rule_broken(int input, double value) {
    if (input == CAPACITY)
        return "--capacity must be positive and finite, also in voids and times the spacing squared over --dt";
    if (input == ABSORB)
        return "--absorb must be finite and not negative, also times the spacing squared";
    if (input >= COEF)
        return isnan(value) ? "a coefficient must be finite and not negative; calc 'where(isnan(k), 0, k)' makes voids "
                              "of such cells"
                            : "a coefficient must be finite and not negative";
    return isfinite(value) ? "the source times the spacing squared must be finite"
                           : "a solver needs finite values everywhere";
}

static void prepare_tile(const loader *l, findings *total) {
    const int64_t lines = l->tile.count[0] * l->tile.count[1];
#pragma omp parallel num_threads(l->sys->job->device->threads) if (cg_box_size(&l->tile) > 16384)
    {
        findings mine = nothing;
#pragma omp for nowait
        for (int64_t line = 0; line < lines; line++)
            prepare_line(l, line, &mine);
#pragma omp critical(cg_load)
        {
            cg_stats_merge(&total->held, &mine.held);
            total->lowest_bit = (int)cg_min(total->lowest_bit, mine.lowest_bit);
            total->fixed_voids += mine.fixed_voids;
            total->hash += mine.hash;
            total->voids |= mine.voids;
            total->cut_links |= mine.cut_links;
            total->absorbs |= mine.absorbs;
            total->bad = cg_min(total->bad, mine.bad);
        }
    }
    if (total->bad == INT64_MAX)
        return;
    const int input = (int)(total->bad % INPUTS);
    const double value = cg_get_real(l->values[input], type_of(l, input), total->bad / INPUTS);
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(&l->tile, total->bad / INPUTS, index);
    cg_fail(l->sys->job->error, "%s has %s at %s, but %s", l->input[input]->name,
            isnan(value) ? "NaN (or a missing value)" : cg_real_text(value).text,
            cg_cell_text(l->sys->description, index).text, rule_broken(input, value));
}

/* A field on the device, and the tile on the host that fills it. */
typedef struct {
    const void *field, *tile;
    int64_t size;
} upload;

enum { UPLOADS = 8 };

static void list_uploads(const loader *l, upload list[UPLOADS]) {
    const cg_system *sys = l->sys;
    const cg_operator *op = &sys->domain.op;
    const int64_t size = cg_size_of(sys->domain.type);
    const upload all[UPLOADS] = {{sys->u, l->values[U], size},
                                 {sys->source.field, l->scaled[SOURCE], size},
                                 {op->k[0], l->k[0], 8},
                                 {op->k[1] == op->k[0] ? NULL : op->k[1], l->k[1], 8},
                                 {op->k[2] == op->k[0] || op->k[2] == op->k[1] ? NULL : op->k[2], l->k[2], 8},
                                 {op->absorb.field, l->scaled[ABSORB], 8},
                                 {op->storage.field, l->scaled[CAPACITY], 8},
                                 {op->state, l->state, 1}};
    memcpy(list, all, sizeof all);
}

static void load_tile(cg_system *sys, loader *l, findings *found) {
    cg_job *job = sys->job;
    const cg_operator *op = &sys->domain.op;
    const cg_box stored = cg_stored_box(sys->description, &l->tile), frame = cg_grid_frame(&op->grid);
    for (int input = 0; input < INPUTS; input++)
        if (l->input[input])
            cg_array_read(l->input[input], &stored, type_of(l, input), l->values[input]);
    if (!cg_ok(job->error) || cg_box_size(&l->tile) == 0)
        return;
    prepare_tile(l, found);
    if (l->input[FIXED] && cg_ok(job->error))
        cg_electrodes_note(&sys->electrodes, &op->grid, &l->tile, l->values[FIXED]);
    upload list[UPLOADS];
    list_uploads(l, list);
    for (const upload *each = list; each < list + UPLOADS; each++)
        if (each->field)
            cg_copy_box(job->device, &l->tile, (void *)each->field, &frame, each->tile, &l->tile, each->size);
    cg_sync_stream(job->device, CG_MAIN);
}

static void take_findings(cg_system *sys, findings *found) {
    cg_team *team = sys->job->team;
    const cg_stats *held = &found->held;
    cg_combine_stats(team, &found->held);
    sys->fingerprint = cg_combine_hash(team, found->hash);
    sys->has_voids = cg_combined(team, CG_MOST, found->voids);
    sys->domain.op.cut_links |= cg_combined(team, CG_MOST, found->cut_links);
    sys->anchored = cg_combined(team, CG_MOST, found->absorbs) || held->cells > 0;
    if (held->cells > 0) {
        sys->fixed_values = (cg_fixed_values){cg_stats_real(held, CGDIST_MIN, CGDIST_F64, CGDIST_SKIP),
                                              cg_stats_real(held, CGDIST_MAX, CGDIST_F64, CGDIST_SKIP),
                                              (int)cg_combined(team, CG_LEAST, found->lowest_bit)};
        const bool all_equal = ~held->extreme[0] == held->extreme[1];
        sys->mean_fixed =
            all_equal ? sys->fixed_values.least : cg_stats_real(held, CGDIST_MEAN, CGDIST_F64, CGDIST_SKIP);
    }
    const int64_t fixed_voids = sys->description->options.fixed ? cg_combined(team, CG_SUM, found->fixed_voids) : 0;
    if (fixed_voids)
        cg_say(
            sys->job->context, CGDIST_WARNING,
            "%lld of the fixed cells touch nothing, since they have k = 0 and are voids; give an electrode a k above 0",
            (long long)fixed_voids);
}

/* The bytes that the host needs for each cell of a tile. */
static int64_t cell_bytes(const loader *l) {
    int64_t bytes = 48;
    for (int input = ALONG; input < INPUTS; input++)
        bytes += l->input[input] ? 16 : 0;
    return bytes;
}

static void take_buffers(loader *l, int64_t cells) {
    cg_job *job = l->sys->job;
    const cg_description *d = l->sys->description;
    for (int input = 0; input < INPUTS; input++) {
        if (l->input[input])
            l->values[input] = cg_job_pinned(job, cells * cg_size_of(type_of(l, input)));
        if (l->input[input] && (input == SOURCE || input >= ABSORB))
            l->scaled[input] = cg_job_pinned(job, cells * (int64_t)sizeof(double));
    }
    l->state = l->sys->domain.op.state ? cg_job_pinned(job, cells) : NULL;
    for (int a = 0; a < 3; a++)
        l->k[a] = l->values[d->takes_coef[a] ? COEF : ALONG + a];
    l->k[1] = d->op.grid.dims == 2 ? l->k[2] : l->k[1];
}

bool cg_system_load(cg_system *sys) {
    cg_job *job = sys->job;
    cg_domain *domain = &sys->domain;
    const cg_description *d = sys->description;
    loader l = {sys,
                {d->first_guess, d->source, d->options.fixed, d->options.coef, d->along[0], d->along[1], d->along[2],
                 d->absorb, d->capacity},
                .state = NULL};
    cg_job_phase(job, CG_READ); /* the device clears the fields while the host reads the first tile */
    const cg_plan plan = cg_system_tiles(sys, cell_bytes(&l));
    if (l.input[FIXED])
        sys->electrodes.places = cg_job_host(job, domain->op.grid.rows * domain->op.grid.plane);
    const cg_mark mark = cg_job_mark(job);
    findings found = nothing;
    cg_resident_findings seen;
    const bool resident = cg_load_resident(sys, &seen);
    if (resident)
        found = (findings){seen.held, seen.lowest_bit, .voids = seen.voids};
    else
        take_buffers(&l, plan.tile_size);
    for (int64_t step = 0; !resident && step < plan.steps && cg_job_step(job, -1); step++) {
        l.tile = cg_tile_at(&plan.tiling, step);
        load_tile(sys, &l, &found);
    }
    cg_job_release_to(job, mark);
    if (!cg_agree(job->team))
        return false;
    cg_job_phase(job, CG_COMPUTE);
    take_findings(sys, &found);
    if (l.input[FIXED])
        cg_electrodes_settle(&sys->electrodes, domain);
    upload list[UPLOADS];
    list_uploads(&l, list);
    for (const upload *each = list; each < list + UPLOADS; each++)
        if (each->field)
            cg_fill_halos(domain, (void *)each->field, each->size, domain->depth);
    return cg_agree(job->team);
}

void cg_report_non_finite(const cg_system *sys, int64_t iterations) {
    cg_job *job = sys->job;
    const cg_box whole = cg_grid_whole(&sys->domain.op.grid), frame = cg_grid_frame(&sys->domain.op.grid);
    const cg_plan plan = cg_system_tiles(sys, 8);
    void *values = cg_job_pinned(job, plan.tile_size * 8);
    int64_t first = INT64_MAX, index[CGDIST_MAX_AXES];
    for (int64_t t = 0; t < plan.tiling.count; t++) {
        const cg_box tile = cg_tile_at(&plan.tiling, t);
        cg_copy_box(job->device, &tile, values, &tile, sys->u, &frame, cg_size_of(sys->domain.type));
        cg_sync_stream(job->device, CG_MAIN);
        for (int64_t at = 0; cg_ok(job->error) && at < cg_box_size(&tile); at++)
            if (!isfinite(cg_get_real(values, sys->domain.type, at))) {
                cg_box_index(&tile, at, index);
                first = cg_min(first, cg_box_offset(&whole, index));
                break;
            }
    }
    if (!cg_agree(job->team))
        return;
    first = cg_combined(job->team, CG_LEAST, first);
    cg_box_index(&whole, first, index);
    cg_fail(job->error, "%s on %s overflowed %s: %s%s is not finite after %lld iterations; scale the problem down%s",
            job->what, sys->description->first_guess->name, cgdist_dtype_name(sys->description->result_type),
            first == INT64_MAX ? "the residual" : "the result at ",
            first == INT64_MAX ? "" : cg_cell_text(sys->description, index).text, (long long)iterations,
            sys->description->result_type == CGDIST_F32 ? " or use --dtype f64" : "");
}
