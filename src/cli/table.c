#include "cli/table.h"

const char program_summary[] = "arithmetic, exact reductions and Poisson solvers on HDF5 arrays, across GPUs or CPUs";
const char naming_summary[] =
    "An array is FILE or FILE:DATASET. In quotes, it may be several files, as 'tas_*.nc:tas' or 'ens_{member}.nc', "
    "and may end in a selection, as 'a.h5:t[10:20, :, ::2]' or 'a.nc[time=2000-01..2004-12, lat=35..70]'. cgdist runs "
    "under mpirun, under srun, or on its own as one rank, "
    "and gives the same bits on any number of ranks.";

const char *const exit_meanings[6] = {"done",
                                      "diff found a difference",
                                      "bad usage, bad input or a failure; no output is left behind",
                                      "not converged; the result is written and marked",
                                      "checkpointed on SIGUSR1; run the same command again",
                                      "the serial check failed; no output is put in place"};

const command_entry commands[CMD_COUNT] = {
    [CMD_JACOBI] = {"jacobi", "U", 1, 1,
                    "Jacobi sweeps for sigma u - div(k grad u) = f; U, an array or a number, holds the boundary values "
                    "and the first guess",
                    "cgdist jacobi plate.h5 --iters 1000 -o warm.h5"},
    [CMD_GAUSS_SEIDEL] = {"gauss-seidel", "U", 1, 1, "the same problem by red-black Gauss-Seidel or SOR",
                          "cgdist gauss-seidel plate.h5 --omega auto --rtol 1e-6"},
    [CMD_SOLVE] = {"solve", "U", 1, 1,
                   "the same problem by multigrid or a direct transform: the fast way to convergence",
                   "cgdist solve plate.h5 --rhs 1 --spacing 0.01 --bc 1=neumann:0"},
    [CMD_HEAT] = {"heat", "U", 1, 1,
                  "step c du/dt = div(k grad u) - sigma u + f in time from U, implicitly and to second order",
                  "cgdist heat plate.h5 --dt 5 --steps 20 --every 10 -o warming.h5"},
    [CMD_CONDUCTIVITY] = {"conductivity", "IMAGE", 1, 1,
                          "the effective conductivity and the tortuosity of a 2D or 3D image of k, or of labels",
                          "cgdist conductivity rock.h5 --phase 0=1,1=0.01 --axis 0"},
    [CMD_CALC] = {"calc", "'EXPR' NAME=ARRAY...", 2, MOST_OPERANDS,
                  "any element-wise expression in one pass, in Python's syntax; several are separated by ;",
                  "cgdist calc 'd = where(a > b, sqrt(a - b), nan)' a=a.h5 b=b.h5 -o d.h5"},
    [CMD_ADD] = {"add", "A B", 2, 2, "A + B, element by element; either may be a number",
                 "cgdist add a.h5 b.h5 -o sum.h5"},
    [CMD_SUB] = {"sub", "A B", 2, 2, "A - B", "cgdist sub a.h5 273.15 -o above.h5"},
    [CMD_MUL] = {"mul", "A B", 2, 2, "A times B", "cgdist mul a.h5 b.h5"},
    [CMD_DIV] = {"div", "A B", 2, 2, "A divided by B", "cgdist div a.h5 1000"},
    [CMD_MATMUL] = {"matmul", "A B", 2, 2, "the matrix product", "cgdist matmul a.h5 a.h5 --trans-a -o gram.h5"},
    [CMD_REDUCE] = {"reduce", "A", 1, 1,
                    "exact sums, means, spreads and quantiles: of all values, along axes or by group",
                    "cgdist reduce a.h5 --op mean --axis 0 -o mean.h5"},
    [CMD_DIFF] = {"diff", "A B", 2, 2, "compare two arrays; exit 1 if they differ", "cgdist diff a.h5 b.h5 --atol 1"},
    [CMD_PLOT] = {"plot", "A", 1, 1, "a PNG: a line for a 1D array, a heat map for a 2D one or a slice of a 3D one",
                  "cgdist plot a.h5 --range 0,1"},
    [CMD_GEN] = {"gen", "zeros|ones|random|plate", 1, 1, "make an array; a plate is 1 in its first row and 0 elsewhere",
                 "cgdist gen plate --shape 129,129 -o square.h5"},
    [CMD_INFO] = {"info", "FILE", 1, 1, "list a file's datasets, and whether each can be used", "cgdist info a.h5"},
    [CMD_DEVICES] = {"devices", "", 0, 0, "show each rank's host, GPU, limits and transport", "cgdist devices"},
    [CMD_BENCH] = {"bench", "[OP...]", 0, MOST_OPERANDS,
                   "time the kernels: add, calc, reduce, axis, mean, matmul, jacobi, gauss-seidel, solve, heat",
                   "cgdist bench add reduce --scale 0.25"},
};

