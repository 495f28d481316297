/* The seam between the drivers and the hardware. A back end is a table of functions; it knows no ranks.
 *
 * Work is queued on a stream and is only known to be done after a sync on an event recorded behind it. The first
 * failure goes to device->error, and from then on every call here does nothing, so a driver checks once, at its next
 * agreement. */
#ifndef CG_DEVICE_H
#define CG_DEVICE_H

#include "base/box.h"
#include "kernels/args/calc.h"
#include "kernels/args/cell_kernels.h"
#include "kernels/args/elementwise.h"
#include "kernels/args/item_kernels.h"
#include "kernels/args/matmul.h"
#include "kernels/args/memory.h"
#include "kernels/args/reduce.h"
#include "kernels/args/sweep.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { CG_MAIN, CG_SIDE, CG_STREAMS } cg_stream; /* CG_SIDE has the higher priority */
typedef enum { CG_ON_DEVICE, CG_PINNED } cg_space;
typedef enum { CG_NO_MPI, CG_CUDA_MPI, CG_ANY_MPI } cg_readers;

/* Drivers number their own events from CG_EVENT_FREE. */
enum { CG_EVENT_SYNC, CG_EVENT_FREE, CG_EVENTS = 16 };

/* The kernels that each back end writes for itself; args/cell_kernels.h and args/item_kernels.h list those that are
 * written once for all. Kernel NAME is run by cg_run_NAME with a cg_NAME_args. Pointers in those are device addresses
 * from the start of an allocation, unless noted, and no kernel of this list is called with nothing to do. */
#define CG_KERNELS(X) \
    X(copy) X(zero) X(calc) X(compare) X(reduce) X(axis) X(matmul) X(byte_product) X(sweep) X(plain_sum) X(scan)

typedef struct cg_device cg_device;

typedef struct {
    bool host_memory; /* the host may use device addresses, and work is done when a call returns */
    /* How many devices this process sees, and for each an identity that other processes share, or CG_UNFIT_GPU.
     * If none is fit, gives 0 and says why. */
    int (*list)(uint64_t ids[CG_MOST_GPUS], char *why, size_t size);
    /* Binds device->index and fills in the description. `close` is also safe after a failed open. */
    void (*open)(cg_device *device);
    void (*close)(cg_device *device);
    void *(*allocate)(cg_device *device, cg_space space, int64_t bytes);
    void (*release)(cg_device *device, cg_space space, void *memory);
    void (*record)(cg_device *device, cg_stream stream, int event);
    void (*wait)(cg_device *device, cg_stream stream, int event);
    void (*sync)(cg_device *device, int event);
    double (*elapsed)(cg_device *device, int from, int to);
    /* Lets nothing queued touch memory afterwards; works after a failure too. */
    void (*drain)(cg_device *device);
    /* The next three may be NULL. Lets all work on the device end, the caller's own too. */
    void (*settle)(cg_device *device);
    /* Has the main stream wait for one of the caller's, or that wait for the main one. */
    void (*order)(cg_device *device, void *stream, bool caller_first);
    /* Gives the thread back the device that it had. Any later call binds ours again. */
    void (*unbind)(cg_device *device);
    /* How many sweeps one call of `sweep` should fuse for such a problem. */
    int (*sweep_depth)(cg_device *device, const cg_sweep_args *args);
    /* Ends the current profiler range and, unless `name` is NULL, starts another. May be NULL. */
    void (*range)(cg_device *device, const char *name);
    /* Loads the solvers' code now, so that their clock does not run while that is done. May be NULL. */
    void (*load_solvers)(cg_device *device);
    /* Whether the library that byte_product needs is installed. NULL if it needs none. */
    bool (*has_byte_product)(void);
    /* Runs a per-cell kernel; `cells` is the first member of its arguments, and is not empty. */
    void (*cells)(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *cells);
    /* The same for a per-item kernel. */
    void (*items)(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items);
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define CG_MEMBER(name) void (*name)(cg_device * device, cg_stream stream, const cg_##name##_args *args);
    CG_KERNELS(CG_MEMBER)
#undef CG_MEMBER
} cg_backend;

enum { CG_LAUNCH_NOTES = 12 };

struct cg_device {
    const cg_backend *backend;
    cg_error *error;
    void *state;
    int index, threads;
    bool verbose;
    bool bound;          /* it is the calling thread's current device */
    void *callers_state; /* what was current before */
    void *main_stream;   /* as the caller knows it, or NULL */
    /* The description. */
    char name[128], bus_id[32];
    int64_t total_memory, free_memory, max_shared_memory;
    int multiprocessors, max_block_threads;
    cg_readers readers; /* which MPI libraries may be given its addresses */
    /* With `verbose`: the first launch shape of each kernel. */
    struct {
        const char *kernel;
        char shape[160];
    } launches[CG_LAUNCH_NOTES];
};

const cg_backend *cg_cpu_backend(void);
const cg_backend *cg_gpu_backend(void); /* CUDA, none, or the tests' strict one: whichever is linked */

/* For back ends: notes the launch shape of a kernel for -v. */
void cg_note_launch(cg_device *device, const char *kernel, const char *format, ...) CG_PRINTF(3, 4);

#define CG_WRAPPER(name)                                                                                  \
    static inline void cg_run_##name(cg_device *device, cg_stream stream, const cg_##name##_args *args) { \
        if (cg_ok(device->error))                                                                         \
            device->backend->name(device, stream, args);                                                  \
    }
CG_KERNELS(CG_WRAPPER)
#undef CG_WRAPPER

void cg_run_cells(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *cells);

#define CG_WRAPPER(name, ...)                                                                             \
    static inline void cg_run_##name(cg_device *device, cg_stream stream, const cg_##name##_args *args) { \
        cg_run_cells(device, stream, CG_CELLS_##name, &args->cells);                                      \
    }
CG_CELL_KERNELS(CG_WRAPPER, CG_WRAPPER)
#undef CG_WRAPPER

void cg_run_items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items);

#define CG_WRAPPER(name)                                                                                  \
    static inline void cg_run_##name(cg_device *device, cg_stream stream, const cg_##name##_args *args) { \
        cg_run_items(device, stream, CG_ITEMS_##name, &args->items);                                      \
    }
CG_ITEM_KERNELS(CG_WRAPPER)
#undef CG_WRAPPER

void cg_unbind(cg_device *device);
void cg_record(cg_device *device, cg_stream stream, int event);
void cg_wait(cg_device *device, cg_stream stream, int event);
void cg_sync(cg_device *device, int event);
void cg_sync_stream(cg_device *device, cg_stream stream);
double cg_elapsed(cg_device *device, int from, int to);

/* Between any two of device and pinned memory. Equal addresses need no copy. */
void cg_copy(cg_device *device, cg_stream stream, void *to, const void *from, int64_t bytes);
void cg_zero(cg_device *device, cg_stream stream, void *memory, int64_t bytes);

#ifdef __cplusplus
}
#endif
#endif
