/* Every operation gives the bits of one CPU rank that the serial path has checked in full, whatever the ranks, the
 * device, the transport and the memory. That rank in turn gives the bits that were released.
 *
 *   test_same_bits cpu|gpu auto|cuda-aware|staged [small]
 *
 * Where that device or transport is not to be had, it exits as tests/require.h says. */
#include "tests/ranks/released.h"
#include "tests/require.h"

#define F32 CGDIST_F32
#define F64 CGDIST_F64

static cgdist_context *reference, *roomy, *cramped;
static bool only_small, on_gpu, only_listing;

static void compare(test_case c) {
    int64_t size = 1;
    for (int a = 0; a < 4 && c.shape[a]; a++)
        size *= c.shape[a];
    if (only_small && size > 70000 && c.parameter != 25)
        return;
    if (only_small && (c.traits & TO_TOLERANCE))
        c.parameter = 2;
    if (only_listing) {
        note_released_case(&c);
        return;
    }
    cgdist_options options;
    CGDIST_INIT(cgdist_options, &options);
    options.check = CGDIST_CHECK_FULL;
    const outcome expected = reference ? run_case(reference, &c, &options, NULL) : (outcome){0};
    assert_everywhere(expected.status != CGDIST_ERROR && expected.status != CGDIST_CHECK_FAILED, case_name(&c),
                      cgdist_error(reference));
    const char *change = reference ? change_since_release(&c, &expected) : NULL;
    assert_everywhere(!change, case_name(&c), change);
    options.check = CGDIST_CHECK_SAMPLE;
    for (int i = 0; i < ((c.kind < SOLVE || c.kind == CALC) && size < 20000 && cramped ? 2 : 1); i++) {
        cgdist_context *context = i ? cramped : roomy;
        const outcome actual = run_case(context, &c, &options, NULL);
        assert_everywhere(!reference || memcmp(actual.digest, expected.digest, sizeof actual.digest) == 0,
                          case_name(&c), actual.status == expected.status ? "the bits differ" : cgdist_error(context));
    }
}

TEST(arithmetic) {
    for (int type = F32; type <= CGDIST_I64; type++)
        for (int op = CGDIST_ADD; op <= CGDIST_DIV; op++) {
            compare((test_case){ARITHMETIC, op, (cgdist_dtype)type, {3, 5}, NUMBER, 0});
            compare((test_case){ARITHMETIC, op, (cgdist_dtype)type, {1, 13, 7, 19}, type <= F64 ? WIDE : 0, 0});
        }
    compare((test_case){ARITHMETIC, CGDIST_ADD, F64, {70001, 3}, 0, 0});
    compare((test_case){ARITHMETIC, CGDIST_ADD, F32, {3, 70001}, 0, 0});
    compare((test_case){ARITHMETIC, CGDIST_ADD, F32, {1}, 0, 0});
}

TEST(expressions) {
    for (int type = F32; type <= CGDIST_I64; type++)
        for (int text = 0; text < 3; text++)
            compare((test_case){CALC, text, (cgdist_dtype)type, {11, 7, 36}, type <= F64 && text ? WIDE : 0, text});
    compare((test_case){CALC, 0, F64, {3, 20001}, WIDE, 0});
}

TEST(products) {
    for (int type = F32; type <= CGDIST_I64; type++) {
        for (int flags = 0; flags < 4; flags++)
            compare(
                (test_case){MATMUL, flags, (cgdist_dtype)type, {17, 23, 11}, flags == 3 && type <= F64 ? WIDE : 0, 0});
        compare((test_case){MATMUL, 0, (cgdist_dtype)type, {1, 40, 9}, 0, 0});
        compare((test_case){MATMUL, 0, (cgdist_dtype)type, {9, 1, 1}, 0, 0});
        compare((test_case){MATMUL, 0, (cgdist_dtype)type, {259, 301, 263}, 0, 0});
    }
    compare((test_case){MATMUL, CGDIST_TRANS_A, F64, {3, 70001, 3}, 0, 0});
    compare((test_case){MATMUL, 0, F32, {70001, 3, 2}, 0, 0});
}

