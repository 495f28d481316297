#include "solver/level.h"

enum { EVENT_BEFORE = CG_EVENT_FREE, EVENT_EDGES };

void cg_grid_layout(cg_grid *grid, cgdist_dtype type, int64_t first, int64_t rows, int halo) {
    const int64_t bytes = grid->n[2] * cg_size_of(type) >= CG_KIB ? 128 : CG_ROW_ALIGN;
    grid->pitch = cg_round_up(grid->n[2], bytes / cg_size_of(type));
    grid->plane = grid->pitch * grid->n[1];
    grid->first = first;
    grid->rows = rows;
    grid->halo = halo;
}

int64_t cg_field_bytes(const cg_grid *grid, int64_t element_size) {
    return (grid->rows + 2 * (int64_t)grid->halo) * grid->plane * element_size;
}

cg_box cg_grid_whole(const cg_grid *grid) {
    return cg_box_of(3, grid->n);
}

cg_box cg_grid_slab(const cg_grid *grid) {
    return (cg_box){3, {grid->first}, {grid->rows, grid->n[1], grid->n[2]}};
}

cg_box cg_grid_frame(const cg_grid *grid) {
    return (cg_box){3, {grid->first}, {grid->rows, grid->n[1], grid->pitch}};
}

void *cg_take(cg_arena *arena, int64_t bytes) {
    const int64_t start = arena->used;
    arena->used += cg_round_up(bytes, 256);
    return arena->memory ? arena->memory + start : NULL;
}

void *cg_take_field(cg_arena *arena, const cg_grid *grid, int64_t element_size) {
    char *start = cg_take(arena, cg_field_bytes(grid, element_size));
    return start ? start + grid->halo * grid->plane * element_size : NULL;
}

/* Only the CPU sends from its fields. An MPI maps the whole allocation that a device address lies in, which takes tens
 * of milliseconds a gigabyte, so direct transport has a small one of its own. It needs the host's buffer too: after a
 * failure, exchanges are finished from that. */
static bool sends_in_place(const cgdist_context *c) {
    return c->direct && !c->gpu;
}

int64_t cg_staging_bytes(const cg_level *level, cg_space space) {
    const cgdist_context *c = level->job->context;
    if (level->partition.ranks == 1 || sends_in_place(c) || (space == CG_ON_DEVICE && !c->direct))
        return 0;
    const int64_t size = level->op.form == CG_PLAIN ? cg_size_of(level->type) : 8;
    return 4 * (int64_t)level->op.grid.halo * level->op.grid.plane * size;
}

void cg_level_ready(cg_level *level) {
    cg_job *job = level->job;
    const int64_t on_host = cg_staging_bytes(level, CG_PINNED), on_device = cg_staging_bytes(level, CG_ON_DEVICE);
    if (on_device)
        level->staging = (cg_mirror){cg_job_host(job, on_host), cg_job_device(job, on_device)};
    else if (on_host)
        level->staging.host = cg_job_pinned(job, on_host);
    level->total.host = cg_job_host(job, sizeof(cg_total)); /* too small to be worth pinning */
}

static bool has_neighbours(cg_level *level, int depth) {
    if (level->parts_depth != depth && !level->everywhere)
        level->part_count =
            cg_halo_parts(&level->partition, level->job->team->rank, depth, level->op.periodic[0], level->parts);
    level->parts_depth = depth;
    return level->part_count > 0;
}

/* Where a part's rows lie in the staging buffer. */
static char *staged(const cg_level *level, const cg_halo_part *part, int64_t row_bytes) {
    const int64_t depth = level->parts_depth, rows = level->op.grid.rows;
    const int64_t row = part->send == (part->side == 1) ? part->row + depth : part->row - rows + 3 * depth;
    char *buffer = level->staging.device && cg_ok(level->job->error) ? level->staging.device : level->staging.host;
    return buffer + row * row_bytes;
}

static void send_and_receive(cg_level *level, char *field, int64_t row_bytes, bool in_place) {
    cg_message messages[CG_MOST_HALO_PARTS];
    for (int i = 0; i < level->part_count; i++) {
        const cg_halo_part *part = &level->parts[i];
        messages[i] = (cg_message){part->peer, part->side, part->send,
                                   in_place ? field + part->row * row_bytes : staged(level, part, row_bytes),
                                   part->rows * row_bytes};
    }
    cg_transfer(level->job->team, messages, level->part_count);
}

static void copy_parts(cg_level *level, cg_stream stream, char *field, int64_t row_bytes, bool sending) {
    for (const cg_halo_part *part = level->parts; part < level->parts + level->part_count; part++) {
        if (sends_in_place(level->job->context) || part->send != sending)
            continue;
        char *rows = field + part->row * row_bytes, *buffer = staged(level, part, row_bytes);
        cg_copy(level->job->device, stream, sending ? buffer : rows, sending ? rows : buffer, part->rows * row_bytes);
    }
}

/* The second half of an exchange, after copy_parts() has queued the rows to send. */
static void finish_exchange(cg_level *level, cg_stream stream, char *field, int64_t row_bytes) {
    cg_job *job = level->job;
    cg_sync_stream(job->device, stream);
    const double start = cg_now();
    if (job->device->backend->range)
        job->device->backend->range(job->device, "exchange");
    send_and_receive(level, field, row_bytes, sends_in_place(job->context));
    cg_job_phase(job, job->timers.phase);
    job->team->exchange_seconds += cg_now() - start;
    copy_parts(level, stream, field, row_bytes, false);
}

