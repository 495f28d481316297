/* cgdist: arithmetic, matrix products, exact reductions and Poisson solvers on arrays that are split by rows over
 * MPI ranks, on GPUs or CPUs, with the same bits on any number of either.
 *
 * Conventions
 * - A call marked "collective" is made by every rank of the context, with equal arguments, from a thread that may
 *   call MPI. It returns the same status on every rank, and cgdist_error() then gives the same text.
 * - The library never prints and never exits. Messages, progress and interruption are callbacks.
 * - An options struct starts with its own size: fill it with CGDIST_INIT(), then set what you need. NULL stands for
 *   the defaults. Structs and enums only ever grow at the end.
 * - Define CGDIST_NO_MPI before including this header to leave out <mpi.h> and cgdist_create(). */
#ifndef CGDIST_H
#define CGDIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef CGDIST_NO_MPI
#include <mpi.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define CGDIST_VERSION "1.1.0"
#define CGDIST_MAX_AXES 32
#define CGDIST_API __attribute__((visibility("default")))

/* CGDIST_INIT(cgdist_solver_options, &options) fills a struct with its defaults. */
#define CGDIST_INIT(type, pointer) type##_init((pointer), sizeof(type))

/* The values are the command line's exit codes. */
typedef enum {
    CGDIST_OK = 0,
    CGDIST_DIFFERENT = 1,     /* cgdist_diff found a difference */
    CGDIST_ERROR = 2,         /* bad input or a failure; no output is left behind */
    CGDIST_NOT_CONVERGED = 3, /* the result exists, marked as not converged */
    CGDIST_CHECKPOINTED = 4,  /* stopped on request; the same call resumes */
    CGDIST_CHECK_FAILED = 5   /* the serial check disagreed; no output is put in place */
} cgdist_status;

typedef enum { CGDIST_DTYPE_AUTO, CGDIST_F32, CGDIST_F64, CGDIST_I32, CGDIST_I64 } cgdist_dtype;

CGDIST_API const char *cgdist_version(void);
CGDIST_API const char *cgdist_dtype_name(cgdist_dtype dtype);

/* ---- Contexts ---- */

typedef struct cgdist_context cgdist_context;

typedef enum { CGDIST_DEVICE_AUTO, CGDIST_DEVICE_GPU, CGDIST_DEVICE_CPU } cgdist_device;
typedef enum { CGDIST_TRANSPORT_AUTO, CGDIST_TRANSPORT_CUDA_AWARE, CGDIST_TRANSPORT_STAGED } cgdist_transport;
typedef enum { CGDIST_WARNING, CGDIST_NOTE, CGDIST_DETAIL } cgdist_level;
typedef enum { CGDIST_CONTINUE, CGDIST_CHECKPOINT, CGDIST_CANCEL } cgdist_request;

typedef struct {
    size_t size;
    cgdist_device device;
    cgdist_transport transport;
    int64_t memory; /* cap on one rank's array buffers in bytes; 0 takes what the device and the job allow */
    bool verbose;   /* also send CGDIST_DETAIL messages */
    void *user;     /* first argument of the callbacks, each of which may be NULL */
    void (*message)(void *user, cgdist_level level, const char *text); /* on rank 0 */
    void (*progress)(void *user, const char *what, double fraction);   /* on rank 0 */
    cgdist_request (*poll)(void *user); /* on every rank, between steps; one rank's request is enough */
    int gpu;                            /* this rank's, by its index among those that it sees; -1 deals them out */
    bool keep_memory;                   /* hold on to some freed buffers for later calls, until cgdist_trim() */
    bool name_flags;                    /* messages say --max-iter, as the program's do, and not `max_iter` */
} cgdist_config;
CGDIST_API void cgdist_config_init(cgdist_config *config, size_t size);

#ifndef CGDIST_NO_MPI
/* Collective over `comm`, which is duplicated. MPI must run at MPI_THREAD_FUNNELED or above for the library to use
 * threads. *context is set even on failure, so that cgdist_error() can be read, unless memory ran out. */
CGDIST_API cgdist_status cgdist_create(MPI_Comm comm, const cgdist_config *config, cgdist_context **context);
#endif