#define ONLY(command) (1U << CMD_##command)
#define SWEEPS (ONLY(JACOBI) | ONLY(GAUSS_SEIDEL))
#define SOLVERS (SWEEPS | ONLY(SOLVE) | ONLY(HEAT))
#define BINARY (ONLY(CALC) | ONLY(ADD) | ONLY(SUB) | ONLY(MUL) | ONLY(DIV) | ONLY(MATMUL))
#define ITERATORS (SOLVERS | ONLY(CONDUCTIVITY))
#define WRITERS (ITERATORS | BINARY | ONLY(REDUCE) | ONLY(GEN))
#define READERS (ITERATORS | BINARY | ONLY(REDUCE) | ONLY(DIFF) | ONLY(PLOT))
#define EVERY ((1U << CMD_COUNT) - 1)

const option_entry options[OPT_COUNT] = {
    [OPT_OUTPUT] = {"output", 'o', WRITERS | ONLY(PLOT), "FILE",
                    "where the result goes, as FILE or FILE:/DATASET (default: STEM.COMMAND.h5, or .png for plot; gen "
                    "and conductivity have none)"},
    [OPT_OVERWRITE] = {"overwrite", 'O', WRITERS | ONLY(PLOT), NULL,
                       "replace an existing output, unless it holds other datasets"},
    [OPT_COMPRESS] = {"compress", 0, WRITERS, "LEVEL", "write shuffle+gzip chunks at level 1 to 9 (0 is none)"},
    [OPT_ATTR] = {"attr", 0, WRITERS, "NAME=TEXT", "set an attribute of the result, such as units=K; repeatable"},
    [OPT_PHASE] = {"phase", 0, ONLY(CONDUCTIVITY), "LABEL=K,...",
                   "the k of each label; those not listed get 0 (default: the image is k); repeatable"},
    [OPT_FLOW_AXIS] =
        {"axis", 0, ONLY(CONDUCTIVITY), "N|all",
         "the axis of the flow, by number or name; -1 is the last (default: all); repeatable, but -o needs just one"},
    [OPT_PERIODIC] = {"periodic", 0, ONLY(CONDUCTIVITY), NULL,
                      "take the image as one cell of a periodic medium, and give the full tensor"},
    [OPT_DT] = {"dt", 0, ONLY(HEAT), "X", "the length of a step; any is stable"},
    [OPT_STEPS] = {"steps", 0, ONLY(HEAT), "N", "the number of steps"},
    [OPT_CAPACITY] = {"capacity", 0, ONLY(HEAT), "A|NUMBER", "the capacity c > 0 of a unit volume (default 1)"},
    [OPT_EVERY] = {"every", 0, ONLY(HEAT), "N",
                   "write step 0, every Nth and the last along a first axis, time (default: the last alone)"},
    [OPT_RHS] = {"rhs", 0, SOLVERS, "A|NUMBER", "the source f (default 0)"},
    [OPT_SPACING] = {"spacing", 0, ITERATORS, "H[,H[,H]]",
                     "the distance between cells: one, or one for each axis (default 1)"},
    [OPT_FIXED] = {"fixed", 0, SOLVERS, "A", "cells where A is not zero keep U's value"},
    [OPT_COEF] = {"coef", 0, SOLVERS, "A|NUMBER", "the conductivity k of each cell; 0 is a void (default 1)"},
    [OPT_COEF_ALONG] = {"coef-along", 0, SOLVERS, "AXIS=A|NUMBER",
                        "one axis's own k, which may be 0, in place of --coef; repeatable"},
    [OPT_ABSORB] = {"absorb", 0, SOLVERS, "A|NUMBER", "sigma >= 0, which adds sigma u to the left side (default 0)"},
    [OPT_BC] = {"bc", 0, SOLVERS, "FACE=KIND",
                "FACE is all, an axis by number or name, or its one end, as 0lo, -1hi or xlo; KIND is dirichlet (the "
                "default), dirichlet:V, "
                "neumann:G, robin:H,V or periodic; repeatable, and later ones win"},
    [OPT_GRID] = {"grid", 0, SOLVERS, "node|cell",
                  "whether the outer layer lies on the boundary (default) or half a cell inside"},
    [OPT_FLUX_OUT] = {"flux-out", 0, SOLVERS, "FILE", "also write -k grad u at the cells, as /flux0, /flux1..."},
    [OPT_METHOD] =
        {"method", 0, ONLY(SOLVE) | ONLY(HEAT), "auto|multigrid|transform",
         "multigrid takes any problem; transform is direct, for a constant k and no --fixed (auto: the faster)"},
    [OPT_OMEGA] = {"omega", 0, SWEEPS, "W",
                   "the relaxation factor (default 1): up to 1 for jacobi; under 2, or auto, for gauss-seidel"},
    [OPT_ITERS] = {"iters", 0, SWEEPS | ONLY(SOLVE), "N", "do exactly N iterations"},
    [OPT_RTOL] = {"rtol", 0, ITERATORS, "X",
                  "stop at this relative residual (default 1e-6; for solve, heat and conductivity 1e-8)"},
    [OPT_MAX_ITER] =
        {"max-iter", 0, ITERATORS, "N",
         "give up after N iterations (default 1000000; for solve, conductivity and each step of heat 1000)"},
    [OPT_CHECKPOINT] = {"checkpoint", 0, SOLVERS, "FILE",
                        "resume from FILE if it exists; save to it now and then, and on SIGUSR1"},
    [OPT_CHECKPOINT_EVERY] = {"checkpoint-every", 0, SOLVERS, "SECONDS", "the time between checkpoints (default 600)"},
    [OPT_KERNEL] =
        {"kernel", 0, ONLY(MATMUL), "tiled|blas|sliced",
         "tiled (default) and sliced (faster on a GPU) each give the same bits everywhere; blas is cuBLAS or OpenBLAS"},
    [OPT_TRANS_A] = {"trans-a", 0, ONLY(MATMUL), NULL, "take the transpose of A"},
    [OPT_TRANS_B] = {"trans-b", 0, ONLY(MATMUL), NULL, "take the transpose of B"},
    [OPT_OP] =
        {"op", 0, ONLY(REDUCE), "OP[,OP...]",
         "of sum, min, max, mean, count (the default five), std, var, norm2, median, and percentiles such as p95"},
    [OPT_AXIS] = {"axis", 0, ONLY(REDUCE), "AXIS[,AXIS...]",
                  "reduce along these axes, by number or name, and write the result"},
    [OPT_WEIGHTS] = {"weights", 0, ONLY(REDUCE), "A|coslat",
                     "for sum, mean, std and var: an array, or the cosine of the latitude"},
    [OPT_BY] = {"by", 0, ONLY(REDUCE), "A|DIM.PART",
                "group by an array of whole numbers, or by the month, season, dayofyear, hour, year, yearmonth or date "
                "of a time axis"},
    [OPT_DDOF] = {"ddof", 0, ONLY(REDUCE), "N", "std and var divide by the count less N (default 0)"},
    [OPT_MIN_COUNT] = {"min-count", 0, ONLY(REDUCE), "N", "a result with fewer valid cells is NaN (default 0)"},
    [OPT_MISSING] = {"missing", 0, ONLY(REDUCE), "skip|propagate",
                     "leave NaN out (default), or let it through as NumPy does"},
    [OPT_ATOL] = {"atol", 0, ONLY(DIFF), "X", "a pair differs where |a - b| > atol + rtol |b| (default 0)"},
    [OPT_DIFF_RTOL] = {"rtol", 0, ONLY(DIFF), "X", "the relative part of that (default 0)"},
    [OPT_SLICE] = {"slice", 0, ONLY(PLOT), "AXIS=INDEX",
                   "the slice of a 3D array (default: the middle of its first axis)"},
    [OPT_RANGE] = {"range", 0, ONLY(PLOT), "LO,HI",
                   "the values at the ends of the colour bar, or of a line's scale (default: the picture's own)"},
    [OPT_SHAPE] = {"shape", 0, ONLY(GEN), "N[,N...]", "the length of each axis"},
    [OPT_SEED] = {"seed", 0, ONLY(GEN), "S", "for random values, which are uniform in [0, 1) (default 0)"},
    [OPT_SCALE] = {"scale", 0, ONLY(BENCH), "X",
                   "shrink each problem's edges by this factor, for a small card (default 1)"},
    [OPT_DTYPE] = {"dtype", 0, WRITERS | ONLY(DIFF), "f32|f64|i32|i64", "the working type (default: from the inputs)"},
    [OPT_RAW] = {"raw", 0, READERS | ONLY(INFO), NULL, "take the stored values, without CF scaling or missing values"},
    [OPT_FILL_VALUE] = {"fill-value", 0, READERS, "X", "take cells that store X as missing, in every input"},
    [OPT_ORDER] = {"order", 0, SOLVERS | BINARY | ONLY(DIFF), "row|column",
                   "for MATLAB and Julia files: take them as stored, or multiply as their authors mean"},
    [OPT_ALIGN] = {"align", 0, READERS | ONLY(INFO), "auto|position",
                   "line inputs and files up by their dimensions and coordinates (default), or by NumPy's rule alone"},
    [OPT_CHECK] = {"check", 0, READERS | ONLY(GEN), "auto|full|sample|off",
                   "how much a serial path recomputes (auto: all, up to 1e9 operations)"},
    [OPT_DRY_RUN] = {"dry-run", 0, READERS | ONLY(GEN), NULL, "print the plan and touch nothing"},
    [OPT_DEVICE] = {"device", 0, EVERY, "auto|gpu|cpu", "where to compute (auto: on GPUs if every rank has one)"},
    [OPT_TRANSPORT] = {"transport", 0, EVERY, "auto|cuda-aware|staged",
                       "how GPU data reaches MPI (auto: the faster in a brief trial)"},
    [OPT_MEMORY] = {"memory", 0, EVERY, "SIZE",
                    "the most for one rank's arrays, in bytes or with K, M or G (default: what is free)"},
    [OPT_JSON] = {"json", 0, EVERY, NULL, "print one JSON object"},
    [OPT_QUIET] = {"quiet", 'q', EVERY, NULL, "print only answers, warnings and errors"},
    [OPT_VERBOSE] = {"verbose", 'v', EVERY, NULL, "also print the transport, launch shapes and phase times"},
    [OPT_HELP] = {"help", 'h', EVERY, NULL, "print this help"},
    [OPT_VERSION] = {"version", 0, EVERY, NULL, "print the version"},
};
