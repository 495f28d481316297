#include "tests/strict/strict.h"
#include "base/machine.h"
#include "base/text.h"
#include "kernels/device.h"
#include "kernels/shared/axis.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_ALLOCATIONS = 256, PAGE = 4096, DEPTH = 5 };

typedef struct task {
    struct task *next;
    void (*run)(struct task *task); /* NULL for a wait */
    cg_device *cpu;
    bool corrupt;
    cg_stream other;
    int64_t until;
    cg_cell_kernel cell_kernel;
    cg_item_kernel item_kernel;
    union {
#define MEMBER(name) cg_##name##_args name;
        CG_KERNELS(MEMBER)
#define CELL_MEMBER(name, ...) cg_##name##_args cells_of_##name;
        CG_CELL_KERNELS(CELL_MEMBER, CELL_MEMBER)
#define ITEM_MEMBER(name) cg_##name##_args items_of_##name;
        CG_ITEM_KERNELS(ITEM_MEMBER)
    } args;
} task;

static struct {
    struct {
        task *first, **last;
        int64_t queued, done;
    } stream[CG_STREAMS];
    struct {
        cg_stream stream;
        int64_t until;
    } event[CG_EVENTS];
    struct {
        char *start;
        size_t bytes;
    } memory[MOST_ALLOCATIONS];
    int live;
    bool aware;
    int64_t calls, kernels, fail_at, corrupt_at;
} strict;

void cg_strict_arm(int64_t fail_at, int64_t corrupt_at) {
    strict.calls = strict.kernels = 0;
    strict.fail_at = fail_at;
    strict.corrupt_at = corrupt_at;
}

int64_t cg_strict_calls(void) {
    return strict.calls;
}
int64_t cg_strict_kernels(void) {
    return strict.kernels;
}
int cg_strict_live_allocations(void) {
    return strict.live;
}

static bool succeeds(cg_device *device, const char *what) {
    return ++strict.calls != strict.fail_at || cg_fail(device->error, "injected failure in %s", what);
}

static void protect(int access) {
    for (int i = 0; i < MOST_ALLOCATIONS && !strict.aware; i++)
        if (strict.memory[i].start && mprotect(strict.memory[i].start, strict.memory[i].bytes, access) != 0)
            abort();
}

static void advance(cg_stream s, int64_t until, bool run) {
    while (strict.stream[s].first && strict.stream[s].done < until) {
        task *t = strict.stream[s].first;
        if (!(strict.stream[s].first = t->next))
            strict.stream[s].last = &strict.stream[s].first;
        strict.stream[s].done++;
        if (!t->run)
            advance(t->other, t->until, run);
        else if (run)
            t->run(t);
        free(t);
    }
}

static void run_until(cg_stream s, int64_t until, bool run) {
    protect(PROT_READ | PROT_WRITE);
    advance(s, until, run);
    protect(PROT_NONE);
}

static void enqueue(cg_stream s, task fields) {
    task *t = malloc(sizeof *t);
    if (!t)
        abort();
    *t = fields;
    *strict.stream[s].last = t;
    strict.stream[s].last = &t->next;
    strict.stream[s].queued++;
}

static int list(uint64_t ids[CG_MOST_GPUS], char *why, size_t size) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    double numbers[CG_MOST_GPUS];
    const int count = cg_parse_reals(visible ? visible : "0", numbers, CG_MOST_GPUS);
    for (int i = 0; i < count; i++)
        ids[i] = 1 + (uint64_t)numbers[i];
    cg_format(why, size, "none is visible");
    return (int)cg_max(count, 0);
}

static int64_t fault_from(const char *variable) {
    double values[2];
    const char *text = getenv(variable);
    const bool mine = text && cg_parse_reals(text, values, 2) == 2 &&
                      values[0] == (double)cg_env_integer("PMIX_RANK", cg_env_integer("PMI_RANK", 0));
    return mine ? (int64_t)values[1] : 0;
}

