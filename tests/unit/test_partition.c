/* Slabs, tiles, halos and the choice of GPUs, on seeded random cases. */
#include "mpi/binding.h"
#include "mpi/halo.h"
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

/* The row of the whole grid that the matching send starts at. */
static int64_t row_sent(const cg_partition *p, int receiver, const cg_halo_part *part, int earlier, int depth,
                        bool periodic) {
    cg_halo_part sent[CG_MOST_HALO_PARTS];
    const int count = cg_halo_parts(p, part->peer, depth, periodic, sent);
    for (const cg_halo_part *s = sent; s < sent + count; s++)
        if (s->send && s->peer == receiver && s->side == part->side && earlier-- == 0) {
            assert_true(s->rows == part->rows && s->row >= 0 && s->row + s->rows <= cg_row_count(p, part->peer));
            return cg_first_row(p, part->peer) + s->row;
        }
    return -1;
}

TEST(halos_come_whole_from_their_owners) {
    uint64_t counter = 2;
    for (int trial = 0; trial < 3000; trial++) {
        const bool periodic = trial % 2;
        const cg_partition p = {pick(&counter, 2, 60), 1, (int)pick(&counter, 2, 40)};
        const int depth = (int)pick(&counter, 1, periodic ? 2 : CG_MOST_HALO);
        int64_t balance = 0;
        for (int rank = 0; rank < p.ranks; rank++) {
            cg_halo_part parts[CG_MOST_HALO_PARTS];
            const int count = cg_halo_parts(&p, rank, depth, periodic, parts);
            const int64_t first = cg_first_row(&p, rank), rows = cg_row_count(&p, rank);
            int64_t received = 0;
            for (int i = 0; i < count; i++) {
                int earlier = 0;
                for (int j = 0; j < i; j++)
                    earlier += !parts[j].send && parts[j].peer == parts[i].peer && parts[j].side == parts[i].side;
                balance += parts[i].send ? 1 : -1;
                received += parts[i].send ? 0 : parts[i].rows;
                if (!parts[i].send)
                    assert_int_equal(row_sent(&p, rank, &parts[i], earlier, depth, periodic),
                                     (first + parts[i].row + p.rows) % p.rows);
            }
            assert_int_equal(received, rows == 0  ? 0
                                       : periodic ? 2 * (int64_t)depth
                                                  : cg_min(depth, first) + cg_min(depth, p.rows - first - rows));
        }
        assert_int_equal(balance, 0);
    }
}

TEST(ranks_spread_over_the_gpus_that_they_see) {
    cg_seat round_robin[] = {{0, 2, {7, 8}}, {1, 2, {7, 8}}, {0, 2, {7, 8}}, {1, 2, {7, 8}}};
    cg_assign_gpus(round_robin, 4);
    for (int rank = 0; rank < 4; rank++)
        assert_true(round_robin[rank].gpu == rank / 2 && round_robin[rank].sharing == 1);
    assert_false(cg_gpus_hidden(round_robin, 4));

    cg_seat two_sets[] = {{0, 2, {1, 2}}, {0, 2, {3, 4}}, {0, 2, {1, 2}}, {0, 2, {3, 4}}};
    cg_assign_gpus(two_sets, 4);
    for (int rank = 0; rank < 4; rank++)
        assert_int_equal(two_sets[rank].sharing, 1);
    assert_true(cg_gpus_hidden(two_sets, 4));
    assert_int_equal(cg_needless_sharer(two_sets, 4), -1);

    cg_seat crowded[] = {{0, 2, {2, 3}}, {0, 1, {1}}, {0, 1, {1}}};
    cg_assign_gpus(crowded, 3);
    assert_int_equal(cg_needless_sharer(crowded, 3), 1);
}

TEST(threads_never_exceed_the_cores) {
    cg_seat seats[3] = {0};
    for (size_t core = 0; core < 8; core++) {
        CPU_SET(core, &seats[0].cores);
        CPU_SET(core, &seats[1].cores);
        CPU_SET(core + 8, &seats[2].cores);
    }
    assert_int_equal(cg_core_share(seats, 3, 0), 4);
    assert_int_equal(cg_core_share(seats, 3, 2), 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slabs_cover_the_rows_evenly), cmocka_unit_test(tiles_take_each_element_once_within_the_budget),
        cmocka_unit_test(halos_come_whole_from_their_owners),
        cmocka_unit_test(ranks_spread_over_the_gpus_that_they_see), cmocka_unit_test(threads_never_exceed_the_cores)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
