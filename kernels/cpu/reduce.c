/* Exact sums with minimum, maximum and count.
 *
 * A block of values is summed in vector lanes, each a two-term expansion. That is nearly always exact, and the lanes
 * then go to the long accumulator. A block that leaves a remainder, or holds an infinity, is redone value by value. */
#include "kernels/cpu/cpu.h"

typedef double reals __attribute__((vector_size(CG_VECTOR_BYTES)));
typedef int64_t words __attribute__((vector_size(CG_VECTOR_BYTES)));

enum { WIDTH = CG_VECTOR_BYTES / 8, CHAINS = 2, STEP = WIDTH * CHAINS, BLOCK = 2048 };

CG_INLINE reals two_sum(reals *sum, reals x) {
    reals before = *sum, after = before + x, taken = after - before;
    *sum = after;
    return (before - (after - taken)) + (x - taken);
}

/* Loops over lanes, which the compiler turns into one instruction. */
CG_INLINE void widen_range(reals *least, reals *most, reals x) {
#pragma omp simd
    for (int l = 0; l < WIDTH; l++) {
        (*least)[l] = x[l] < (*least)[l] ? x[l] : (*least)[l];
        (*most)[l] = x[l] > (*most)[l] ? x[l] : (*most)[l];
    }
}

/* Comparisons do not tell -0 from +0, so an extreme of zero needs a second look. */
static void see_zeros(cg_stats *stats, const double *x) {
    for (int i = 0; i < BLOCK; i++)
        if (x[i] == 0)
            cg_stats_see_key(stats, cg_key_of_real(x[i]));
}

/* Gives false, and leaves `stats` alone, if the block needs more care. */
static bool add_block(cg_stats *stats, const double *x, bool is_float) {
    reals high[CHAINS] = {0}, low[CHAINS] = {0}, least = (reals){0} + INFINITY, most = -least;
    words lost = {0}, valid = {0};
    for (int i = 0; i < BLOCK; i += STEP)
        for (int c = 0; c < CHAINS; c++) {
            reals v;
            memcpy(&v, x + i + (ptrdiff_t)c * WIDTH, sizeof v);
            widen_range(&least, &most, v);
            words is_number = v == v; // NOLINT(misc-redundant-expression): false for NaN
            valid -= is_number;
            lost |= (words)two_sum(&low[c], two_sum(&high[c], (reals)((words)v & is_number)));
        }
    for (int l = 0; l < WIDTH; l++)
        if (lost[l] & INT64_MAX)
            return false;
    bool zero_extreme = false;
    stats->cells += BLOCK;
    stats->nans += BLOCK;
    for (int l = 0; l < WIDTH; l++) {
        stats->nans -= valid[l];
        for (int c = 0; c < CHAINS; c++) {
            cg_exact_add(&stats->sum, high[c][l]);
            cg_exact_add(&stats->sum, low[c][l]);
        }
        if (valid[l]) {
            cg_stats_see_key(stats, is_float ? cg_key_of_real(least[l]) : cg_key_of_integer((int64_t)least[l]));
            cg_stats_see_key(stats, is_float ? cg_key_of_real(most[l]) : cg_key_of_integer((int64_t)most[l]));
            zero_extreme |= least[l] == 0 || most[l] == 0;
        }
    }
    if (is_float && zero_extreme)
        see_zeros(stats, x);
    return true;
}

static void add_values(cg_stats *stats, const void *data, cgdist_dtype type, int64_t count, bool squares) {
    if (count == BLOCK && !squares && type != CGDIST_I64) {
        double widened[BLOCK];
        for (int i = 0; type == CGDIST_F32 && i < BLOCK; i++)
            widened[i] = ((const float *)data)[i];
        for (int i = 0; type == CGDIST_I32 && i < BLOCK; i++)
            widened[i] = ((const int32_t *)data)[i];
        if (add_block(stats, type == CGDIST_F64 ? data : widened, cg_is_float(type)))
            return;
    }
    cg_stats_add(stats, data, type, count, 1, squares);
}

void CG_FOR_ISA(cg_cpu_reduce)(cg_device *device, cg_stream stream, const cg_reduce_args *a) {
    (void)stream;
    int threads = cg_threads_for(device, a->count);
    cg_note_launch(device, "reduce", "%d threads, blocks of %d in %d lanes", threads, BLOCK, STEP);
#pragma omp parallel num_threads(threads)
    {
        cg_stats mine = {0};
#pragma omp for nowait
        for (int64_t begin = 0; begin < a->count; begin += BLOCK)
            add_values(&mine, (const char *)a->data + begin * cg_size_of(a->type), a->type,
                       cg_min(BLOCK, a->count - begin), a->squares);
#pragma omp critical(cg_reduce)
        cg_stats_merge(a->stats, &mine);
    }
}

void CG_FOR_ISA(cg_cpu_plain_sum)(cg_device *device, cg_stream stream, const cg_plain_sum_args *a) {
    (void)stream;
    const cgdist_dtype type = a->type == CGDIST_F32 ? CGDIST_F32 : CGDIST_F64;
    const float *floats = a->data;
    const double *doubles = a->data;
    double sum = 0;
    if (type == CGDIST_F32) {
#pragma omp parallel for simd num_threads(cg_threads_for(device, a->count)) reduction(+ : sum)
        for (int64_t i = 0; i < a->count; i++)
            sum += floats[i];
    } else {
#pragma omp parallel for simd num_threads(cg_threads_for(device, a->count)) reduction(+ : sum)
        for (int64_t i = 0; i < a->count; i++)
            sum += doubles[i];
    }
    cg_set_real(a->stats, type, 0, sum);
}