/* For programs that make no MPI or HDF5 calls of their own: start MPI, make a context on all ranks, stop MPI.
 * cgdist_start gives this process's rank, or -1 on failure. cgdist_create_world refuses a job whose launcher does not
 * match the MPI library. */
CGDIST_API int cgdist_start(void);
CGDIST_API cgdist_status cgdist_create_world(const cgdist_config *config, cgdist_context **context);
CGDIST_API cgdist_status cgdist_stop(void);

/* In place of cgdist_start, for a library inside someone else's program: it starts MPI unless that runs already, and
 * leaves HDF5 alone. cgdist_stop stops only an MPI that one of the two has started. */
CGDIST_API int cgdist_start_as_guest(void);

/* Collective. Free the context's arrays first. */
CGDIST_API void cgdist_destroy(cgdist_context *context);

CGDIST_API int cgdist_rank(const cgdist_context *context);
CGDIST_API int cgdist_ranks(const cgdist_context *context);

/* Why the last collective call did not return CGDIST_OK. Valid until the next one. */
CGDIST_API const char *cgdist_error(const cgdist_context *context);

/* Collective. Makes a failure of the caller's own everybody's: `problem` is NULL on the ranks that have none. */
CGDIST_API cgdist_status cgdist_agree(cgdist_context *context, const char *problem);

/* Frees the buffers that config.keep_memory holds on to. Not collective. */
CGDIST_API void cgdist_trim(cgdist_context *context);

/* Removes this process's unfinished output files. Safe in a signal handler that then ends the process. */
CGDIST_API void cgdist_remove_temporaries(void);

typedef struct {
    char host[256];
    int node_rank;
    int gpu; /* index among the GPUs that this rank sees, or -1 */
    int visible_gpus;
    int sharing; /* ranks on this GPU */
    int threads;
    char name[128];
    char bus_id[32];
    int64_t total_memory; /* of the GPU, or of the host on a CPU run */
    int64_t memory_limit; /* what this rank's arrays may take of it */
    int multiprocessors;
    int max_block_threads;
    int64_t max_shared_memory;
    char transport[16]; /* empty where none applies */
} cgdist_rank_info;

/* One rank's binding, owned by the context. Not collective. */
CGDIST_API const cgdist_rank_info *cgdist_rank_binding(const cgdist_context *context, int rank);

/* ---- Arrays ----
 * An array is split along its first axis longer than 1, whose entries are its rows. Elements are in C order. */

typedef struct cgdist_array cgdist_array;

typedef enum { CGDIST_ZEROS, CGDIST_ONES, CGDIST_RANDOM, CGDIST_PLATE } cgdist_pattern;
enum {
    CGDIST_RAW = 1,        /* the flags of cgdist_open: do not apply CF attributes; */
    CGDIST_BY_POSITION = 2 /* join several files as CGDIST_ALIGN_POSITION does */
};

/* How arrays are lined up: by their dimensions' names and their coordinates, or by NumPy's rule alone. */
typedef enum { CGDIST_ALIGN_AUTO, CGDIST_ALIGN_POSITION } cgdist_align;

/* Collective. Opens FILE or FILE:DATASET, several files such as tas_*.nc:tas or ens_{member}.nc, or a selection of
 * those such as a.nc:tas[time=0:12, lat=35..70]. Values are read when an operation needs them. */
CGDIST_API cgdist_status cgdist_open(cgdist_context *context, const char *name, unsigned flags, cgdist_array **array);

/* The same, where cells that store `fill_value`, a number in decimal or NULL, are missing too. */
CGDIST_API cgdist_status cgdist_open_with_fill(cgdist_context *context, const char *name, unsigned flags,
                                               const char *fill_value, cgdist_array **array);

/* Collective. An array of zeros in host memory; fill it through cgdist_slab(). */
CGDIST_API cgdist_status cgdist_allocate(cgdist_context *context, cgdist_dtype dtype, int axes, const int64_t *shape,
                                         cgdist_array **array);

