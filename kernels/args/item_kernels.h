/* The list of per-item kernels. args/items.h says how to add one. */
#ifndef CG_ARGS_ITEM_KERNELS_H
#define CG_ARGS_ITEM_KERNELS_H

#include "kernels/args/coarsen.h"
#include "kernels/args/reduce.h"
#include "kernels/args/regions.h"
#include "kernels/args/sliced.h"
#include "kernels/args/strided.h"
#include "kernels/args/transform.h"

// clang-format off
#define CG_ROW_KERNELS(X) X(smooth_nodes) X(node_residual) X(restrict_nodes) X(apply_inverse)
#define CG_ITEM_KERNELS(X) \
    CG_ROW_KERNELS(X) X(pick) X(copy_strided) X(fold_records) \
    X(add_terms) X(round_sums) X(count_regions) \
    X(survey_lines) X(scale_lines) X(slice_lines) X(fold_sums) X(rebuild) X(mend_product) \
    X(tabulate) X(chain_down) X(chain_up) \
    X(smooth_quads) X(divide_quads) X(restrict_quads) X(descend) \
    X(prolong) \
    X(split_blocks) X(number_pieces) X(link_pieces) \
    X(weigh_nodes) X(find_pieces) X(size_pieces) X(join_nodes) X(find_leads) X(number_sets) X(list_members) X(shift_parents) \
    X(survey_members) X(merge_edges) X(pack_edges) X(finish_nodes) \
    X(fill_matrix) X(eliminate)
// clang-format on

#define CG_ENUMERATOR(name) CG_ITEMS_##name,
typedef enum { CG_ITEM_KERNELS(CG_ENUMERATOR) } cg_item_kernel;
#undef CG_ENUMERATOR

#endif