TEST(sliced_products) {
    for (int type = F32; type <= CGDIST_I64; type++) {
        for (int flags = 0; flags < 4; flags++)
            compare((test_case){MATMUL,
                                CGDIST_SLICED | flags,
                                (cgdist_dtype)type,
                                {17, 53, 11},
                                flags % 2 && type <= F64 ? WIDE : 0,
                                0});
        compare((test_case){MATMUL, CGDIST_SLICED, (cgdist_dtype)type, {1, 40, 9}, 0, 0});
        compare((test_case){MATMUL, CGDIST_SLICED, (cgdist_dtype)type, {131, 301, 139}, 0, 0});
    }
    compare((test_case){MATMUL, CGDIST_SLICED | CGDIST_TRANS_A, F64, {3, 70001, 3}, 0, 0});
}

TEST(reductions) {
    for (int type = F32; type <= CGDIST_I64; type++)
        for (unsigned traits = 0; traits <= WIDE; traits++) {
            compare((test_case){REDUCE, 127, (cgdist_dtype)type, {3, 5}, traits, 0});
            compare((test_case){REDUCE, 127, (cgdist_dtype)type, {101, 167}, traits, 0});
            compare((test_case){REDUCE, 31, (cgdist_dtype)type, {101, 167}, traits, 0});
            compare((test_case){REDUCE, 31, (cgdist_dtype)type, {3, 70001}, traits, 0});
            compare((test_case){DIFF, 0, (cgdist_dtype)type, {41, 67}, traits, 0});
        }
}

TEST(reductions_along_an_axis) {
    for (int type = F32; type <= CGDIST_I64; type++)
        for (int op = CGDIST_SUM; op <= CGDIST_NORM2; op++) {
            compare((test_case){AXIS, op, (cgdist_dtype)type, {9, 4, 6}, (unsigned)op % 2 * WIDE, (type + op) % 3});
            compare((test_case){
                AXIS, op, (cgdist_dtype)type, {300, 77}, op == CGDIST_STD && type <= F64 ? WIDE : 0, (type + op) % 2});
        }
    compare((test_case){AXIS, CGDIST_SUM, F64, {70001, 3}, 0, 0});
    compare((test_case){AXIS, CGDIST_MEAN, F32, {70001, 3}, 0, 1});
    for (int op = CGDIST_SUM; op <= CGDIST_NORM2; op++)
        compare((test_case){AXIS, op, op % 3 ? F32 : CGDIST_I64, {2, 70001}, WIDE * (op != CGDIST_SUM), 1});
    compare((test_case){AXIS, CGDIST_SUM, F64, {5000}, WIDE, 0});
}

TEST(reductions_with_weights_groups_and_quantiles) {
    for (int op = CGDIST_SUM; op <= CGDIST_PERCENTILE; op++) {
        const bool weighs = op == CGDIST_SUM || op == CGDIST_MEAN || op == CGDIST_STD || op == CGDIST_VAR;
        for (int axes = 1; axes < 8; axes++) {
            const cgdist_dtype type = (cgdist_dtype)(F32 + (op + axes) % 4);
            const unsigned traits = (weighs && axes % 3 ? COEF | VOIDS : 0) | (axes % 2 ? NUMBER : 0) |
                                    (type <= F64 && (op + axes) % 3 == 0 ? WIDE : 0);
            compare((test_case){AXES, op, type, {23, 5, 37}, traits, axes});
        }
    }
    compare((test_case){AXES, CGDIST_MEAN, F32, {3, 190, 370}, COEF, 6});
    compare((test_case){AXES, CGDIST_VAR, F64, {700, 3, 100}, NUMBER, 1});
    compare((test_case){AXES, CGDIST_MEDIAN, F64, {3, 70001}, 0, 3});
}