/* Collective. An array whose values are computed when needed, from the seed and the index alone. */
CGDIST_API cgdist_status cgdist_generate(cgdist_context *context, cgdist_pattern pattern, uint64_t seed,
                                         cgdist_dtype dtype, int axes, const int64_t *shape, cgdist_array **array);

/* Collective. One number in decimal, as an input of cgdist_calc or cgdist_arithmetic, or as a solver's u, f or k. Text
 * keeps integers beyond 2^53 exact. */
CGDIST_API cgdist_status cgdist_number(cgdist_context *context, const char *text, cgdist_array **array);

/* Collective, and these four copy nothing: each gives a view that keeps its arrays alive, and is freed like them.
 * `selection` is what stands between the brackets of a name. `order` has the old axis for each new one; NULL reverses
 * them. */
CGDIST_API cgdist_status cgdist_select(const cgdist_array *array, const char *selection, cgdist_array **part);
CGDIST_API cgdist_status cgdist_transpose(const cgdist_array *array, const int *order, cgdist_array **result);

/* One or more arrays, by the rules for several files. A join is along `axis`, in the order of its coordinate if it has
 * one; NULL takes the unlimited or time axis, or else the first. A stack has a new first axis, whose `name` may be
 * NULL. */
CGDIST_API cgdist_status cgdist_join(const cgdist_array *const *arrays, int count, const char *axis, cgdist_align align,
                                     cgdist_array **result);
CGDIST_API cgdist_status cgdist_stack(const cgdist_array *const *arrays, int count, const char *name,
                                      cgdist_align align, cgdist_array **result);

/* Collective. The axis that a number, a negative number or a dimension's name stands for. */
CGDIST_API cgdist_status cgdist_find_axis(const cgdist_array *array, const char *text, int *axis);

CGDIST_API void cgdist_free(cgdist_array *array);
CGDIST_API const char *cgdist_array_file(const cgdist_array *array); /* the first, or NULL unless it is in one */
CGDIST_API cgdist_dtype cgdist_array_dtype(const cgdist_array *array);
CGDIST_API int cgdist_array_axes(const cgdist_array *array);
CGDIST_API const int64_t *cgdist_array_shape(const cgdist_array *array);
CGDIST_API const char *cgdist_axis_name(const cgdist_array *array, int axis); /* or NULL */

/* This rank's rows of an array in memory, to read or write; the array owns them. A slab may have no rows. Gives NULL
 * for other arrays: cgdist_copy() loads those. Not collective. */
CGDIST_API void *cgdist_slab(cgdist_array *array, int64_t *first_row, int64_t *rows);

/* Collective. Copies the whole array to `buffer` on rank `root`; other ranks may pass NULL. */
CGDIST_API cgdist_status cgdist_gather(const cgdist_array *array, int root, void *buffer);
CGDIST_API cgdist_status cgdist_gather_all(const cgdist_array *array, void *buffer); /* on every rank */

typedef struct {
    const char *name;    /* path in the file */
    const char *type;    /* as stored */
    const char *layout;  /* with the chunk shape, if any */
    const char *filters; /* separated by commas */
    const char *problem; /* why it cannot be used, or NULL */
    cgdist_dtype dtype;  /* the working type */
    int axes;            /* -1 where there is no shape */
    const int64_t *shape;
    bool coordinate; /* a dimension scale, or one of CF's bounds, auxiliary coordinates and grid mappings */
    bool column_major;
} cgdist_dataset_info;

/* More about what cgdist_list() passes to `visit`, during that call and not for a copy. Each may give NULL. */
CGDIST_API const char *cgdist_dataset_units(const cgdist_dataset_info *info);
CGDIST_API const char *cgdist_dataset_dimension(const cgdist_dataset_info *info, int axis);

/* Collective. Calls `visit` on rank 0 for each dataset of FILE, or for the one that FILE:DATASET names. */
CGDIST_API cgdist_status cgdist_list(cgdist_context *context, const char *name, unsigned flags,
                                     void (*visit)(void *user, const cgdist_dataset_info *info), void *user);

/* ---- Sharing memory with the caller ----
 * A stream is a cudaStream_t. Every operation has finished its work on the device when it returns. */

