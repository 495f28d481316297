#include "bench/media.h"

#include <omp.h>
#include <stdlib.h>

enum { REACH = 8, TAPS = 2 * REACH + 1, BATCH = 512, SAMPLES = 8 /* in one random word */ };
#define SMOOTHING 2.0

/* Gives the standard deviation of noise of random bytes, once it is smoothed along three axes. */
static double find_weights(float weights[TAPS]) {
    double squares = 0;
    for (int t = 0; t < TAPS; t++) {
        weights[t] = (float)exp(-(t - REACH) * (t - REACH) / (2 * SMOOTHING * SMOOTHING));
        squares += (double)weights[t] * weights[t];
    }
    return sqrt((256.0 * 256 - 1) / 12 * squares * squares * squares);
}

/* A line of the noise, smoothed across the rows from `row` on. */
static void smooth_across_rows(const float weights[TAPS], int64_t row, int64_t start, int64_t side, float *out) {
    for (int64_t done = 0; done < side; done += BATCH) {
        const int64_t count = cg_min(BATCH, side - done);
        uint8_t bytes[TAPS][BATCH];
        for (int t = 0; t < TAPS; t++)
            for (int64_t k = 0; k < count; k += SAMPLES) {
                const uint64_t bits = cg_random_bits((uint64_t)(row + t), (uint64_t)(start + done + k));
                memcpy(&bytes[t][k], &bits, sizeof bits);
            }
#pragma omp simd
        for (int64_t k = 0; k < count; k++) {
            float sum = 0;
#pragma GCC unroll TAPS
            for (int t = 0; t < TAPS; t++)
                sum += weights[t] * ((float)bytes[t][k] - 127.5F);
            out[done + k] = sum;
        }
    }
}

/* Along the axis whose cells lie `step` apart. */
static void smooth(const float weights[TAPS], const float *in, int64_t step, int64_t count, float *out) {
#pragma omp simd
    for (int64_t k = 0; k < count; k++) {
        float sum = 0;
#pragma GCC unroll TAPS
        for (int t = 0; t < TAPS; t++)
            sum += weights[t] * in[k + t * step];
        out[k] = sum;
    }
}

/* One row of the cube. The noise reaches beyond the cube, in a square of `side`. */
static void smooth_row(const float weights[TAPS], int64_t row, int64_t edge, int64_t side, float *square, float *out) {
    for (int64_t j = 1 - TAPS; j < edge; j++) {
        const int64_t newest = (j + TAPS - 1) * side;
        smooth_across_rows(weights, row, newest, side, square + newest);
        if (j < 0)
            continue;
        float *line = square + j * side; /* later lines do not need this one */
        smooth(weights, line, side, side, line);
        smooth(weights, line, 1, edge, out + j * edge);
    }
}

cgdist_status cg_make_medium(cgdist_context *context, const cg_medium *m, int64_t edge, cgdist_array **k) {
    if (cgdist_allocate(context, CGDIST_F32, 3, (const int64_t[]){edge, edge, edge}, k) != CGDIST_OK)
        return context->error.status;
    int64_t first, rows;
    float *values = cgdist_slab(*k, &first, &rows), weights[TAPS];
    const double deviation = find_weights(weights);
    const int64_t side = cg_round_up(edge + TAPS, SAMPLES);
    float *squares = cg_calloc(&context->error, context->device.threads * side * side, sizeof *squares);
#pragma omp parallel for num_threads(context->device.threads)
    for (int64_t row = 0; row < (squares ? rows : 0); row++) {
        float *out = values + row * edge * edge;
        smooth_row(weights, first + row, edge, side, squares + omp_get_thread_num() * side * side, out);
        for (int64_t at = 0; at < edge * edge; at++) {
            const double g = out[at] / deviation;
            out[at] = (float)((g < m->threshold ? m->below : m->above) * (m->spread != 0 ? exp(m->spread * g) : 1));
        }
    }
    free(squares);
    return cg_leave(context);
}
