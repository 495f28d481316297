/* Slabs, tiles, halos and the choice of GPUs, on seeded random cases. */
#include "mpi/binding.h"
#include "mpi/routes.h"
#include "tests/testing.h"

TEST(slabs_cover_the_rows_evenly) {
    uint64_t counter = 0;
    for (int trial = 0; trial < 5000; trial++) {
        const cg_partition p = {pick(&counter, 1, trial % 2 ? 40 : CG_MAX_ELEMENTS), pick(&counter, 1, 9),
                                (int)pick(&counter, 1, 70)};
        assert_int_equal(cg_first_row(&p, 0), 0);
        assert_int_equal(cg_first_row(&p, p.ranks), p.rows);
        for (int rank = 0; rank < p.ranks; rank++) {
            const int64_t rows = cg_row_count(&p, rank), most = cg_row_count(&p, 0);
            assert_true(rows >= 0 && rows <= most && rows > most - 2 * p.grain);
            assert_true(rows == 0 || cg_first_row(&p, rank) % p.grain == 0);
        }
    }
}

TEST(tiles_take_each_element_once_within_the_budget) {
    uint64_t counter = 1;
    for (int trial = 0; trial < 2000; trial++) {
        int64_t lengths[4], grain[4], tile[4], index[CGDIST_MAX_AXES];
        const int axes = (int)pick(&counter, 1, 4);
        for (int a = 0; a < axes; a++) {
            lengths[a] = pick(&counter, 1, 7);
            grain[a] = pick(&counter, 1, 9);
        }
        const cg_box whole = cg_box_of(axes, lengths);
        const cg_partition p = {lengths[cg_split_axis(&whole)], 1, (int)pick(&counter, 1, 9)};
        const int64_t budget = pick(&counter, 1, 200);
        cg_tile_shape(&whole, trial % 2 ? grain : NULL, budget, tile);
        int32_t numbered[7 * 7 * 7 * 7], seen[7 * 7 * 7 * 7] = {0}, part[200];
        for (int i = 0; i < CG_COUNT(numbered); i++)
            numbered[i] = i;
        for (int rank = 0; rank < p.ranks; rank++) {
            const cg_box slab = cg_slab_of(&whole, &p, rank);
            cg_tiling tiling = cg_tiling_of(&slab, tile);
            tiling.first_axis_fastest = trial % 3 == 0;
            for (int64_t t = 0; t < tiling.count; t++) {
                const cg_box box = cg_tile_at(&tiling, t);
                assert_true(cg_box_size(&box) >= 1 && cg_box_size(&box) <= budget);
                cg_box_copy(&box, part, &box, numbered, &whole, sizeof *part);
                for (int64_t i = 0; i < cg_box_size(&box); i++) {
                    cg_box_index(&box, i, index);
                    assert_int_equal(part[i], cg_box_offset(&whole, index));
                    seen[part[i]]++;
                }
            }
        }
        for (int64_t i = 0; i < cg_box_size(&whole); i++)
            assert_int_equal(seen[i], 1);
    }
}

enum { MOST_RANKS = 40, MOST_ROUTES = 160, MOST_CELLS = 1024 };

/* The index of an element of a box, brought back into the whole. */
static int64_t value_at(const cg_box *whole, const cg_box *box, int64_t offset) {
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(box, offset, index);
    for (int a = 0; a < box->axes; a++)
        index[a] = (index[a] + whole->count[a]) % whole->count[a];
    return cg_box_offset(whole, index);
}

/* Plays all the ranks: each packs the indices of what it sends, and each receive must find its own in the matching
 * send's place. Gives the most elements that a rank packs. */
static int64_t check_routes(cg_distribution d) {
    static cg_route routes[MOST_RANKS][MOST_ROUTES];
    static int64_t packs[MOST_RANKS][MOST_CELLS];
    int counts[MOST_RANKS], balance = 0;
    int64_t most = 0;
    for (d.rank = 0; d.rank < d.ranks; d.rank++) {
        const cg_box held = d.held(d.user, d.rank);
        assert_true(cg_find_routes(&d, NULL) <= MOST_ROUTES);
        counts[d.rank] = cg_find_routes(&d, routes[d.rank]);
        most = cg_max(most, cg_pack_routes(routes[d.rank], counts[d.rank]));
        assert_true(most <= MOST_CELLS);
        memset(packs[d.rank], 0xff, sizeof packs[0]);
        for (const cg_route *r = routes[d.rank]; r < routes[d.rank] + counts[d.rank]; r++) {
            const cg_box own = cg_box_intersect(r->way == CG_WRAP ? &r->source : &r->box, &held);
            assert_int_equal(cg_box_size(&own), r->way == CG_RECEIVE ? 0 : cg_box_size(&r->box));
            for (int64_t i = 0; r->way == CG_SEND && !r->shares_pack && i < cg_box_size(&r->box); i++)
                packs[d.rank][r->packed + i] = value_at(&d.whole, &r->box, i);
            balance += (r->way == CG_SEND) - (r->way == CG_RECEIVE);
        }
    }
    assert_int_equal(balance, 0);
    for (int rank = 0; rank < d.ranks; rank++) {
        int next[MOST_RANKS] = {0};
        int64_t missing = 0;
        for (int which = 0; which < d.wants; which++) {
            const cg_box wanted = d.wanted(d.user, rank, which), inside = cg_box_intersect(&wanted, &d.whole);
            const cg_box held = d.held(d.user, rank), own = cg_box_intersect(&wanted, &held);
            missing += cg_box_size(d.periodic ? &wanted : &inside) - cg_box_size(&own);
        }
        for (const cg_route *r = routes[rank]; r < routes[rank] + counts[rank]; r++) {
            const cg_route *send = NULL;
            while (r->way == CG_RECEIVE && !(send && send->way == CG_SEND && send->peer == rank)) {
                assert_true(next[r->peer] < counts[r->peer]);
                send = &routes[r->peer][next[r->peer]++];
            }
            assert_true(!send || cg_box_same_shape(&send->box, &r->box));
            for (int64_t i = 0; r->way != CG_SEND && i < cg_box_size(&r->box); i++, missing--)
                assert_int_equal(send ? packs[r->peer][send->packed + i] : value_at(&d.whole, &r->source, i),
                                 value_at(&d.whole, &r->box, i));
        }
        assert_int_equal(missing, 0);
    }
    return most;
}

