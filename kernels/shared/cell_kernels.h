/* The functions of all the per-cell kernels, for the back ends. */
#ifndef CG_SHARED_CELL_KERNELS_H
#define CG_SHARED_CELL_KERNELS_H

#include "kernels/args/cell_kernels.h"
#include "kernels/shared/conductivity.h"
#include "kernels/shared/electrodes.h"
#include "kernels/shared/flux.h"
#include "kernels/shared/load.h"
#include "kernels/shared/multigrid/problem.h"
#include "kernels/shared/multigrid/quads.h"
#include "kernels/shared/regions/rules.h"
#include "kernels/shared/relax.h"
#include "kernels/shared/residual.h"
#include "kernels/shared/shift.h"
#include "kernels/shared/steps.h"
#include "kernels/shared/transform/modes.h"

#endif
