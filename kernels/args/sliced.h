/* The sliced product, which goes through exact products of bytes.
 *
 * A *line* is a row of A or a column of B. Each is rounded to whole multiples of a power of two, its *quantum*, which
 * depends on that line alone. The product of these integers is worked out modulo a few coprime numbers, one *plane* of
 * bytes for each, and rebuilt by the Chinese remainder theorem. It is exact, so it does not matter how many moduli a
 * block takes, or how k is cut. One more plane multiplies rough magnitudes, for a lower bound on sum |a| |b|. An
 * element whose error that cannot vouch for is *chained*: it gets the tiled kernel's value. */
#ifndef CG_ARGS_SLICED_H
#define CG_ARGS_SLICED_H

#include "kernels/args/items.h"
#include "kernels/args/matmul.h"

__extension__ typedef unsigned __int128 cg_u128;

// clang-format off
#define CG_MODULI(X) \
    X(0, 256) X(1, 255) X(2, 253) X(3, 251) X(4, 247) X(5, 241) X(6, 239) X(7, 233) \
    X(8, 229) X(9, 227) X(10, 223) X(11, 217) X(12, 211) X(13, 199) X(14, 197) X(15, 193)
// clang-format on

enum {
    CG_MOST_MODULI = 16,  /* their product is below 2^126 */
    CG_NARROW_MODULI = 8, /* below 2^64: enough for all types but f64 */
    CG_FOLD_DEPTH = 65536,
    CG_MOST_MAGNITUDE = 1 << 30, /* so many terms more leave such a sum within 32 bits */
    CG_SURVEY_RUN = 64,          /* elements that an item surveys */
    CG_SLICE_RUN = 8,            /* elements that an item slices */
    CG_SLICE_LINES = 8,          /* planes have a multiple of so many lines */
    CG_SLICE_TILE = 128,         /* items that slice those lines to this depth */
    CG_REBUILD_ROWS = 8          /* that an item rebuilds, in one column */
};

/* For each plane, c[i][j] += the sum over l of a[i][l] b[j][l], which must fit. All is dense; m and n are multiples of
 * CG_SLICE_LINES, and k of 16. This kernel is the back ends' own. */
typedef struct {
    int64_t planes, m, n, k;
    const int8_t *a, *b;
    int32_t *c;
    bool accumulate; /* else c starts as 0 */
} cg_byte_product_args;

/* What two passes over k learn of a line. It starts as zeros, and takes its elements in any order. */
typedef struct {
    uint64_t top;         /* the bits of the greatest magnitude, as a double */
    uint64_t fineness;    /* CG_FINEST less the exponent of the lowest bit that is set in any element */
    int64_t sum, squares; /* of the magnitudes, rounded up to cg_survey_bits() bits of the greatest */
} cg_line_survey;
enum { CG_FINEST = 2048 };

typedef struct {
    double quantum, per_quantum; /* both 0 for a line of zeros, and for one that cannot be sliced */
    double step, per_step;       /* of the rough magnitudes, in quanta */
    double sum;                  /* bounds the sum of the magnitudes in quanta, rounded or not */
    float slip;                  /* the most that rounding moves an element, in quanta: 0 or 1/2 */
    int32_t size;                /* the 2-norm is below 2 to this power */
} cg_line_scale;

/* Of a block. It starts as zeros. */
typedef struct {
    uint64_t bits[2]; /* the 2-norms of A's and of B's lines are below 2 to these powers, in quanta */
    uint64_t inexact; /* 1 if rounding changes any line */
    int64_t chained;  /* elements; the count may stop once it is above `few` */
} cg_slice_summary;

/* A panel of A or B. */
typedef struct {
    cgdist_dtype type;
    const void *values;
    int64_t lines, depth, line_stride, depth_stride;
} cg_lines;

/* `lanes` items take turns along a stretch of a line, and `parts` items share the line. */
typedef struct {
    cg_items items;
    cg_lines in;
    int64_t k, lanes, parts;
    bool sums; /* the second pass */
    cg_line_survey *surveys;
} cg_survey_lines_args;

/* An item is a line; those of B follow A's `rows`. */
typedef struct {
    cg_items items;
    cgdist_dtype type;
    int64_t k, rows;
    const cg_line_survey *surveys;
    cg_line_scale *scales;
    cg_slice_summary *summary;
} cg_scale_lines_args;

/* Fills `moduli` planes, and then that of the magnitudes, of `lines` x `depth` bytes each, padded with zeros. */
typedef struct {
    cg_items items;
    cg_lines in;
    const cg_line_scale *scales;
    int moduli;
    bool magnitudes;
    int64_t lines, depth;
    int8_t *planes;
} cg_slice_lines_args;

typedef struct {
    int32_t *sums;
    int64_t pitch, plane; /* the elements of a row and of a plane */
    int moduli;
    bool magnitudes;
} cg_plane_sums;

/* Makes room in the sums for CG_FOLD_DEPTH more terms. An item is a place in a plane. */
typedef struct {
    cg_items items;
    cg_plane_sums of;
} cg_fold_sums_args;

/* An integer is the sum of each modulus's weight times its residue, less a multiple of `range`. Weights are cut into
 * digits so short that these sums need no carries. Moduli that are not in use have no weight, and the first plane. */
enum { CG_DIGIT_BITS = 26, CG_WEIGHT_DIGITS = 5, CG_NARROW_DIGITS = 3 };
typedef struct {
    cg_u128 range;
    double share[CG_WEIGHT_DIGITS]; /* a digit's unit over the range */
    int32_t weight[CG_MOST_MODULI][CG_WEIGHT_DIGITS];
    int64_t plane[CG_MOST_MODULI]; /* where it starts among the sums */
} cg_remainder_rule;

typedef struct {
    cg_items items;
    cg_plane_sums of;
    cg_matmul_args product; /* its k is the whole one */
    const cg_line_scale *rows, *columns;
    uint8_t *chained; /* m x n */
    cg_slice_summary *summary;
    int64_t few;
    cg_remainder_rule rule;
} cg_rebuild_args;

/* An item is an element. One that is chained is copied from `tiled`; if that is NULL, it takes the panel's terms. */
typedef struct {
    cg_items items;
    cg_matmul_args product;
    const uint8_t *chained;
    const void *tiled;
    int64_t tiled_pitch;
} cg_mend_product_args;

#endif
