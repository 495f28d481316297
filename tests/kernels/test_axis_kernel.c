/* The kernel of the reductions along axes, against the serial path's tallies. */
#include "check/tally.h"
#include "kernels/shared/axis.h"
#include "tests/kernels/harness.h"

#include <float.h>

static void assert_expansion_is(const double *record, int first, int end, cg_exact exact) {
    for (int t = first; t < end; t++) {
        assert_true(isfinite(record[t]));
        cg_exact_add(&exact, -record[t]);
    }
    assert_true(cg_exact_scaled(&exact).fraction == 0);
}

static void assert_wide_expansion_is(const double *record, int first, int end, cg_wide exact) {
    for (int t = first; t < end; t++)
        cg_wide_add_term(&exact, cg_term_of_real(-record[t]));
    cg_wide_carry(&exact);
    assert_memory_equal(&exact, &(cg_wide){{0}}, sizeof exact);
}

/* A record may be spoilt by hard values, since the driver then works it out again; it may never be wrong. */
static void check_record(const double *record, cg_record_kind kind, cg_tally expected, bool may_be_spoilt) {
    const cg_stats *stats = expected.stats;
    const int64_t *infinite = expected.weighted ? expected.weighted->infinite : stats->infinities;
    const double infinity =
        (infinite[0] ? -INFINITY : 0) + (infinite[1] ? INFINITY : 0) + (expected.weighted && infinite[2] ? NAN : 0);
    assert_same_bits(record[CG_RECORD_VALID], (double)(stats->cells - stats->nans));
    if (cg_keeps_key(kind)) {
        assert_int_equal(cg_bits_of(record[CG_RECORD_KEY]), stats->extreme[kind == CG_OF_MAX]);
        return;
    }
    assert_same_values(&record[CG_RECORD_INFINITE], &infinity, CGDIST_F64, 1, 0);
    if (cg_record_spoilt(record, kind))
        assert_true(may_be_spoilt);
    if (cg_record_spoilt(record, kind) || infinity != 0)
        return;
    const int squares = cg_squares_at(kind), weights = cg_weights_at(kind);
    assert_expansion_is(record, CG_RECORD_SUM, squares, expected.weighted ? expected.weighted->sum : stats->sum);
    if (expected.weighted) {
        assert_wide_expansion_is(record, squares, weights, expected.weighted->squares);
        assert_expansion_is(record, weights, cg_record_words(kind), expected.weighted->weight);
    } else {
        assert_expansion_is(record, squares, weights, stats->squares);
    }
}

/* Runs of places that fall to random bins, or to none. */
static int32_t *random_bins(uint64_t *counter, cg_binned *in) {
    int32_t *bin = on_host(4 * in->length), *starts = on_host(4 * (in->bins + 1)), *order = on_host(4 * in->length);
    const int64_t longest = pick(counter, 0, 1) ? 2 : 400;
    for (int64_t place = 0; place < in->length; place++)
        bin[place] = place > 0 && pick(counter, 0, longest) ? bin[place - 1] : (int32_t)pick(counter, -1, in->bins - 1);
    for (int32_t b = 0, count = 0; b < in->bins; starts[++b] = count)
        for (int32_t place = 0; place < in->length; place++)
            if (bin[place] == b)
                order[count++] = place;
    in->starts = upload(starts, 4 * (in->bins + 1));
    in->order = upload(order, 4 * in->length);
    return bin;
}

/* Weights that vary along any of the three axes. With `span`, their exponents lie so far apart. */
static double *random_weights(uint64_t *counter, cg_binned *in, int span) {
    const int64_t lengths[3] = {in->outer, in->length, in->inner};
    int64_t count = 1;
    for (int a = 2; a >= 0; a--) {
        in->weight_stride[a] = pick(counter, 0, 2) ? count : 0;
        count *= in->weight_stride[a] ? lengths[a] : 1;
    }
    double *weights = random_values(counter, CGDIST_F64, count, TAME);
    for (int64_t i = 0; i < count; i++)
        weights[i] = pick(counter, 0, 30) ? fmax(DBL_MIN, ldexp(fabs(weights[i]), -(int)pick(counter, 0, span))) : 0;
    in->weights = upload(weights, 8 * count);
    return weights;
}