typedef enum {
    CGDIST_INT8,
    CGDIST_UINT8,
    CGDIST_INT16,
    CGDIST_UINT16,
    CGDIST_INT32,
    CGDIST_UINT32,
    CGDIST_INT64,
    CGDIST_UINT64, /* only in labels */
    CGDIST_FLOAT16,
    CGDIST_FLOAT32,
    CGDIST_FLOAT64,
    CGDIST_BFLOAT16,
    CGDIST_BOOL,
    CGDIST_TEXT /* a const char *; only in labels */
} cgdist_element;

typedef struct {
    size_t size;
    void *data; /* the first element; it may be NULL if there is none */
    int gpu;    /* whose memory it is, or -1 for the host's */
    cgdist_element element;
    int axes;
    int64_t shape[CGDIST_MAX_AXES];
    int64_t strides[CGDIST_MAX_AXES]; /* in elements, of any sign; they count only with `has_strides` */
    bool has_strides;                 /* else it lies in C order */
    int64_t first_row;                /* set by cgdist_export */
    void (*release)(void *user);      /* for cgdist_borrow, and may be NULL */
    void *user;
} cgdist_memory;
CGDIST_API void cgdist_memory_init(cgdist_memory *memory, size_t size);

enum { CGDIST_SLAB = 1 }; /* the memory is one rank's rows, of which there may be none, and not the whole array */

/* Collective. An array in the caller's memory, which cgdist never writes to. Without a flag every rank holds the same
 * values; with CGDIST_SLAB the ranks' parts follow one another along the first axis. Memory that is not in C order, or
 * not of a working type, is copied where it lies. `release` is called once, when the memory is no longer needed: by
 * this call if it copies or fails, and else when the array and its views have been freed. */
CGDIST_API cgdist_status cgdist_borrow(cgdist_context *context, const cgdist_memory *memory, unsigned flags,
                                       cgdist_array **array);

/* Says where the whole of an array lies, or with CGDIST_SLAB this rank's rows, for as long as the array lives, in a
 * struct from CGDIST_INIT. Gives false if that is not in this rank's memory with fixed strides; cgdist_copy() makes the
 * rows so. Not collective. */
CGDIST_API bool cgdist_export(const cgdist_array *array, unsigned flags, cgdist_memory *memory);

/* Copies this rank's rows of a result, or of a borrowed array, from the GPU to the host. Not collective. */
CGDIST_API cgdist_status cgdist_download_slab(const cgdist_array *array, void *buffer);

/* The handshake. Later calls begin when what is now queued on the caller's `stream` is done; or, the other way round,
 * `stream` waits for all that cgdist was told to wait for. A caller that records its own events, as DLPack's producers
 * do, has cgdist_stream() wait for them. Without a GPU they do nothing, and that is NULL. Not collective. */
CGDIST_API cgdist_status cgdist_wait_for_stream(cgdist_context *context, void *stream);
CGDIST_API cgdist_status cgdist_make_stream_wait(cgdist_context *context, void *stream);
CGDIST_API void *cgdist_stream(cgdist_context *context);

/* ---- Labels: the names of the axes, coordinates and attributes ---- */

typedef struct {
    const char *name;
    cgdist_element element; /* CGDIST_INT64, CGDIST_FLOAT64 or CGDIST_TEXT */
    int count;
    const void *values;
} cgdist_attribute;

typedef struct {
    const char *name;
    cgdist_element element;
    int axes;
    int along[CGDIST_MAX_AXES]; /* the array's axis that each of its own runs along */
    const void *values;         /* in C order, as a CF file stores them */
    const cgdist_attribute *attributes;
    int attribute_count;
} cgdist_coordinate;

typedef struct {
    size_t size;
    const char *dimensions[CGDIST_MAX_AXES]; /* NULL for an axis without a name */
    const cgdist_coordinate *coordinates;    /* one that has a dimension's name is that axis's own */
    int coordinate_count;
    const cgdist_attribute *attributes;
    int attribute_count;
} cgdist_labels;
CGDIST_API void cgdist_labels_init(cgdist_labels *labels, size_t size);

/* Collective. A view of an array with a copy of these labels in place of its own. */
CGDIST_API cgdist_status cgdist_label(const cgdist_array *array, const cgdist_labels *labels, cgdist_array **result);