TEST(halos_come_whole_from_their_owners) {
    uint64_t counter = 2;
    for (int trial = 0; trial < 1000; trial++) {
        cg_halos halos = {{pick(&counter, 2, 60), 1, (int)pick(&counter, 2, MOST_RANKS)}, .periodic = trial % 2};
        halos.depth = (int)pick(&counter, 1, halos.periodic ? 2 : 32);
        assert_true(check_routes(cg_halo_distribution(&halos, 0)) <= 4 * (int64_t)halos.depth);
    }
}

TEST(ragged_ranges_come_from_their_holders) {
    uint64_t counter = 3;
    for (int trial = 0; trial < 1000; trial++) {
        cg_range held[8], wanted[8];
        cg_ranges ranges = {0, trial % 2, (int)pick(&counter, 1, 8), 1, held, wanted};
        for (int rank = 0; rank < ranges.ranks; rank++) {
            held[rank].begin = ranges.length;
            held[rank].end = ranges.length += pick(&counter, rank == 0, 9);
        }
        for (int rank = 0; rank < ranges.ranks; rank++)
            wanted[rank] =
                (cg_range){pick(&counter, -ranges.length, ranges.length), pick(&counter, 0, 2 * ranges.length)};
        check_routes(cg_range_distribution(&ranges, 0, 0));
        ranges.wanted = NULL;
        const cg_distribution everywhere = cg_range_distribution(&ranges, 0, 0);
        assert_true(cg_all_want_all(&everywhere));
    }
}

/* Rank 3 i + j holds block (i, j) of a grid of 2 x 3 blocks. */
static cg_box block(const void *user, int rank) {
    const int64_t *edge = user;
    return cg_box_2d(rank / 3 * edge[0], edge[0], rank % 3 * edge[1], edge[1]);
}

static cg_box block_with_rim(const void *user, int rank, int which) {
    (void)which;
    const cg_box own = block(user, rank);
    return cg_box_2d(own.start[0] - 2, own.count[0] + 4, own.start[1] - 2, own.count[1] + 4);
}

TEST(a_cut_along_two_axes_gets_its_corners) {
    for (int trial = 0; trial < 32; trial++) {
        const int64_t edge[2] = {1 + trial % 4, 1 + trial / 4 % 4};
        const cg_distribution d = {
            cg_box_2d(0, 2 * edge[0], 0, 3 * edge[1]), trial < 16 ? 0 : 3, 6, 0, 1, block, block_with_rim, edge};
        check_routes(d);
    }
}

TEST(ranks_spread_over_the_gpus_that_they_see) {
    cg_binding round_robin[] = {{0, 2, {7, 8}}, {1, 2, {7, 8}}, {0, 2, {7, 8}}, {1, 2, {7, 8}}};
    cg_assign_gpus(round_robin, 4);
    for (int rank = 0; rank < 4; rank++)
        assert_true(round_robin[rank].gpu == rank / 2 && round_robin[rank].sharing == 1);
    assert_false(cg_gpus_hidden(round_robin, 4));

    cg_binding two_sets[] = {{0, 2, {1, 2}}, {0, 2, {3, 4}}, {0, 2, {1, 2}}, {0, 2, {3, 4}}};
    cg_assign_gpus(two_sets, 4);
    for (int rank = 0; rank < 4; rank++)
        assert_int_equal(two_sets[rank].sharing, 1);
    assert_true(cg_gpus_hidden(two_sets, 4));
    assert_int_equal(cg_needless_sharer(two_sets, 4), -1);

    cg_binding crowded[] = {{0, 2, {2, 3}}, {0, 1, {1}}, {0, 1, {1}}};
    cg_assign_gpus(crowded, 3);
    assert_int_equal(cg_needless_sharer(crowded, 3), 1);

    cg_binding display_first[] = {{0, 2, {CG_UNFIT_GPU, 5}}, {0, 2, {CG_UNFIT_GPU, 5}}};
    cg_assign_gpus(display_first, 2);
    assert_true(display_first[0].gpu == 1 && display_first[1].gpu == 1 && display_first[1].sharing == 2);
    assert_int_equal(cg_needless_sharer(display_first, 2), -1);
}

TEST(threads_never_exceed_the_cores) {
    cg_binding bindings[3] = {0};
    for (size_t core = 0; core < 8; core++) {
        CPU_SET(core, &bindings[0].cores);
        CPU_SET(core, &bindings[1].cores);
        CPU_SET(core + 8, &bindings[2].cores);
    }
    assert_int_equal(cg_core_share(bindings, 3, 0), 4);
    assert_int_equal(cg_core_share(bindings, 3, 2), 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(slabs_cover_the_rows_evenly),
                                       cmocka_unit_test(tiles_take_each_element_once_within_the_budget),
                                       cmocka_unit_test(halos_come_whole_from_their_owners),
                                       cmocka_unit_test(ragged_ranges_come_from_their_holders),
                                       cmocka_unit_test(a_cut_along_two_axes_gets_its_corners),
                                       cmocka_unit_test(ranks_spread_over_the_gpus_that_they_see),
                                       cmocka_unit_test(threads_never_exceed_the_cores)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