/* A GPU streams only through grids as wide as the third. Its 25 sweeps end in a pass that is not full. */
TEST(plain_sweeps) {
    static const unsigned traits[] = {0, NUMBER, SOURCE, RELAXED, SOURCE | RELAXED};
    for (int type = F32; type <= F64; type++)
        for (int method = CGDIST_JACOBI; method <= CGDIST_GAUSS_SEIDEL; method++)
            for (int t = 0; t < CG_COUNT(traits); t += only_small ? 4 : 1) {
                compare((test_case){SOLVE, method, (cgdist_dtype)type, {1, 90, 131}, traits[t], 27});
                compare((test_case){SOLVE, method, (cgdist_dtype)type, {23, 41, 70}, traits[t], 7});
                compare((test_case){SOLVE,
                                    method,
                                    (cgdist_dtype)type,
                                    {only_small ? 5 : 233, !on_gpu      ? 301
                                                           : only_small ? 30011
                                                                        : 4001},
                                    traits[t],
                                    25});
            }
    compare((test_case){SOLVE, CGDIST_JACOBI, F64, {3, 5}, 0, 30});
    compare((test_case){SOLVE, CGDIST_JACOBI, F64, {2, 2}, 0, 3});
    compare((test_case){SOLVE, CGDIST_JACOBI, F64, {70001, 3}, 0, 26});
    compare((test_case){SOLVE, CGDIST_JACOBI, F32, {3, 70001}, 0, 26});
    compare((test_case){SOLVE, CGDIST_JACOBI, F64, {3, 3, 3}, NUMBER, 1});
    compare((test_case){SOLVE, CGDIST_JACOBI, F32, {9, 70, 263}, 0, 9});
    compare((test_case){SOLVE, CGDIST_JACOBI, F64, {17, 19}, NUMBER | TO_TOLERANCE, 5000});
    compare((test_case){SOLVE, CGDIST_GAUSS_SEIDEL, F64, {9, 8, 7}, RELAXED | TO_TOLERANCE, 50});
}

TEST(general_problems) {
    static const unsigned traits[] = {FIXED | SOURCE,
                                      COEF | MIXED_FACES | UNEQUAL | NUMBER,
                                      COEF | VOIDS | FIXED | MIXED_FACES | CELLS,
                                      PERIODIC | RELAXED,
                                      MIXED_FACES | PERIODIC | CELLS | SOURCE | RELAXED,
                                      COEF | VOIDS | PERIODIC};
    for (int t = 0; t < CG_COUNT(traits); t++)
        for (int method = CGDIST_JACOBI; method <= CGDIST_MULTIGRID_CG; method++) {
            const unsigned stopping = method == CGDIST_MULTIGRID_CG ? TO_TOLERANCE : 0;
            compare((test_case){SOLVE, method, t % 2 ? F32 : F64, {31, 38}, traits[t] | stopping, stopping ? 99 : 6});
            compare((test_case){SOLVE, method, F64, {5, 12, 9}, traits[t], 3});
        }
}

/* Long enough for full passes by the uniform and the linked rule, whose halos then come from several ranks, or from all
 * the way around a periodic axis. */
TEST(fused_general_sweeps) {
    static const unsigned traits[] = {MIXED_FACES | UNEQUAL,
                                      FIXED | PERIODIC | SOURCE | RELAXED,
                                      FIXED | MIXED_FACES | CELLS | NUMBER,
                                      COEF | VOIDS | MIXED_FACES | CELLS,
                                      COEF | FIXED | PERIODIC | SOURCE | RELAXED,
                                      ABSORB | ALONG | MIXED_FACES | SOURCE,
                                      COEF | ABSORB | ALONG | PERIODIC};
    for (int t = 0; t < CG_COUNT(traits); t++)
        for (int method = CGDIST_JACOBI; method <= CGDIST_GAUSS_SEIDEL; method++) {
            const cgdist_dtype type = (t + method) % 2 ? F32 : F64;
            compare(
                (test_case){SOLVE, method, type, {t % 2 ? 7 : 105, on_gpu && !only_small ? 1001 : 45}, traits[t], 26});
            compare((test_case){SOLVE,
                                method,
                                type,
                                {t % 2 ? 27 : 3, on_gpu && !only_small ? 91 : 9, on_gpu && !only_small ? 131 : 11},
                                traits[t],
                                5});
        }
}

