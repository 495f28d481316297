/* The multigrid's kernels against plain loops. The levels that they build together are held to the same bits on any
 * device by tests/ranks, and to few iterations by tests/cli. */
#include "tests/kernels/harness.h"

static float tame(uint64_t *counter) {
    return (float)pick(counter, -1000, 1000) / 64;
}

static float *tame_values(uint64_t *counter, int64_t count) {
    float *values = on_host(count * 4);
    for (int64_t i = 0; i < count; i++)
        values[i] = tame(counter);
    return values;
}

TEST(scan_gives_the_sums_before_and_wraps_around) {
    uint64_t counter = 1;
    for (int64_t count = 1; count < 2000000; count = 7 * count + 1, end_trial()) {
        uint32_t *values = on_host(count * 4), sum = 0;
        for (int64_t i = 0; i < count; i++)
            values[i] = (uint32_t)next_bits(&counter);
        const cg_scan_args args = {upload(values, count * 4), count};
        cg_run_scan(&device, CG_MAIN, &args);
        const uint32_t *before = download(args.values, count * 4);
        for (int64_t i = 0; i < count; sum += values[i++])
            assert_int_equal(before[i], sum);
    }
}

/* Nodes 1 to `nodes`, whose edges lead anywhere; every 97th has up to `longest`. All the values are short enough for
 * sums of their products to be exact in f64, so no order is assumed. */
static cg_graph random_graph(uint64_t *counter, int64_t nodes, int64_t usual, int64_t longest) {
    cg_graph g = {on_host((nodes + 2) * 4), NULL, on_host((nodes + 1) * 4), on_host((nodes + 1) * 4)};
    for (int64_t i = 1; i <= nodes; i++)
        g.first_edge[i + 1] = g.first_edge[i] + (uint32_t)pick(counter, 0, i % 97 == 1 ? longest : usual);
    g.edges = on_host((g.first_edge[nodes + 1] + 1) * (int64_t)sizeof *g.edges);
    for (int64_t i = 1; i <= nodes; i++) {
        float diagonal = g.ground[i] = (float)pick(counter, 1, 8) / 8;
        for (uint32_t e = g.first_edge[i]; e < g.first_edge[i + 1]; e++) {
            g.edges[e] =
                (cg_edge){(int32_t)((i + pick(counter, 0, nodes - 2)) % nodes + 1 - i), (float)pick(counter, 1, 9)};
            diagonal += g.edges[e].conductance;
        }
        g.per_diagonal[i] = 1 / diagonal;
    }
    return g;
}

static cg_graph upload_graph(const cg_graph *g, int64_t nodes) {
    return (cg_graph){upload(g->first_edge, (nodes + 2) * 4),
                      upload(g->edges, (g->first_edge[nodes + 1] + 1) * (int64_t)sizeof *g->edges),
                      upload(g->ground, (nodes + 1) * 4), upload(g->per_diagonal, (nodes + 1) * 4)};
}

static double outflow_of(const cg_graph *g, const float *x, int64_t i) {
    double sum = 0;
    for (uint32_t e = g->first_edge[i]; e < g->first_edge[i + 1]; e++)
        sum += (double)g->edges[e].conductance * ((double)x[i] - x[i + g->edges[e].offset]);
    return sum;
}

/* A GPU gives a warp to each of few rows, and a thread to each of many. */
TEST(smoothing_takes_rows_of_any_length) {
    uint64_t counter = 2;
    for (int64_t nodes = 2; nodes < 200000; nodes *= 15, end_trial()) {
        const cg_graph g = random_graph(&counter, nodes, 9, 700);
        const int64_t bytes = (nodes + 1) * 4;
        const float *x = tame_values(&counter, nodes + 1), *y = tame_values(&counter, nodes + 1);
        float *expected = on_host(bytes);
        for (int64_t i = 1; i <= nodes; i++)
            expected[i] =
                2 * x[i] + 0.5F * (y[i] - 3 * (((float)outflow_of(&g, x, i) + g.ground[i] * x[i]) * g.per_diagonal[i]));
        const cg_smooth_nodes_args args = {{1, nodes + 1},
                                           upload_graph(&g, nodes),
                                           {upload(x, bytes), upload(y, bytes), zeros_on_device(bytes), 2, 3, 0.5F}};
        cg_run_smooth_nodes(&device, CG_MAIN, &args);
        assert_same_values(download(args.step.out, bytes), expected, CGDIST_F32, nodes + 1, (int)nodes);
    }
}