/* Calls `visit` with an array's labels, which last until it returns. Not collective. */
CGDIST_API cgdist_status cgdist_visit_labels(const cgdist_array *array,
                                             void (*visit)(void *user, const cgdist_labels *labels), void *user);

/* ---- Operations: all collective ----
 * An array result is streamed to options->output if that is set, and else kept in memory. `result` may be NULL when
 * there is an output, or for a solver whose report is enough; otherwise the caller frees *result, which is NULL after a
 * failure or a dry run. */

typedef enum { CGDIST_CHECK_AUTO, CGDIST_CHECK_FULL, CGDIST_CHECK_SAMPLE, CGDIST_CHECK_OFF } cgdist_check;
typedef enum { CGDIST_ORDER_UNSET, CGDIST_ORDER_ROW, CGDIST_ORDER_COLUMN } cgdist_order;

typedef struct {
    size_t size;
    const char *output; /* FILE or FILE:/DATASET */
    bool overwrite;
    int compress;       /* gzip level 1 to 9, or 0 for none */
    cgdist_dtype dtype; /* overrides the working type */
    cgdist_check check;
    cgdist_order order;            /* needed to multiply column-major arrays, or to mix them with others */
    bool dry_run;                  /* plan, fill the report and touch nothing */
    const char *command;           /* recorded in the output */
    const char *const *attributes; /* each "NAME=TEXT", set on the result; for one name the later wins */
    int attribute_count;
    cgdist_align align;
    bool on_device; /* a result in memory stays on the GPU, if there is one and it has room */
} cgdist_options;
CGDIST_API void cgdist_options_init(cgdist_options *options, size_t size);

/* Saves an array (with an output) or loads it into memory (without). */
CGDIST_API cgdist_status cgdist_copy(const cgdist_array *a, const cgdist_options *options, cgdist_array **result);

/* cgdist_calc of one operator. Either operand may be a number. */
typedef enum { CGDIST_ADD, CGDIST_SUB, CGDIST_MUL, CGDIST_DIV } cgdist_operator;
CGDIST_API cgdist_status cgdist_arithmetic(cgdist_operator op, const cgdist_array *a, const cgdist_array *b,
                                           const cgdist_options *options, cgdist_array **result);

/* The limits of an expression: its bytes, the depth of its brackets, its operations (each conversion and each result
 * counts as one), its inputs (coordinates and look-ups too) and its results. */
enum {
    CGDIST_MAX_EXPRESSION = 16384,
    CGDIST_MAX_NESTING = 64,
    CGDIST_MAX_OPERATIONS = 256,
    CGDIST_MAX_INPUTS = 32,
    CGDIST_MAX_RESULTS = 16
};

typedef struct {
    const char *name;
    const cgdist_array *array; /* or a number, but at least one input is not */
} cgdist_input;

/* Flags of cgdist_calc. */
enum {
    CGDIST_LAST_ONLY = 1, /* assignments before the last are only steps towards it */
    CGDIST_LAZY = 2       /* the one result is a view of the inputs, which is worked out on the host as it is read */
};

/* Works out an expression such as "ws = hypot(u, v); calm = ws < 0.5" in one pass. `results` has `result_count` places,
 * one for each result in order, or is NULL. A dry run reports the first result's shape and type. */
CGDIST_API cgdist_status cgdist_calc(const char *expression, const cgdist_input *inputs, int input_count,
                                     unsigned flags, const cgdist_options *options, cgdist_array **results,
                                     int result_count);

/* The kernel is the tiled one, unless CGDIST_BLAS or CGDIST_SLICED is given. */
enum { CGDIST_TRANS_A = 1, CGDIST_TRANS_B = 2, CGDIST_BLAS = 4, CGDIST_SLICED = 8 };
CGDIST_API cgdist_status cgdist_matmul(const cgdist_array *a, const cgdist_array *b, unsigned flags,
                                       const cgdist_options *options, cgdist_array **result);

