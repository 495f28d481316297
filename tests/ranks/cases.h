/* Operations on arrays in memory, for the tests that run on several ranks. */
#ifndef CG_CASES_H
#define CG_CASES_H

#include <mpi.h>

#include "cgdist.h"

#include "tests/testing.h"

typedef enum { ARITHMETIC, MATMUL, REDUCE, AXIS, AXES, DIFF, SOLVE, CONDUCTIVITY, CALC } case_kind;

/* What the values are like, and what a solver's problem has. */
enum {
    WIDE = 1, /* exponents all over the range, with NaN, infinities and zeros of both signs */
    NUMBER = 2,
    SOURCE = 4,
    FIXED = 8,
    COEF = 16,
    VOIDS = 32,
    CELLS = 64,
    MIXED_FACES = 128,
    PERIODIC = 256,
    UNEQUAL = 512,
    RELAXED = 1024, /* omega is not 1; for conductivity, the tolerance is met at once */
    TO_TOLERANCE = 2048,
    SEPARABLE = 4096,   /* mixed faces that the transform takes */
    ABSORB = 8192,      /* sigma: a field with many zeros if there is COEF, and else a number */
    ALONG = 16384,      /* the last axis has its own k, likewise */
    CUT = 32768,        /* k is 0 along the first axis */
    ELECTRODES = 65536, /* the fixed cells have many values */
    STEPS = 131072 /* heat, with `parameter` steps and a snapshot of every other; the capacity is a field if there is
                      COEF */
};

typedef struct {
    case_kind kind;
    int op; /* an operator, a reduction, a method, or matmul's flags */
    cgdist_dtype type;
    int64_t shape[4]; /* up to the first 0; for matmul m, k and n */
    unsigned traits;
    int parameter; /* an axis, or a number of iterations */
} test_case;

/* The result's bits, the report's figures but for the flows, and a solver's flows. */
enum { RESULT, REPORT, FLOWS, PARTS };

typedef struct {
    cgdist_status status;
    uint64_t digest[PARTS];
} outcome;

outcome run_case(cgdist_context *context, const test_case *c, const cgdist_options *options, void (*before)(void));
const char *case_name(const test_case *c);

cgdist_context *connect_or_abort(MPI_Comm comm, cgdist_device device, cgdist_transport transport, int64_t memory);

/* Collective: fails on every rank, or on none. */
void assert_everywhere(bool holds, const char *what, const char *detail);

/* Starts MPI, silences all ranks but the first, and gives its rank. */
int start_ranks(int *argc, char ***argv);

#endif