TEST(pieces_are_the_connected_parts_whoever_joins_first) {
    uint64_t counter = 3;
    const int64_t nodes = 100000, bytes = (nodes + 1) * 4;
    const cg_graph g = random_graph(&counter, nodes, 3, 40);
    uint32_t *lowest = on_host(bytes), *sizes = on_host(bytes);
    for (int64_t i = 0; i <= nodes; i++)
        lowest[i] = (uint32_t)i;
    for (bool changed = true; changed;) { /* no link is under a tenth of another, so all are strong */
        changed = false;
        for (int64_t i = 1; i <= nodes; i++)
            for (uint32_t e = g.first_edge[i]; e < g.first_edge[i + 1]; e++) {
                const int64_t j = i + g.edges[e].offset;
                if (j > i && g.first_edge[j] < g.first_edge[j + 1] && lowest[i] != lowest[j]) {
                    lowest[i] = lowest[j] = (uint32_t)cg_min(lowest[i], lowest[j]);
                    changed = true;
                }
            }
    }
    for (int64_t i = 1; i <= nodes; i++)
        sizes[lowest[i]]++;
    const cg_weigh_nodes_args args = {{1, nodes + 1},
                                      upload_graph(&g, nodes),
                                      zeros_on_device((nodes + 1) * (int64_t)sizeof(cg_site)),
                                      1,
                                      zeros_on_device(bytes),
                                      zeros_on_device(bytes),
                                      zeros_on_device(bytes),
                                      zeros_on_device(bytes)};
    cg_run_weigh_nodes(&device, CG_MAIN, &args);
    cg_run_find_pieces(&device, CG_MAIN, &args);
    cg_run_size_pieces(&device, CG_MAIN, &args);
    assert_same_values(download(args.sizes, bytes), sizes, CGDIST_I32, nodes + 1, 0);
    end_trial();
}

TEST(the_last_level_is_inverted) {
    uint64_t counter = 4;
    const int64_t size = 70, bytes = (size + 1) * 4;
    cg_graph g = random_graph(&counter, size, 1, 1); /* a node has no two edges to the same one */
    const float *x = tame_values(&counter, size + 1);
    float *y = on_host(bytes);
    for (int64_t i = 1; i <= size; i++)
        y[i] = (float)((outflow_of(&g, x, i) + g.ground[i] * x[i]) * g.per_diagonal[i]);
    double *matrix[2] = {zeros_on_device(size * size * 8), zeros_on_device(size * size * 8)},
           *least = zeros_on_device(size * 8);
    cg_run_fill_matrix(&device, CG_MAIN,
                       &(cg_fill_matrix_args){{0, size},
                                              upload_graph(&g, size),
                                              zeros_on_device((size + 1) * (int64_t)sizeof(cg_site)),
                                              matrix[0],
                                              least});
    for (uint32_t pivot = 0; pivot < size; pivot++)
        cg_run_eliminate(&device, CG_MAIN,
                         &(cg_eliminate_args){
                             {0, size * size}, (uint32_t)size, pivot, matrix[pivot % 2], least, matrix[1 - pivot % 2]});
    const cg_apply_inverse_args args = {{0, size}, matrix[size % 2], upload(y + 1, size * 4), zeros_on_device(bytes)};
    cg_run_apply_inverse(&device, CG_MAIN, &args);
    const float *solved = download(args.x, bytes);
    for (int64_t i = 0; i < size; i++)
        assert_true(fabsf(solved[i] - x[i + 1]) < 1e-3F);
    end_trial();
}