typedef enum {
    CGDIST_SUM,
    CGDIST_MIN,
    CGDIST_MAX,
    CGDIST_MEAN,
    CGDIST_COUNT,
    CGDIST_STD,
    CGDIST_NORM2,
    CGDIST_VAR,
    CGDIST_MEDIAN,
    CGDIST_PERCENTILE /* only for cgdist_reduce_with */
} cgdist_reduction;
typedef enum { CGDIST_SKIP, CGDIST_PROPAGATE } cgdist_missing;

/* `ops` is a set of 1u << cgdist_reduction. The values arrive in the report. */
CGDIST_API cgdist_status cgdist_reduce(const cgdist_array *a, unsigned ops, cgdist_missing missing,
                                       const cgdist_options *options);
CGDIST_API cgdist_status cgdist_reduce_axis(const cgdist_array *a, cgdist_reduction op, int axis,
                                            cgdist_missing missing, const cgdist_options *options,
                                            cgdist_array **result);

typedef struct {
    cgdist_reduction op;
    double percent;   /* of a percentile: 0 to 100 */
    const char *name; /* of its dataset among several; NULL gives such as "mean" and "p99.9" */
} cgdist_statistic;
enum { CGDIST_MOST_STATISTICS = 128 };

typedef struct {
    size_t size;
    const cgdist_statistic *statistics;
    int statistic_count;
    const int *axes; /* that are reduced together, beside those of the groups */
    int axis_count;
    cgdist_missing missing;
    const cgdist_array *weights; /* for sum, mean, std and var; it is lined up with the input, as `by` is */
    bool coslat;                 /* or else weights from the latitude coordinate */
    const cgdist_array *by;      /* whole numbers, which label the groups */
    const char *by_time;         /* or else a part of the dates along an axis, such as "time.month" */
    int64_t ddof;                /* for std and var */
    int64_t min_count;           /* a result with fewer valid cells is NaN */
} cgdist_reduce_options;
CGDIST_API void cgdist_reduce_options_init(cgdist_reduce_options *reduce, size_t size);

/* The general reduction, of which the two above are cases. With axes or groups it gives an array for each statistic,
 * and `results` is NULL or has room for so many. With neither, the values arrive in the report. */
CGDIST_API cgdist_status cgdist_reduce_with(const cgdist_array *a, const cgdist_reduce_options *reduce,
                                            const cgdist_options *options, cgdist_array **results);

/* A pair differs where |a - b| > atol + rtol |b|. The findings arrive in the report. */
CGDIST_API cgdist_status cgdist_diff(const cgdist_array *a, const cgdist_array *b, double atol, double rtol,
                                     const cgdist_options *options);

typedef struct {
    size_t size;
    int slice_axis; /* of a 3D array; -1 takes the middle of the first axis */
    int64_t slice_index;
    bool has_range;
    double low, high;
} cgdist_plot_options;
CGDIST_API void cgdist_plot_options_init(cgdist_plot_options *plot, size_t size);

/* Draws a heat map to the PNG file options->output. */
CGDIST_API cgdist_status cgdist_plot(const cgdist_array *a, const cgdist_plot_options *plot,
                                     const cgdist_options *options);

typedef enum {
    CGDIST_JACOBI,
    CGDIST_GAUSS_SEIDEL,
    CGDIST_MULTIGRID_CG,
    CGDIST_TRANSFORM,  /* direct; needs a constant k, no fixed cells, and Robin faces only on the first long axis */
    CGDIST_AUTO_METHOD /* the faster of those two; multigrid if iters, max_iter or checkpoint is set */
} cgdist_method;
typedef enum { CGDIST_GRID_NODE, CGDIST_GRID_CELL } cgdist_grid;
typedef enum {
    CGDIST_BC_DIRICHLET,       /* the outer layer of u stays */
    CGDIST_BC_DIRICHLET_VALUE, /* u = value */
    CGDIST_BC_NEUMANN,         /* k du/dn = value, along the outward normal */
    CGDIST_BC_ROBIN,           /* k du/dn = transfer (value - u) */
    CGDIST_BC_PERIODIC
} cgdist_bc_kind;
enum { CGDIST_ALL_AXES = -1 };
enum { CGDIST_LOW = 1, CGDIST_HIGH = 2 };
#define CGDIST_OMEGA_AUTO (-1.0)