/* Large enough for several levels to be cut into slabs. */
TEST(multigrid) {
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {65, 67}, NUMBER | TO_TOLERANCE, 20});
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {20, 33, 18}, SOURCE | TO_TOLERANCE, 20});
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {3, 5}, 0, 4});
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {3, 30011}, SOURCE, 2});
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {1013, 1103}, SOURCE, 2});
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {701, 403}, COEF | FIXED | MIXED_FACES | PERIODIC, 2});
}

/* Among these are slabs that are empty, that hold only a wall, and that pass their chains on in several batches. */
TEST(transform) {
    static const unsigned traits[] = {SOURCE, SEPARABLE | UNEQUAL | NUMBER, SEPARABLE | CELLS | SOURCE, PERIODIC,
                                      SEPARABLE | PERIODIC | SOURCE};
    static const int64_t shapes[][3] = {{37, 150}, {3, 5}, {19, 12, 23}, {2, 3, 4}};
    for (int t = 0; t < CG_COUNT(traits); t++)
        for (int s = 0; s < CG_COUNT(shapes); s++)
            compare((test_case){SOLVE,
                                CGDIST_TRANSFORM,
                                (s + t) % 3 ? F64 : F32,
                                {shapes[s][0], shapes[s][1], shapes[s][2]},
                                traits[t],
                                1 + t % 2});
    compare((test_case){SOLVE, CGDIST_TRANSFORM, F64, {9, 4301}, SOURCE | TO_TOLERANCE, 5});
    compare((test_case){SOLVE, CGDIST_TRANSFORM, F64, {5, 141, 263}, SOURCE | TO_TOLERANCE, 5});
}

/* With a phase left out, the pores barely connect, so there are regions of every kind and many cross the seams. */
TEST(conductivity) {
    compare((test_case){CONDUCTIVITY, 1, F64, {23, 19, 70}, COEF | VOIDS | NUMBER | TO_TOLERANCE, 99});
    compare((test_case){CONDUCTIVITY, 0, F64, {11, 14, 9}, COEF | VOIDS | NUMBER | PERIODIC | TO_TOLERANCE, 99});
    compare((test_case){CONDUCTIVITY, 0, F64, {90, 600}, COEF | VOIDS | NUMBER | TO_TOLERANCE, 99});
    compare((test_case){CONDUCTIVITY, -1, F64, {5, 45}, COEF | PERIODIC | TO_TOLERANCE, 99});
    compare((test_case){CONDUCTIVITY, 1, F64, {41, 37}, COEF | VOIDS | PERIODIC | TO_TOLERANCE, 99});
}

TEST(absorption_and_a_k_for_each_axis) {
    static const unsigned traits[] = {
        ABSORB | ALONG | SOURCE | FIXED | ELECTRODES, COEF | ABSORB | MIXED_FACES | CELLS | UNEQUAL,
        COEF | VOIDS | ALONG | PERIODIC | FIXED | ELECTRODES, COEF | CUT | ALONG | SEPARABLE};
    for (int t = 0; t < CG_COUNT(traits); t++)
        for (int method = CGDIST_JACOBI; method <= CGDIST_MULTIGRID_CG; method++) {
            const unsigned quiet = traits[t] & CUT ? VOIDS : 0; /* which leaves no source in a region that is cut off */
            const unsigned stopping = method == CGDIST_MULTIGRID_CG ? TO_TOLERANCE : 0;
            compare((test_case){SOLVE, method, t % 2 ? F32 : F64, {31, 38}, traits[t] | quiet, 6});
            compare((test_case){SOLVE, method, F64, {9, 12, 37}, traits[t] | quiet | stopping, stopping ? 99 : 3});
        }
    compare((test_case){SOLVE, CGDIST_TRANSFORM, F64, {19, 12, 23}, ABSORB | ALONG | SEPARABLE | SOURCE, 1});
    compare((test_case){SOLVE, CGDIST_TRANSFORM, F64, {37, 50}, CUT | SOURCE, 1});
}

