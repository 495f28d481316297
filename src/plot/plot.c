/* A heat map of a 2D array or of a slice of a 3D one. The ranks share out the picture's rows and average the cells
 * under each pixel, always in the stored order, so the picture does not depend on the ranks or on the memory. */
#include "plot/heat_map.h"
#include "stream/plan.h"

#include <stdlib.h>

enum { LONGEST_SIDE = 640, SHORTEST_SIDE = 96 };

typedef struct {
    cg_job *job;
    const cgdist_array *a;
    cgdist_plot_options options;
    cg_box plane;
    int axis[2];
    cg_heat_map map;
    long double *sums;
    int64_t *counts;
} plotting;

void cgdist_plot_options_init(cgdist_plot_options *plot, size_t size) {
    cg_give_defaults(plot, size, &(cgdist_plot_options){.slice_axis = -1}, sizeof *plot);
}

static bool choose_plane(plotting *p) {
    const cgdist_plot_options *o = &p->options;
    cg_error *error = p->job->error;
    cg_box *plane = &p->plane;
    *plane = p->a->whole;
    int dims = 0;
    for (int a = 0; a < plane->axes; a++)
        dims += plane->count[a] > 1;
    if (o->slice_axis >= 0 || dims == 3) {
        const int axis = o->slice_axis >= 0 ? o->slice_axis : cg_split_axis(plane);
        if (axis >= plane->axes || o->slice_index < 0 || o->slice_index >= plane->count[axis])
            return cg_fail(error, "--slice %d=%lld lies outside %s, whose shape is %s", axis, (long long)o->slice_index,
                           p->a->name, cg_shape_of(p->a).text);
        dims -= plane->count[axis] > 1;
        plane->start[axis] = o->slice_axis >= 0 ? o->slice_index : plane->count[axis] / 2;
        plane->count[axis] = 1;
    }
    if (dims != 2)
        return cg_fail(error, "plot needs a 2D array or one slice of a 3D one, but %s has the shape %s%s", p->a->name,
                       cg_shape_of(p->a).text, o->slice_axis >= 0 ? " before --slice" : "");
    for (int a = 0, found = 0; a < plane->axes; a++)
        if (plane->count[a] > 1)
            p->axis[found++] = a;
    const int64_t longest = cg_max(plane->count[p->axis[0]], plane->count[p->axis[1]]);
    for (int i = 0; i < 2; i++) {
        p->map.cells[i] = plane->count[p->axis[i]];
        p->map.size[i] = (int)cg_max(p->map.cells[i] * LONGEST_SIDE / longest, SHORTEST_SIDE);
        p->map.block[i] = cg_ceil_div(p->map.cells[i], p->map.size[i]);
        p->map.bins[i] = cg_ceil_div(p->map.cells[i], p->map.block[i]);
    }
    return !o->has_range || (isfinite(o->low) && isfinite(o->high) && o->low < o->high) ||
           cg_fail(error, "--range needs two finite numbers, the lower one first");
}

static void add_tile(plotting *p, const cg_box *tile, const double *values) {
    const int64_t rows = tile->count[p->axis[0]], columns = tile->count[p->axis[1]];
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = (tile->start[p->axis[0]] + i) / p->map.block[0] * p->map.bins[1];
        for (int64_t j = 0; j < columns;) {
            const int64_t bin = (tile->start[p->axis[1]] + j) / p->map.block[1];
            for (const int64_t end = cg_min(columns, (bin + 1) * p->map.block[1] - tile->start[p->axis[1]]); j < end;
                 j++)
                if (isfinite(values[i * columns + j])) {
                    p->sums[row + bin] += values[i * columns + j];
                    p->counts[row + bin]++;
                }
        }
    }
}

/* Gives the means on every rank, or NULL. */
static double *average(plotting *p) {
    cg_job *job = p->job;
    const int64_t bins = p->map.bins[0] * p->map.bins[1], *chunk = cg_array_chunk(p->a),
                  chunk_rows = chunk ? chunk[p->axis[0]] : 1;
    const cg_partition rows = {p->map.cells[0], p->map.block[0], job->team->size},
                       bin_rows = {p->map.bins[0], 1, job->team->size};
    const cg_box slab = cg_slab_of(&p->plane, &rows, job->team->rank);
    int64_t tile[CGDIST_MAX_AXES];
    const int64_t wanted =
        cg_clamp(cg_min(chunk_rows, p->map.cells[0]) * p->map.cells[1], cg_tile_bytes(job) / 8, 32 * CG_MIB);
    const int64_t budget = cg_clamp(cg_job_memory(job) / 8, 1, cg_min(wanted, cg_box_size(&p->plane)));
    cg_tile_shape(&p->plane, NULL, budget, tile);
    const cg_tiling tiling = cg_tiling_of(&slab, tile);
    const int64_t steps = cg_combined(job->team, CG_MOST, tiling.count);
    if (!cg_plan_fits(job, budget * 8, steps) || job->options.dry_run)
        return NULL;
    double *values = cg_job_host(job, budget * 8), *means = cg_job_host(job, bins * 8);
    p->sums = cg_job_host(job, bins * (int64_t)sizeof *p->sums);
    p->counts = cg_job_host(job, bins * (int64_t)sizeof *p->counts);
    for (int64_t step = 0; step < steps && cg_job_step(job, (double)step / (double)steps); step++) {
        const cg_box box = cg_tile_at(&tiling, step);
        cg_job_phase(job, CG_READ);
        cg_array_read(p->a, &box, CGDIST_F64, values);
        cg_job_phase(job, CG_COMPUTE);
        add_tile(p, &box, values);
    }
    if (!cg_agree(job->team))
        return NULL;
    for (int64_t i = 0; i < bins; i++)
        means[i] = p->counts[i] ? (double)(p->sums[i] / (long double)p->counts[i]) : NAN;
    cg_share_rows(job->team, &bin_rows, means, p->map.bins[1] * 8);
    return means;
}

static void draw(plotting *p) {
    cg_job *job = p->job;
    cg_heat_map *map = &p->map;
    map->low = map->high = NAN;
    for (int64_t i = 0; i < map->bins[0] * map->bins[1]; i++) {
        map->low = fmin(map->low, map->values[i]);
        map->high = fmax(map->high, map->values[i]);
    }
    job->report->plot.low = map->low = p->options.has_range ? p->options.low : isnan(map->low) ? 0 : map->low;
    job->report->plot.high = map->high = p->options.has_range ? p->options.high : isnan(map->high) ? 1 : map->high;
    map->units = p->a->units;
    cg_job_phase(job, CG_WRITE);
    cg_picture picture = job->team->rank == 0 ? cg_draw_heat_map(map, job->error) : (cg_picture){0};
    if (picture.pixels)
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
    if (job->team->rank == 0)
        cg_job_may_write(job, &(cg_target){.path = path, .overwrite = job->options.overwrite}, job->error);
    return cg_agree_with_root(job->team);
}

cgdist_status cgdist_plot(const cgdist_array *a, const cgdist_plot_options *plot, const cgdist_options *options) {
    cg_job job;
    plotting p = {&job, a, .options.slice_axis = -1};
    if (cg_job_begin_on(&job, "plot", a, options) && cg_take_options(&p.options, sizeof p.options, plot, job.error) &&
        choose_plane(&p) && picture_allowed(&job)) {
        cg_job_describe(&job, &a->whole, false, a->type);
        job.report->device = "cpu";
        if ((p.map.values = average(&p)) && cg_job_inputs_held(&job))
            draw(&p);
    }
    return cg_job_end(&job);
}