typedef struct {
    int axis;  /* as stored, or CGDIST_ALL_AXES */
    int sides; /* CGDIST_LOW, CGDIST_HIGH or both */
    cgdist_bc_kind kind;
    double value, transfer;
} cgdist_bc;

typedef struct {
    const char *axis;      /* a number, a negative number or a dimension's name */
    const cgdist_array *k; /* an array or a number, which may be 0 */
} cgdist_axis_coef;

typedef struct {
    size_t size;
    const cgdist_array *rhs;   /* f: an array or a number; NULL is 0 */
    const cgdist_array *fixed; /* cells where this is not zero keep u's value */
    const cgdist_array *coef;  /* k: an array or a number; NULL is 1 */
    int spacings;              /* 1, or the number of axes longer than 1 */
    double spacing[3];
    cgdist_grid grid;
    const cgdist_bc *bcs; /* later entries win */
    int bc_count;
    double omega;
    int64_t iters;    /* exactly this many iterations; negative runs to rtol */
    double rtol;      /* 0 takes the method's default */
    int64_t max_iter; /* negative takes the method's default */
    const char *checkpoint;
    double checkpoint_every;            /* seconds */
    const cgdist_array *absorb;         /* sigma >= 0: an array or a number; NULL is 0 */
    const cgdist_axis_coef *coef_along; /* axes that have their own k in place of `coef`; later entries win */
    int coef_along_count;
    const char *flux_out; /* a file for -k grad u at the cells, as /flux0, /flux1... by stored axis; or NULL */
    /* NULL, or three places. They get the same as arrays, one for each axis longer than 1 and then NULL, if the call
     * succeeds or does not converge. Without `flux_out` those lie in memory, as a result does. */
    cgdist_array **fluxes;
} cgdist_solver_options;
CGDIST_API void cgdist_solver_options_init(cgdist_solver_options *solver, size_t size);

/* Solves sigma u - div(k grad u) = f; `u` holds the boundary values and the first guess. It may be a number if another
 * input is an array. */
CGDIST_API cgdist_status cgdist_solve(cgdist_method method, const cgdist_array *u, const cgdist_solver_options *solver,
                                      const cgdist_options *options, cgdist_array **result);

typedef struct {
    size_t size;
    double dt;
    int64_t steps;
    const cgdist_array *capacity; /* c > 0: an array or a number; NULL is 1 */
    int64_t every;        /* above 0, the result has a first axis `time`, with step 0, every such step and the last */
    cgdist_method method; /* of each step's solve: multigrid, transform or, by default, auto */
} cgdist_heat_options;
CGDIST_API void cgdist_heat_options_init(cgdist_heat_options *heat, size_t size);

/* Steps c du/dt = div(k grad u) - sigma u + f from `u`. `problem` is as for cgdist_solve, but rtol and max_iter hold
 * for each step, and iters must not be set. */
CGDIST_API cgdist_status cgdist_heat(const cgdist_array *u, const cgdist_heat_options *heat,
                                     const cgdist_solver_options *problem, const cgdist_options *options,
                                     cgdist_array **result);

enum { CGDIST_MOST_LABELS = 256 };

typedef struct {
    int64_t label;
    double k;
} cgdist_phase;

typedef struct {
    size_t size;
    const cgdist_phase *phases; /* later entries win, and other labels have k = 0; with none, the image is k */
    int phase_count;
    const int *axes; /* as stored, or negative from the last; with none, all that are longer than 1 */
    int axis_count;
    bool periodic; /* the image is one cell of a periodic medium */
    int spacings;  /* this and the rest are as in cgdist_solver_options */
    double spacing[3];
    double rtol;
    int64_t max_iter;
} cgdist_conductivity_options;
CGDIST_API void cgdist_conductivity_options_init(cgdist_conductivity_options *conductivity, size_t size);

/* The effective conductivity of a 2D or 3D image along each axis; the figures arrive in the report. An output or a
 * `result` gets the field, and needs exactly one axis. */
