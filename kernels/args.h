/* What each kernel computes. Pointers are device addresses from the start of an allocation, unless noted, and no
 * kernel is called with nothing to do. */
#ifndef CG_ARGS_H
#define CG_ARGS_H

#include "base/stats.h"

/* `lines` runs of `bytes`, between device and pinned memory in any direction. */
typedef struct {
    void *to;
    const void *from;
    int64_t bytes, lines, to_stride, from_stride;
} cg_copy_args;

typedef struct {
    void *memory;
    int64_t bytes;
} cg_zero_args;

/* Integer kernels raise *overflow to the complement of the first index whose result does not fit; 0 means none. */
typedef struct {
    cgdist_operator op;
    cgdist_dtype type;
    int64_t count;
    const void *a, *b; /* without b, the second operand is the number below */
    double real;
    int64_t integer;
    void *out;
    uint64_t *overflow;
} cg_arithmetic_args;

/* distance = |a - b|, and *differing grows by the pairs that differ. */
typedef struct {
    cgdist_dtype type;
    int64_t count;
    const void *a, *b;
    double atol, rtol;
    double *distance;
    int64_t *differing;
} cg_compare_args;

/* Adds at most 2^29 values to *stats. */
typedef struct {
    cgdist_dtype type;
    int64_t count;
    const void *data;
    bool squares;
    cg_stats *stats;
} cg_reduce_args;

/* The rounded sum that the exact one is measured against. It uses the first word of `stats` and fills nothing else. */
typedef cg_reduce_args cg_plain_sum_args;

/* Adds the middle axis of data[outer][length][inner] to one record for each of the outer * inner results. The records
 * are described in shared/axis.h, and start as zeros. */
typedef enum { CG_AXIS_SUM, CG_AXIS_MOMENTS, CG_AXIS_MIN, CG_AXIS_MAX } cg_axis_kind;
typedef struct {
    cg_axis_kind kind;
    cgdist_dtype type;
    int64_t outer, length, inner;
    const void *data;
    double *records;
} cg_axis_args;

/* c[i][j] = fma(a[i][l], b[l][j], c[i][j]) for l = 0, 1, ... in turn, then + 0 so that no zero is negative. Rows start
 * on multiples of CG_ROW_ALIGN bytes. Integers are i64, and *overflow becomes 1 if a product or a partial sum is not.
 */
enum { CG_ROW_ALIGN = 16 };
typedef struct {
    cgdist_dtype type;
    int64_t m, n, k, lda, ldb, ldc;
    const void *a, *b;
    void *c;
    bool accumulate; /* else c starts as 0 */
    bool blas;
    uint64_t *overflow;
} cg_matmul_args;

/* One rank's slab of a 2D or 3D grid. A field points at the slab's first row and has `halo` more rows on each side. */
typedef struct {
    int dims;
    int64_t n[3];         /* of the whole grid; in 2D n[1] is 1 */
    int64_t pitch, plane; /* elements from line to line, a multiple of CG_ROW_ALIGN bytes, and from row to row */
    int64_t first, rows;
    int halo;
} cg_grid;

enum { CG_EVERY_CELL = -1 }; /* in place of a colour: 0 is the cells whose index sum is even, 1 the others */

/* `levels` Jacobi sweeps or red-black half-sweeps of the plain problem, whose outer layer is fixed, from `from` to the
 * slab's rows begin..end-1 of `to`. `from` and `source` must be valid `levels` rows beyond those. */
typedef struct {
    cg_grid grid;
    cgdist_dtype type;
    int64_t begin, end;
    int levels;
    int colour;       /* of the first half-sweep, or CG_EVERY_CELL */
    const void *from; /* NULL is all zeros */
    void *to;
    const void *source; /* h^2 f; without it, `constant` */
    double constant;    /* -0.0 for no source: adding that changes nothing */
    double omega;
} cg_sweep_args;

/* The operator -div(k grad), multiplied through by (first spacing)^2 / (cell volume). */
typedef enum {
    CG_PLAIN,   /* nodes, k = 1, equal spacing, a fixed outer layer and nothing else */
    CG_GENERAL, /* from k, the states and the faces */
    CG_STORED   /* a coarse level: from links and grounds */
} cg_form;
typedef enum { CG_FREE, CG_FIXED, CG_WALL, CG_INERT } cg_state; /* a wall is a node on a Dirichlet face */

typedef struct {
    cgdist_bc_kind kind;
    double value;    /* V, or for Neumann the scaled G */
    double transfer; /* the scaled H */
    int precedence;  /* where faces meet, the higher one owns the node */
} cg_face;

typedef struct {
    cg_grid grid;
    cg_form form;
    bool periodic[3], cell_centred;
    double weight[3]; /* a whole link's conductance at k = 1 */
    cg_face face[3][2];
    const double *k; /* NULL is 1 */
    const uint8_t *state;
    double *link[3];   /* to the next cell along each axis */
    double *anchor[3]; /* to fixed values along each axis */
    double *ground;    /* the sum of the anchors */
} cg_operator;

/* Work on single cells; shared/cells.h says what each task does with the fields. The second group adds a number for
 * each cell to total->sum. */
#define CG_MAP_TASKS(X) X(CG_RELAX) X(CG_RESIDUAL) X(CG_DIRECTION) X(CG_RESTRICT) X(CG_PROLONG) X(CG_COARSEN)
#define CG_SUM_TASKS(X) X(CG_NORM) X(CG_FLAT_NORM) X(CG_DOT) X(CG_APPLY) X(CG_STEP) X(CG_FLUX)
#define CG_ENUMERATOR(task) task,
typedef enum { CG_MAP_TASKS(CG_ENUMERATOR) CG_SUM_TASKS(CG_ENUMERATOR) } cg_task;
#undef CG_ENUMERATOR

enum { CG_FLUX_FIXED = 6 }; /* in place of a face, 2 * axis + side */

typedef struct {
    cg_exact sum;
    int64_t non_finite;
} cg_total;

typedef struct {
    cg_task task;
    cg_operator op, coarse;
    int shift[3];             /* 1 along the axes that the coarse level halves */
    int64_t begin[3], end[3]; /* the cells, by index in the whole grid: coarse ones for CG_RESTRICT and CG_COARSEN */
    cgdist_dtype type;        /* of u, source and out; the rest is f64 */
    bool correction;          /* the boundary values are 0 and `source` is a residual */
    const void *u, *source;   /* without `source`, `constant` */
    double constant;
    void *out;
    double *r;
    const double *p, *q;
    double factor, scale;
    int which; /* a colour or a face */
    cg_total *total;
} cg_cells_args;

#endif