void cg_exchange(cg_level *level, void *field, int64_t element_size, int depth) {
    if (!has_neighbours(level, depth))
        return;
    copy_parts(level, CG_MAIN, field, level->op.grid.plane * element_size, true);
    finish_exchange(level, CG_MAIN, field, level->op.grid.plane * element_size);
}

void cg_exchange_on_host(cg_level *level, void *field, int64_t element_size) {
    if (has_neighbours(level, 1))
        send_and_receive(level, field, level->op.grid.plane * element_size, true);
}

static void run_cells(cg_level *level, cg_stream stream, cg_cells_args *args) {
    const cg_grid *grid = &level->op.grid;
    args->op = level->op;
    args->type = level->type;
    if (args->end[2] == 0) {
        args->begin[0] = grid->first;
        memcpy(args->end, (int64_t[]){grid->first + grid->rows, grid->n[1], grid->n[2]}, sizeof args->end);
    }
    if (args->begin[0] < args->end[0])
        cg_run_cells(level->job->device, stream, args);
}

void cg_run_on_level(cg_level *level, cg_cells_args args) {
    run_cells(level, CG_MAIN, &args);
}

static void sweep_rows(cg_level *level, const cg_sweeper *s, cg_stream stream, int levels, int64_t begin, int64_t end) {
    const cg_grid *grid = &level->op.grid;
    const void *from = s->from_zero ? NULL : s->u;
    if (begin >= end)
        return;
    if (level->op.form == CG_PLAIN)
        cg_run_sweep(level->job->device, stream,
                     &(cg_sweep_args){*grid, level->type, begin, end, levels, s->colour, from, s->spare, s->source,
                                      s->constant, s->omega});
    else
        run_cells(level, stream,
                  &(cg_cells_args){CG_RELAX, .begin = {grid->first + begin},
                                   .end = {grid->first + end, grid->n[1], grid->n[2]}, .correction = s->correction,
                                   .u = from, .source = s->source, .constant = s->constant, .out = s->spare,
                                   .factor = s->omega, .which = s->colour});
}

/* The rows that the neighbours need go first, on the side stream, and travel while the main one does the rest. */
static void pass(cg_level *level, const cg_sweeper *s, int levels) {
    cg_device *device = level->job->device;
    const int64_t rows = level->op.grid.rows, depth = level->depth, size = cg_size_of(level->type);
    if (!has_neighbours(level, level->depth) || device->backend->host_memory || rows <= 2 * depth) {
        sweep_rows(level, s, CG_MAIN, levels, 0, rows);
        cg_exchange(level, s->spare, size, level->depth);
        return;
    }
    cg_record(device, CG_MAIN, EVENT_BEFORE);
    cg_wait(device, CG_SIDE, EVENT_BEFORE);
    sweep_rows(level, s, CG_SIDE, levels, 0, depth);
    sweep_rows(level, s, CG_SIDE, levels, rows - depth, rows);
    copy_parts(level, CG_SIDE, s->spare, level->op.grid.plane * size, true);
    sweep_rows(level, s, CG_MAIN, levels, depth, rows - depth);
    finish_exchange(level, CG_SIDE, s->spare, level->op.grid.plane * size);
    cg_record(device, CG_SIDE, EVENT_EDGES);
    cg_wait(device, CG_MAIN, EVENT_EDGES);
}

void cg_sweep(cg_level *level, cg_sweeper *s, int64_t levels) {
    for (; levels > 0; levels -= s->last_levels) {
        s->last_levels = (int)cg_min(levels, level->depth);
        s->last_colour = s->colour;
        pass(level, s, s->last_levels);
        void *swept = s->spare;
        s->spare = s->u;
        s->u = swept;
        s->from_zero = false;
        if (s->colour != CG_EVERY_CELL)
            s->colour = (s->colour + s->last_levels) % 2;
    }
}

double cg_sum_on_level(cg_level *level, cg_cells_args args) {
    cg_job *job = level->job;
    args.total = level->total.device;
    cg_zero(job->device, CG_MAIN, args.total, sizeof(cg_total));
    run_cells(level, CG_MAIN, &args);
    cg_copy(job->device, CG_MAIN, level->total.host, args.total, sizeof(cg_total));
    cg_sync_stream(job->device, CG_MAIN);
    cg_total total = cg_ok(job->error) ? *(const cg_total *)level->total.host : (cg_total){.non_finite = 1};
    cg_exact_carry(&total.sum);
    cg_combine_integers(job->team, CG_SUM, (int64_t *)&total, CG_EXACT_WORDS + 1);
    return total.non_finite ? NAN : cg_exact_round(&total.sum, 0);
}

double cg_norm_on_level(cg_level *level, cg_cells_args args) {
    args.scale = 1;
    double sum = cg_sum_on_level(level, args);
    if (!(sum > 0x1p-800 && sum < 0x1p1000)) {
        args.scale = sum <= 0x1p-800 ? 0x1p650 : 0x1p-650;
        sum = cg_sum_on_level(level, args);
    }
    return sqrt(sum) / args.scale;
}
