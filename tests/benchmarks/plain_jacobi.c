/* Jacobi as anyone would write it with OpenMP. Prints the seconds of one sweep, and a value so that none is skipped. */
#include <omp.h>
#include <stdio.h>

enum { N = 4096, SWEEPS = 100 };

static double fields[2][N][N];

int main(void) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            fields[0][i][j] = fields[1][i][j] = 1 + (i * 7 + j * 13) % 101;
    const double start = omp_get_wtime();
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        double(*restrict from)[N] = fields[sweep % 2], (*restrict to)[N] = fields[1 - sweep % 2];
#pragma omp parallel for
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
    }
    printf("%g %g\n", (omp_get_wtime() - start) / SWEEPS, fields[0][N / 2][N / 2]);
    return 0;
}