static void check_records(const cg_axis_args *args, const char *data, const int32_t *bin, const double *weights,
                          bool may_be_spoilt) {
    const cg_binned *in = &args->in;
    const cg_rules rules = {in->type, .squares = cg_square_terms(args->kind) > 0};
    const int64_t results = in->outer * in->bins * in->inner, *stride = in->weight_stride;
    const int words = cg_record_words(args->kind);
    const double *records = download(args->records, cg_record_count(args) * words * 8);
    for (int64_t i = 0; i < results; i++) {
        const int64_t outer = i / in->inner / in->bins, inner = i % in->inner;
        cg_stats stats = {0};
        cg_weighted weighted = {0};
        const cg_tally expected = {&stats, weights ? &weighted : NULL};
        for (int64_t place = 0; place < in->length; place++)
            if (!bin || bin[place] == i / in->inner % in->bins)
                cg_tally_add(
                    expected, &rules, data + ((outer * in->length + place) * in->inner + inner) * cg_size_of(in->type),
                    0, weights ? weights + outer * stride[0] + place * stride[1] + inner * stride[2] : NULL, 0, 1);
        double record[CG_RECORD_MOST] = {0}, part[CG_RECORD_MOST] = {0};
        for (int64_t p = 0; p < args->parts; p++) {
            for (int w = 0; w < words; w++)
                part[w] = records[(w * args->parts + p) * results + i];
            cg_record_merge(record, part, args->kind);
        }
        check_record(record, args->kind, expected, may_be_spoilt);
    }
}

static void run_trial(uint64_t *counter, cg_axis_args *args, const char *data, int span, bool may_be_spoilt) {
    cg_binned *in = &args->in;
    in->data = upload(data, in->outer * in->length * in->inner * cg_size_of(in->type));
    const int32_t *bin = in->bins > 1 ? random_bins(counter, in) : NULL;
    const double *weights = cg_keeps_weights(args->kind) ? random_weights(counter, in, span) : NULL;
    args->records = zeros_on_device(cg_record_count(args) * cg_record_words(args->kind) * 8);
    cg_run_axis(&device, CG_MAIN, args);
    check_records(args, data, bin, weights, may_be_spoilt);
}

TEST(records_are_exact_or_spoilt) {
    static const cgdist_dtype types[] = {CGDIST_F32, CGDIST_F64, CGDIST_I32, CGDIST_I64};
    const int64_t shapes[][3] = {{1, 1, 1},     {3, 37, 5},   {1, 9, 1031}, {67, 301, 1}, {301, 3, 1},
                                 {2, 20011, 1}, {1, 4099, 3}, {2, 131, 33}, {3, 5, 100}};
    uint64_t counter = 4;
    for (int trial = 0; trial < 144 * CG_COUNT(shapes); trial++, end_trial()) {
        const hardness hard = (hardness)(trial / 24 % 3);
        const int64_t *n = shapes[trial / 144];
        cg_axis_args args = {(cg_record_kind)(trial / 4 % 6),
                             {types[trial % 4], n[0], n[1], n[2], trial / 72 % 2 ? pick(&counter, 2, 5) : 1},
                             pick(&counter, 0, 1) ? 1 : pick(&counter, 2, 7)};
        const bool limits = hard == SPECIAL && args.in.type == CGDIST_I64;
        run_trial(&counter, &args, random_values(&counter, args.in.type, n[0] * n[1] * n[2], hard),
                  hard == WIDE ? 1070 : 3, hard == WIDE || limits);
    }
}

/* A GPU adds a few products at a time by a short cut, which holds only while their exponents are close. */
TEST(products_are_exact_on_both_sides_of_the_short_cut) {
    uint64_t counter = 5;
    for (int trial = 0; trial < 200; trial++, end_trial()) {
        cg_axis_args args = {
            CG_OF_WEIGHTED_SUM, {trial % 2 ? CGDIST_F32 : CGDIST_F64, 2, 2000, trial / 2 % 2 ? 9 : 1, 1}, 1};
        const int64_t count = args.in.outer * args.in.length * args.in.inner;
        const int span = trial / 4, of_values = (int)pick(&counter, 0, span);
        void *data = random_values(&counter, args.in.type, count, TAME);
        for (int64_t i = 0; i < count; i++)
            cg_set_real(data, args.in.type, i,
                        ldexp(fabs(cg_get_real(data, args.in.type, i)), pick(&counter, 0, 5) ? 0 : -of_values));
        run_trial(&counter, &args, data, span - of_values, false);
    }
}

int main(int argc, char **argv) {
    open_device(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(records_are_exact_or_spoilt),
                                       cmocka_unit_test(products_are_exact_on_both_sides_of_the_short_cut)};
    return close_device(cmocka_run_group_tests(tests, NULL, NULL));
}
