/* A heat map or a line. The ranks share out the picture's bins and take the cells of each in the same order, so the
 * picture does not depend on the ranks or on the memory. */
#include "plot/heat_map.h"
#include "plot/line.h"
#include "plot/plane.h"
#include "stream/line_up.h"
#include "stream/plan.h"

#include <stdlib.h>

enum { LONGEST_SIDE = CG_MOST_BINS, SHORTEST_SIDE = 96, LINE_HEIGHT = 360 };

typedef struct {
    cg_job *job;
    cgdist_plot_options options;
    const cgdist_array *plane;
    bool line, flipped;
    cg_frame frame;
    cg_heat_map map; /* a line's is one column, with two values to a bin */
    double *values;
    long double *sums;
    int64_t *counts;
} plotting;

void cgdist_plot_options_init(cgdist_plot_options *plot, size_t size) {
    cg_give_defaults(plot, size, &(cgdist_plot_options){.slice_axis = -1}, sizeof *plot);
}

static bool choose_plane(plotting *p, const cgdist_array *a) {
    const cgdist_plot_options *o = &p->options;
    if (o->has_range && !(isfinite(o->low) && isfinite(o->high) && o->low < o->high))
        cg_fail(p->job->error, "--range needs two finite numbers, the lower one first");
    p->plane = cg_job_keep(p->job, cg_plane_of(a, o, &p->flipped));
    if (!cg_agree(p->job->team) || !p->plane)
        return false;
    p->line = p->plane->whole.axes == 1;
    p->map.cells[0] = p->plane->whole.count[0];
    p->map.cells[1] = p->line ? 1 : p->plane->whole.count[1];
    const int64_t longest = cg_max(p->map.cells[0], p->map.cells[1]);
    for (int i = 0; i < 2; i++) {
        const int size = (int)cg_max(p->map.cells[i] * LONGEST_SIDE / longest, SHORTEST_SIDE);
        p->frame.size[i] = !p->line ? size : i ? LONGEST_SIDE : LINE_HEIGHT;
        p->map.block[i] = cg_ceil_div(p->map.cells[i], size);
        p->map.bins[i] = cg_ceil_div(p->map.cells[i], p->map.block[i]);
    }
    return true;
}

static void add_to_means(plotting *p, const cg_box *tile, const double *values) {
    const int64_t rows = tile->count[0], columns = tile->count[1];
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = (tile->start[0] + i) / p->map.block[0] * p->map.bins[1];
        for (int64_t j = 0; j < columns;) {
            const int64_t bin = (tile->start[1] + j) / p->map.block[1];
            for (const int64_t end = cg_min(columns, (bin + 1) * p->map.block[1] - tile->start[1]); j < end; j++)
                if (isfinite(values[i * columns + j])) {
                    p->sums[row + bin] += values[i * columns + j];
                    p->counts[row + bin]++;
                }
        }
    }
}

/* A mean would hide a line's spikes. */
static void add_to_extremes(plotting *p, const cg_box *tile, const double *values) {
    for (int64_t i = 0; i < tile->count[0];) {
        const int64_t bin = (tile->start[0] + i) / p->map.block[0];
        double *pair = p->values + 2 * bin;
        for (const int64_t end = cg_min(tile->count[0], (bin + 1) * p->map.block[0] - tile->start[0]); i < end; i++)
            if (isfinite(values[i])) {
                pair[0] = pair[0] <= values[i] ? pair[0] : values[i];
                pair[1] = pair[1] >= values[i] ? pair[1] : values[i];
            }
    }
}

static int64_t values_in_row(const plotting *p) {
    return p->line ? 2 : p->map.bins[1];
}