/* Whole numbers up to 255 are short reals as they are. */
static cg_short_real shortened(int64_t whole) {
    const float value = (float)whole;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (cg_short_real)(bits >> 16);
}

static void *upload_with_halo(const void *field, const cg_grid *grid, int64_t size) {
    return (char *)upload(field, (grid->rows + 2) * grid->plane * size) + grid->plane * size;
}

TEST(quads_are_smoothed_as_their_cells_would_be) {
    uint64_t counter = 5;
    for (int trial = 0; trial < 64; trial++, end_trial()) {
        const int64_t n[3] = {pick(&counter, 2, 6), trial % 2 ? pick(&counter, 2, 7) : 1, pick(&counter, 2, 13)};
        const int64_t pitch = cg_round_up(n[2], CG_QUAD_CELLS), plane = pitch * n[1], length = (n[0] + 2) * plane;
        cg_stencil s = {{2 + trial % 2, {n[0], n[1], n[2]}, pitch, plane, 0, n[0], 1},
                        {trial & 2, (trial & 5) == 5, trial & 8}};
        const int64_t stride[3] = {plane, pitch, 1};
        const float *x = tame_values(&counter, length), *y = tame_values(&counter, length);
        cg_short_real *link[3] = {on_host(2 * length), on_host(2 * length), on_host(2 * length)},
                      *ground = on_host(2 * length);
        double *outflow = on_host(8 * length), *diagonal = on_host(8 * length);
        for (int64_t cell = 0; cell < n[0] * n[1] * n[2]; cell++) {
            const int64_t index[3] = {cell / n[2] / n[1], cell / n[2] % n[1], cell % n[2]};
            const int64_t at = (index[0] + 1) * plane + index[1] * pitch + index[2], grounding = pick(&counter, 1, 3);
            ground[at] = shortened(grounding);
            diagonal[at] += (double)grounding;
            outflow[at] += (double)grounding * x[at];
            for (int axis = 0; axis < 3; axis++) {
                const bool last = index[axis] == n[axis] - 1;
                const int64_t next = at + stride[axis] * (last ? 1 - n[axis] : 1),
                              c = last && !s.wraps[axis] ? 0 : pick(&counter, 0, 9);
                link[axis][at] = shortened(c);
                diagonal[at] += (double)c;
                diagonal[next] += (double)c;
                outflow[at] += (double)c * (x[at] - x[next]);
                outflow[next] += (double)c * (x[next] - x[at]);
            }
        }
        for (int axis = 0; axis < 3; axis++)
            s.link[axis] = upload_with_halo(link[axis], &s.grid, 2);
        s.ground = upload_with_halo(ground, &s.grid, 2);
        const cg_smooth_quads_args args = {{0, n[0] * plane / CG_QUAD_CELLS},
                                           s,
                                           {upload_with_halo(x, &s.grid, 4), upload_with_halo(y, &s.grid, 4),
                                            zeros_on_device(4 * length), 2, 3, 0.5F}};
        cg_run_smooth_quads(&device, CG_MAIN, &args);
        const float *out = download(args.step.out, 4 * length);
        for (int64_t at = plane; at < length - plane; at++)
            if (diagonal[at] > 0)
                assert_same_bits(out[at - plane],
                                 2 * x[at] + 0.5F * (y[at] - 3 * ((float)outflow[at] * (1 / (float)diagonal[at]))));
    }
}

int main(int argc, char **argv) {
    open_device(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(scan_gives_the_sums_before_and_wraps_around),
                                       cmocka_unit_test(smoothing_takes_rows_of_any_length),
                                       cmocka_unit_test(pieces_are_the_connected_parts_whoever_joins_first),
                                       cmocka_unit_test(the_last_level_is_inverted),
                                       cmocka_unit_test(quads_are_smoothed_as_their_cells_would_be)};
    return close_device(cmocka_run_group_tests(tests, NULL, NULL));
}
