/* How fast sweeps converge, estimated from the grid and its faces alone. Not collective. */
#ifndef CG_SPECTRUM_H
#define CG_SPECTRUM_H

#include "kernels/args/grid.h"

/* One minus the spectral radius of Jacobi's iteration, for k = 1 and no fixed cells. */
double cg_jacobi_gap(const cg_operator *op);

/* The best over-relaxation for Gauss-Seidel. */
double cg_optimal_omega(const cg_operator *op);

#endif
