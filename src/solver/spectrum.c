#include "solver/spectrum.h"
#include "kernels/shared/stencil.h"

#define PI 3.14159265358979323846

/* A polynomial stands in for the cosine so that every machine gets the same bits. */
double cg_jacobi_gap(const cg_operator *op) {
    double sum = op->absorb.constant / 2, weights = sum, slowest = INFINITY;
    for (int a = 0; a < 3; a++) {
        if (!cg_has_axis(&op->grid, a) || op->weight[a] == 0)
            continue;
        int held = 0;
        for (int side = 0; side < 2; side++)
            held += cg_anchors(&op->face[a][side]);
        const double cells = fmax((double)(op->grid.n[a] - (!op->cell_centred && !op->periodic[a])), 2);
        const double x = PI / cells * (held == 1 ? 0.5 : 1),
                     gap = op->weight[a] * x * x / 2 * (1 - x * x / 12 * (1 - x * x / 30));
        sum += held ? gap : 0;
        slowest = fmin(slowest, gap);
        weights += op->weight[a];
    }
    return (sum > 0 ? sum : slowest) / weights;
}

double cg_optimal_omega(const cg_operator *op) {
    const double gap = fmin(cg_jacobi_gap(op), 1);
    return fmin(2 / (1 + sqrt(gap * (2 - gap))), 1.9999);
}
