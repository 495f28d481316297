#include "bench/media.h"

#include <omp.h>
#include <stdlib.h>

enum { REACH = 8, TAPS = 2 * REACH + 1, SAMPLES = 8 }; /* one random word has that many samples */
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

/* One row of the cube. The noise reaches beyond the cube, in a square of `side`. */
static void smooth_row(const float weights[TAPS], int64_t row, int64_t edge, int64_t side, float *square, float *out) {
    memset(square, 0, (size_t)(side * side) * sizeof *square);
    for (int t = 0; t < TAPS; t++)
        for (int64_t at = 0; at < side * side; at += SAMPLES) {
            const uint64_t bits = cg_random_bits((uint64_t)(row + t), (uint64_t)at);
            uint8_t bytes[SAMPLES];
            memcpy(bytes, &bits, sizeof bytes);
            for (int s = 0; s < SAMPLES; s++)
                square[at + s] += weights[t] * ((float)bytes[s] - 127.5F);
        }
    for (int64_t j = 0; j < edge; j++) {
        float *line = square + j * side; /* later lines do not need this one */
        for (int64_t k = 0; k < side; k++)
            line[k] *= weights[0];
        for (int t = 1; t < TAPS; t++)
            for (int64_t k = 0; k < side; k++)
                line[k] += weights[t] * line[t * side + k];
        for (int t = 0; t < TAPS; t++)
            for (int64_t k = 0; k < edge; k++)
                out[j * edge + k] += weights[t] * line[k + t];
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
            out[at] = (float)((g < m->threshold ? m->below : m->above) * (m->spread ? exp(m->spread * g) : 1));
        }
    }
    free(squares);
    return cg_leave(context);
}