static void open_strict(cg_device *device) {
    uint64_t ids[CG_MOST_GPUS] = {0};
    list(ids, device->name, sizeof device->name);
    cg_device *cpu = device->state = malloc(sizeof *cpu);
    if (!cpu)
        abort();
    *cpu = (cg_device){cg_cpu_backend(), device->error, .threads = device->threads};
    cpu->backend->open(cpu);
    for (int s = 0; s < CG_STREAMS; s++)
        strict.stream[s].last = &strict.stream[s].first;
    strict.aware = getenv("CGDIST_STRICT_AWARE");
    device->readers = strict.aware ? CG_ANY_MPI : CG_NO_MPI;
    cg_strict_arm(fault_from("CGDIST_STRICT_FAIL"), fault_from("CGDIST_STRICT_CORRUPT"));
    cg_format(device->name, sizeof device->name, "strict");
    cg_format(device->bus_id, sizeof device->bus_id, "gpu%d", (int)ids[device->index] - 1);
    device->total_memory = device->free_memory = 16 * CG_GIB;
}

static void close_strict(cg_device *device) {
    cg_cpu_backend()->close(device->state);
    free(device->state);
}

/* Device memory ends at a page that is never open, so that a kernel that overruns it crashes. */
static void *allocate(cg_device *device, cg_space space, int64_t bytes) {
    if (!succeeds(device, "an allocation"))
        return NULL;
    strict.live++;
    if (space == CG_PINNED) {
        void *memory = malloc((size_t)bytes);
        return memory ? memset(memory, 0xff, (size_t)bytes) : NULL;
    }
    const size_t used = (size_t)cg_round_up(bytes, 16), size = (size_t)cg_round_up(bytes, PAGE);
    char *start = mmap(NULL, size + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int slot = 0;
    while (slot < MOST_ALLOCATIONS && strict.memory[slot].start)
        slot++;
    if (slot == MOST_ALLOCATIONS || start == MAP_FAILED || mprotect(start, size, PROT_READ | PROT_WRITE) != 0)
        abort();
    strict.memory[slot].start = memset(start, 0xff, size);
    strict.memory[slot].bytes = size;
    protect(PROT_NONE);
    return start + size - used;
}

static void release(cg_device *device, cg_space space, void *memory) {
    (void)device;
    strict.live--;
    if (space == CG_PINNED) {
        free(memory);
        return;
    }
    for (int i = 0; i < MOST_ALLOCATIONS; i++)
        if (strict.memory[i].start && (uintptr_t)memory - (uintptr_t)strict.memory[i].start < strict.memory[i].bytes) {
            if (munmap(strict.memory[i].start, strict.memory[i].bytes + PAGE) != 0)
                abort();
            strict.memory[i].start = NULL;
        }
}

static void record(cg_device *device, cg_stream stream, int event) {
    if (succeeds(device, "a record")) {
        strict.event[event].stream = stream;
        strict.event[event].until = strict.stream[stream].queued;
    }
}

static void wait_for(cg_device *device, cg_stream stream, int event) {
    if (succeeds(device, "a wait"))
        enqueue(stream, (task){.other = strict.event[event].stream, .until = strict.event[event].until});
}

static void sync_with(cg_device *device, int event) {
    if (succeeds(device, "a sync"))
        run_until(strict.event[event].stream, strict.event[event].until, true);
}

static double elapsed(cg_device *device, int from, int to) {
    (void)from;
    if (succeeds(device, "a timer") && strict.stream[strict.event[to].stream].done < strict.event[to].until)
        cg_fail(device->error, "a timer was read before its event");
    return 0;
}

static void drain(cg_device *device) {
    for (int s = 0; s < CG_STREAMS; s++)
        run_until((cg_stream)s, strict.stream[s].queued, cg_ok(device->error));
}

static int sweep_depth(cg_device *device, const cg_sweep_args *args) {
    (void)device, (void)args;
    return DEPTH;
}

static void spoil(void *values, cgdist_dtype type, int64_t at) {
    if (cg_is_float(type))
        cg_set_real(values, type, at, cg_get_real(values, type, at) + 1);
    else
        cg_set_integer(values, type, at, cg_get_integer(values, type, at) ^ 1);
}

/* A cell of a row that is inside the grid. */
static int64_t inner_cell(const cg_grid *grid, int64_t row) {
    return row * grid->plane + grid->n[1] / 2 * grid->pitch + grid->n[2] / 2;
}

/* For each kernel: whether a call computes a result, and how to spoil that. */
#define KERNEL(name, computes, corruption)                                                         \
    static void run_##name(task *t) {                                                              \
        const cg_##name##_args *a = &t->args.name;                                                 \
        t->cpu->backend->name(t->cpu, CG_MAIN, a);                                                 \
        if (t->corrupt)                                                                            \
            (corruption);                                                                          \
    }                                                                                              \
    static void name(cg_device *device, cg_stream stream, const cg_##name##_args *a) {             \
        if (succeeds(device, #name))                                                               \
            enqueue(stream, (task){.run = run_##name,                                              \
                                   .cpu = device->state,                                           \
                                   .corrupt = (computes) && ++strict.kernels == strict.corrupt_at, \
                                   .args.name = *a});                                              \
    }
KERNEL(copy, false, (void)0)
KERNEL(zero, false, (void)0)
KERNEL(plain_sum, false, (void)0)
KERNEL(scan, false, (void)0)
KERNEL(calc, true,
       spoil(a->out[a->instruction[a->instructions - 1].to], a->instruction[a->instructions - 1].type, a->count - 1))
KERNEL(compare, true, spoil(a->distance, CGDIST_F64, 0))
KERNEL(reduce, true, cg_exact_add(&a->stats->sum, 1))
KERNEL(axis, true, spoil(a->records, CGDIST_F64, CG_RECORD_SUM *cg_record_count(a)))
KERNEL(matmul, true, spoil(a->c, a->type, 0))
KERNEL(byte_product, a->k > 16, spoil(a->c, CGDIST_I32, 0))
KERNEL(sweep, true, spoil(a->to, a->type, inner_cell(&a->grid, a->begin)))

static void run_cells(task *t) {
    const cg_relax_args *a = &t->args.cells_of_relax;
    t->cpu->backend->cells(t->cpu, CG_MAIN, t->cell_kernel, &a->cells);
    if (t->corrupt && t->cell_kernel == CG_CELLS_flux)
        cg_exact_add(&a->cells.totals[CG_FLUX_ERROR].sum, 1);
    else if (t->corrupt)
        spoil(a->to, a->cells.type, inner_cell(&a->cells.op.grid, a->cells.begin[0] - a->cells.op.grid.first));
}

/* Of the per-cell kernels, only a sweep and the flows compute a result that nothing would mend. */
static void cells(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *args) {
#define SIZE(name, ...) [CG_CELLS_##name] = sizeof(cg_##name##_args),
    static const size_t sizes[] = {CG_CELL_KERNELS(SIZE, SIZE)};
    if (!succeeds(device, "cells"))
        return;
    task t = {.run = run_cells, .cpu = device->state, .cell_kernel = kernel};
    t.corrupt = (kernel == CG_CELLS_relax || kernel == CG_CELLS_flux) && ++strict.kernels == strict.corrupt_at;
    memcpy(&t.args, args, sizes[kernel]);
    enqueue(stream, t);
}

static void run_items(task *t) {
    t->cpu->backend->items(t->cpu, CG_MAIN, t->item_kernel, &t->args.items_of_pick.items);
}

static void items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *args) {
#define ITEM_SIZE(name) [CG_ITEMS_##name] = sizeof(cg_##name##_args),
    static const size_t sizes[] = {CG_ITEM_KERNELS(ITEM_SIZE)};
    if (!succeeds(device, "items"))
        return;
    task t = {.run = run_items, .cpu = device->state, .item_kernel = kernel};
    memcpy(&t.args, args, sizes[kernel]);
    enqueue(stream, t);
}

const cg_backend *cg_gpu_backend(void) {
#define ENTRY(name) .name = (name),
    static const cg_backend backend = {.list = list,
                                       .open = open_strict,
                                       .close = close_strict,
                                       .allocate = allocate,
                                       .release = release,
                                       .record = record,
                                       .wait = wait_for,
                                       .sync = sync_with,
                                       .elapsed = elapsed,
                                       .drain = drain,
                                       .sweep_depth = sweep_depth,
                                       .cells = cells,
                                       .items = items,
                                       CG_KERNELS(ENTRY)};
    return &backend;
}