/* Sets the bins' values on every rank. Gives false after a failure, and in a dry run. */
static bool fill_bins(plotting *p) {
    cg_job *job = p->job;
    const cg_box *whole = &p->plane->whole;
    const int64_t count = p->map.bins[0] * values_in_row(p), *chunk = cg_array_chunk(p->plane),
                  chunk_rows = chunk ? chunk[0] : 1;
    const cg_partition rows = {p->map.cells[0], p->map.block[0], job->team->size},
                       bin_rows = {p->map.bins[0], 1, job->team->size};
    const cg_box slab = cg_slab_of(whole, &rows, job->team->rank);
    int64_t tile[CGDIST_MAX_AXES];
    const int64_t wanted =
        cg_clamp(cg_min(chunk_rows, p->map.cells[0]) * p->map.cells[1], cg_tile_bytes(job) / 8, 32 * CG_MIB);
    const int64_t budget = cg_clamp(cg_job_memory(job) / 8, 1, cg_min(wanted, cg_box_size(whole)));
    cg_tile_shape(whole, NULL, budget, tile);
    const cg_tiling tiling = cg_tiling_of(&slab, tile);
    const int64_t steps = cg_combined(job->team, CG_MOST, tiling.count);
    if (!cg_plan_fits(job, budget * 8, steps) || job->options.dry_run)
        return false;
    double *cells = cg_job_host(job, budget * 8);
    p->map.values = p->values = cg_job_host(job, count * 8);
    p->sums = cg_job_host(job, count * (int64_t)sizeof *p->sums);
    p->counts = cg_job_host(job, count * (int64_t)sizeof *p->counts);
    for (int64_t i = 0; p->values && i < count; i++)
        p->values[i] = NAN;
    for (int64_t step = 0; step < steps && cg_job_step(job, (double)step / (double)steps); step++) {
        const cg_box box = cg_tile_at(&tiling, step);
        cg_job_phase(job, CG_READ);
        cg_array_read(p->plane, &box, CGDIST_F64, cells);
        cg_job_phase(job, CG_COMPUTE);
        (p->line ? add_to_extremes : add_to_means)(p, &box, cells);
    }
    if (!cg_agree(job->team) || !p->values)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (p->counts[i])
            p->values[i] = (double)(p->sums[i] / (long double)p->counts[i]);
    cg_share_rows(job->team, &bin_rows, p->values, values_in_row(p) * 8);
    return true;
}

static cg_picture picture_of(plotting *p, const double range[2]) {
    cg_frame *f = &p->frame;
    cg_title_of(p->plane, f->title);
    for (int axis = 0; axis < p->plane->whole.axes; axis++) {
        const int side = axis + p->line;
        cg_ruler *r = &f->ruler[side];
        cg_rule_axis(p->plane, axis, &(cg_side){p->map.block[axis], f->size[side], side, p->line, p->flipped && !side},
                     r);
        if (*cg_shown_units(r->units))
            cg_append(r->name.text, sizeof r->name.text, " (%s)", r->units);
    }
    return p->line ? cg_draw_line(f, p->values, p->map.bins[0], range, p->plane->units, p->job->error)
                   : cg_draw_heat_map(f, &p->map, range, p->plane->units, p->job->error);
}

static void draw(plotting *p) {
    cg_job *job = p->job;
    double range[2] = {NAN, NAN};
    for (int64_t i = 0; i < p->map.bins[0] * values_in_row(p); i++) {
        range[0] = fmin(range[0], p->values[i]);
        range[1] = fmax(range[1], p->values[i]);
    }
    job->report->plot.low = range[0] = p->options.has_range ? p->options.low : isnan(range[0]) ? 0 : range[0];
    job->report->plot.high = range[1] = p->options.has_range ? p->options.high : isnan(range[1]) ? 1 : range[1];
    cg_job_phase(job, CG_WRITE);
    cg_picture picture = job->team->rank == 0 ? picture_of(p, range) : (cg_picture){0};
    if (picture.pixels && cg_ok(job->error))
        cg_write_png(job->options.output, job->options.overwrite, &picture, job->error);
    free(picture.pixels);
    job->report->plot.width = (int)cg_combined(job->team, CG_MOST, picture.width);
    job->report->plot.height = (int)cg_combined(job->team, CG_MOST, picture.height);
    cg_agree_with_root(job->team);
}

static bool picture_allowed(cg_job *job) {
    const char *path = job->options.output;
    if (!path)
        return cg_fail(job->error, "%s needs an output file, or a place for its result", job->what);
    if (strlen(path) >= PATH_MAX)
        return cg_fail(job->error, "the output's name is too long");
    const char *ending = strrchr(path, '.');
    if (ending && cg_is_among(ending + 1, "jpg jpeg gif tif tiff pdf svg eps"))
        cg_say(job->context, CGDIST_WARNING, "%s will be a PNG, whatever its name says", path);
    if (job->team->rank == 0)
        cg_job_may_write(job, &(cg_target){.path = path, .overwrite = job->options.overwrite}, job->error);
    return cg_agree_with_root(job->team);
}

cgdist_status cgdist_plot(const cgdist_array *a, const cgdist_plot_options *plot, const cgdist_options *options) {
    cg_job job;
    plotting p = {&job, .options.slice_axis = -1};
    if (cg_job_begin_on(&job, "plot", a, options) && cg_take_options(&p.options, sizeof p.options, plot, job.error) &&
        choose_plane(&p, a) && picture_allowed(&job)) {
        cg_job_describe(&job, &a->whole, false, a->type);
        job.report->device = "cpu";
        if (fill_bins(&p) && cg_job_inputs_held(&job))
            draw(&p);
    }
    return cg_job_end(&job);
}
