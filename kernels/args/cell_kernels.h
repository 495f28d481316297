/* The list of per-cell kernels. args/cells.h says how to add one. */
#ifndef CG_ARGS_CELL_KERNELS_H
#define CG_ARGS_CELL_KERNELS_H

#include "kernels/args/coarsen.h"
#include "kernels/args/conductivity.h"
#include "kernels/args/load.h"
#include "kernels/args/operator.h"
#include "kernels/args/regions.h"
#include "kernels/args/steps.h"
#include "kernels/args/sweep.h"
#include "kernels/args/transform.h"

/* MAP(name, traits) and SUM(name, traits, number of totals) */
#define CG_CELL_KERNELS(MAP, SUM)                                      \
    MAP(relax, CG_FOR_F32)                                             \
    MAP(fill_links, CG_FOR_F32)                                        \
    MAP(residual, CG_FOR_PLAIN)                                        \
    SUM(residual_norm, CG_FOR_PLAIN | CG_FOR_F32 | CG_FREE_ONLY, 1)    \
    SUM(flat_norm, CG_FOR_PLAIN | CG_FOR_F32 | CG_FREE_ONLY, 1)        \
    SUM(dot, CG_FOR_PLAIN | CG_FOR_F32 | CG_POINTWISE, 1)              \
    SUM(flux, CG_FOR_PLAIN | CG_FOR_F32, CG_FLUX_TOTALS)               \
    MAP(cell_flux, CG_FOR_PLAIN | CG_FOR_F32 | CG_SELDOM)              \
    SUM(electrode_flows, CG_FOR_F32 | CG_SELDOM, CG_ELECTRODES_A_PASS) \
    MAP(blend, CG_POINTWISE)                                           \
    SUM(trend, CG_FREE_ONLY, CG_TREND_TOTALS)                          \
    MAP(level_regions, CG_POINTWISE)                                   \
    MAP(load, CG_FOR_F32 | CG_SELDOM)                                  \
    MAP(swap_roles, CG_POINTWISE)                                      \
    MAP(shift, CG_FOR_PLAIN | CG_FOR_F32)                              \
    MAP(start_runs, CG_POINTWISE)                                      \
    MAP(join_runs, CG_POINTWISE)                                       \
    MAP(number_ports, CG_SELDOM)                                       \
    MAP(number_roots, CG_POINTWISE)                                    \
    MAP(spread_numbers, CG_POINTWISE)                                  \
    MAP(list_contacts, CG_SELDOM)                                      \
    MAP(reach_of_terms, CG_FOR_F32 | CG_SELDOM)                        \
    MAP(survey_cells, CG_FOR_PLAIN | CG_FOR_F32)                       \
    SUM(idle_regions, CG_FOR_PLAIN | CG_FOR_F32 | CG_SELDOM, 1)        \
    MAP(find_unsteady, CG_POINTWISE)                                   \
    MAP(settle_cells, CG_FOR_F32 | CG_POINTWISE)                       \
    MAP(wave_matrix, CG_POINTWISE)                                     \
    MAP(fold, CG_POINTWISE)                                            \
    MAP(unfold, CG_POINTWISE)                                          \
    SUM(medium, CG_POINTWISE, CG_MEDIUM_TOTALS)                        \
    SUM(winding_flow, CG_SELDOM, 1)                                    \
    MAP(largest_diagonal, CG_FOR_PLAIN)                                \
    MAP(fill_stencil, CG_FOR_PLAIN)                                    \
    SUM(defect, CG_FOR_PLAIN, CG_DEFECT_TOTALS)                        \
    SUM(products, CG_POINTWISE, CG_PRODUCTS)

#define CG_ENUMERATOR(name, ...) CG_CELLS_##name,
typedef enum { CG_CELL_KERNELS(CG_ENUMERATOR, CG_ENUMERATOR) } cg_cell_kernel;
#undef CG_ENUMERATOR

#endif