TEST(heat) {
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {31, 38}, STEPS | COEF | VOIDS | PERIODIC | SOURCE, 5});
    compare((test_case){SOLVE,
                        CGDIST_MULTIGRID_CG,
                        F32,
                        {9, 12, 37},
                        STEPS | COEF | ABSORB | ALONG | FIXED | ELECTRODES | MIXED_FACES,
                        3});
    compare((test_case){SOLVE, CGDIST_MULTIGRID_CG, F64, {3, 5}, STEPS | NUMBER, 1});
    compare((test_case){SOLVE, CGDIST_TRANSFORM, F64, {19, 12, 23}, STEPS | SEPARABLE | CELLS | ABSORB, 4});
    compare((test_case){SOLVE, CGDIST_AUTO_METHOD, F64, {37, 150}, STEPS | PERIODIC | CUT | SOURCE, 4});
}

static const struct CMUnitTest operations[] = {cmocka_unit_test(arithmetic),
                                               cmocka_unit_test(expressions),
                                               cmocka_unit_test(products),
                                               cmocka_unit_test(sliced_products),
                                               cmocka_unit_test(reductions),
                                               cmocka_unit_test(reductions_along_an_axis),
                                               cmocka_unit_test(reductions_with_weights_groups_and_quantiles),
                                               cmocka_unit_test(plain_sweeps),
                                               cmocka_unit_test(general_problems),
                                               cmocka_unit_test(fused_general_sweeps),
                                               cmocka_unit_test(multigrid),
                                               cmocka_unit_test(conductivity),
                                               cmocka_unit_test(transform),
                                               cmocka_unit_test(absorption_and_a_k_for_each_axis),
                                               cmocka_unit_test(heat)};

TEST(every_released_digest_has_its_case) {
    only_listing = true;
    for (int variant = 0; variant < 4; variant++) {
        only_small = variant & 1;
        on_gpu = variant & 2;
        for (int i = 0; i < CG_COUNT(operations); i++)
            operations[i].test_func(NULL);
    }
    const char *lost = released_line_without_case();
    if (lost)
        fail_msg("no case is %s", lost);
}

/* Gives 0, or the status to exit with. */
static int try_device(cgdist_device device, cgdist_transport transport) {
    cgdist_config config;
    cgdist_context *context = NULL;
    CGDIST_INIT(cgdist_config, &config);
    config.device = device;
    config.transport = transport;
    const int status =
        cgdist_create(MPI_COMM_WORLD, &config, &context) == CGDIST_OK ? 0 : exit_without_gpu(cgdist_error(context));
    cgdist_destroy(context);
    return status;
}

int main(int argc, char **argv) {
    const int rank = start_ranks(&argc, &argv);
    if (argc < 3)
        return 2;
    const cgdist_device device = strcmp(argv[1], "gpu") == 0 ? CGDIST_DEVICE_GPU : CGDIST_DEVICE_CPU;
    const cgdist_transport transport = strcmp(argv[2], "staged") == 0 ? CGDIST_TRANSPORT_STAGED
                                       : strcmp(argv[2], "auto") == 0 ? CGDIST_TRANSPORT_AUTO
                                                                      : CGDIST_TRANSPORT_CUDA_AWARE;
    only_small = argc > 3;
    int failures = try_device(device, transport);
    if (!failures) {
        const struct CMUnitTest records[] = {cmocka_unit_test(every_released_digest_has_its_case)};
        reference = rank == 0 ? connect_or_abort(MPI_COMM_SELF, CGDIST_DEVICE_CPU, CGDIST_TRANSPORT_AUTO, 0) : NULL;
        roomy = connect_or_abort(MPI_COMM_WORLD, device, transport, 0);
        on_gpu = cgdist_rank_binding(roomy, 0)->multiprocessors > 0;
        cramped = only_small ? NULL : connect_or_abort(MPI_COMM_WORLD, device, transport, 48 * CG_KIB);
        failures = cmocka_run_group_tests(operations, NULL, NULL);
        failures += cmocka_run_group_tests(records, NULL, NULL);
        cgdist_destroy(cramped);
        cgdist_destroy(roomy);
        cgdist_destroy(reference);
    }
    MPI_Finalize();
    return failures;
}