CGDIST_API cgdist_status cgdist_conductivity(const cgdist_array *image, const cgdist_conductivity_options *conductivity,
                                             const cgdist_options *options, cgdist_array **result);

/* ---- Reports ---- */

typedef struct {
    double value, flux; /* into the fixed cells that have this value in `fixed` */
} cgdist_fixed_flux;

typedef struct {
    int64_t label;
    double k, share;
} cgdist_label_share;

typedef struct {
    int axis; /* as stored */
    double k_eff, tortuosity, connected_fraction;
    int64_t iterations;
    double flux_error;
    bool converged;
} cgdist_axis_conductivity;

typedef struct {
    double value;
    char integer[48]; /* the exact digits where the value is an integer by type, else empty */
} cgdist_value;

typedef struct {
    const char *device;    /* "gpu" or "cpu" */
    const char *transport; /* "cuda-aware", "staged" or NULL */
    int axes;
    int64_t shape[CGDIST_MAX_AXES]; /* of the result, or of the input where there is none */
    cgdist_dtype dtype;
    cgdist_check check; /* the mode that ran */
    bool check_passed;
    struct {
        double read, compute, exchange, write, check, total;
    } seconds; /* each the most over ranks */
    struct {
        int64_t memory; /* bytes of array buffers on the fullest rank */
        int64_t limit;  /* bytes that it may take */
        int64_t steps;  /* tiles or panels on that rank; 0 for a solver */
    } plan;
    struct {
        cgdist_value value[16]; /* by cgdist_reduction */
        int64_t missing;
    } reduce;
    struct {
        bool same_shape;
        int64_t differing;
        double max_abs, norm2;
        int64_t max_at[CGDIST_MAX_AXES]; /* the first place of max_abs, if that is not 0 */
    } diff;
    struct {
        int64_t iterations, resumed_from;
        double residual, omega;
        bool converged;
        const char *stop_reason; /* "iters", "rtol", "max-iter", "precision" or "signal" */
        int dims, axis[3];       /* the stored axes that are longer than 1 */
        double flux[3][2];       /* outward, through the low and the high face of each of them */
        double flux_fixed;       /* into the fixed cells */
        int64_t unanchored_regions;
    } solver;
    struct {
        int width, height;
        double low, high;
    } plot;
    const char *method; /* that a solver used: "jacobi", "gauss-seidel", "multigrid" or "transform" */
    double flux_error;  /* bounds the error of each of solver.flux and of solver.flux_fixed */
    struct {
        double fraction, k_mean;
        int label_count, axis_count;
        cgdist_label_share labels[CGDIST_MOST_LABELS]; /* in rising order, as are the axes */
        cgdist_axis_conductivity axes[3];
        double tensor[3][3]; /* of a periodic medium; rows and columns go by solver.axis */
    } conductivity;
    cgdist_value statistic[CGDIST_MOST_STATISTICS];   /* of cgdist_reduce_with, in the order that they were asked for */
    int fixed_flux_count;                             /* -1 where there are more values than this holds */
    cgdist_fixed_flux fixed_flux[CGDIST_MOST_LABELS]; /* in rising order */
    struct {
        double time;
        int64_t steps; /* that are done; solver.resumed_from counts steps too */
    } heat;
} cgdist_report;

/* What the last operation did, the same on every rank. The context owns it. Not collective. */
CGDIST_API const cgdist_report *cgdist_last_report(const cgdist_context *context);

typedef struct {
    const char *name, *work, *unit;
    double rate;
    const char *baseline_name, *ceiling_name; /* NULL where there is none */
    double baseline, ceiling;                 /* in the same unit */
} cgdist_bench_row;

/* The names that cgdist_bench knows, by index; NULL after the last. */
CGDIST_API const char *cgdist_bench_name(int index);

/* Collective. Checks and times one group of kernels, and calls `visit` on rank 0 for each figure. `scale` multiplies
 * the edge lengths of the problems; 1 gives the documented sizes. */
CGDIST_API cgdist_status cgdist_bench(cgdist_context *context, const char *name, double scale,
                                      void (*visit)(void *user, const cgdist_bench_row *row), void *user);

#ifdef __cplusplus
}
#endif
#endif
