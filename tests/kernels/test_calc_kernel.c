/* The kernel of expressions against its serial twin, on random programs, shapes and values. */
#include "check/expression.h"
#include "ops/calc/compile.h"
#include "ops/calc/function.h"
#include "ops/calc/types.h"
#include "tests/kernels/harness.h"

enum { INPUTS = 4, TEXT = 4096 };

static const cgdist_dtype types[] = {CGDIST_F32, CGDIST_F64, CGDIST_I32, CGDIST_I64};

/* Each @ stands for an operand. */
static const char *const forms[] = {"(@ + @)",        "(@ - @)",
                                    "(@ * @)",        "(@ / @)",
                                    "(@ % @)",        "(@ ** @)",
                                    "(@ ** 2)",       "(@ ** 3)",
                                    "(-@)",           "abs(@)",
                                    "sqrt(@)",        "exp(@)",
                                    "log(@)",         "log10(@)",
                                    "sin(@)",         "cos(@)",
                                    "tan(@)",         "atan2(@, @)",
                                    "hypot(@, @)",    "min(@, @)",
                                    "max(@, @)",      "floor(@)",
                                    "ceil(@)",        "round(@)",
                                    "isnan(@)",       "(@ < @)",
                                    "(@ >= @)",       "(@ == @)",
                                    "(@ != @)",       "(@ <= @ < @)",
                                    "(@ and @)",      "(@ or not @)",
                                    "where(@, @, @)", "where(@ > @, @, @)"};

static struct {
    cg_syntax syntax;
    cg_expression expression;
    cg_program program;
    cg_box tile, held[CGDIST_MAX_INPUTS];
    void *values[CGDIST_MAX_INPUTS];
} t;

static void write_term(uint64_t *counter, char *text, int depth, int assigned) {
    static const char *const numbers[] = {"0", "1", "3", "0.5", "(-7)", "1e30", "nan", "pi"};
    if (depth > 0)
        for (const char *c = forms[pick(counter, 0, CG_COUNT(forms) - 1)]; *c; c++)
            if (*c == '@')
                write_term(counter, text, (int)pick(counter, 0, depth - 1), assigned);
            else
                cg_append(text, TEXT, "%c", *c);
    else if (pick(counter, 0, 4) == 0)
        cg_append(text, TEXT, "%s", numbers[pick(counter, 0, CG_COUNT(numbers) - 1)]);
    else if (assigned && pick(counter, 0, 2) == 0)
        cg_append(text, TEXT, "r%d", (int)pick(counter, 0, assigned - 1));
    else
        cg_append(text, TEXT, "%c", (char)('a' + pick(counter, 0, INPUTS - 1)));
}

/* With CGDIST_DTYPE_AUTO, each input has a type of its own. */
static void translate(uint64_t *counter, const char *text, cgdist_dtype type) {
    cg_error error = {0};
    cg_referent meanings[CGDIST_MAX_INPUTS];
    for (int i = 0; i < CGDIST_MAX_INPUTS; i++)
        meanings[i] = (cg_referent){NULL, i, type ? type : types[pick(counter, 0, 3)]};
    memset(&t, 0, sizeof t);
    if (!cg_parse_expression(text, &t.syntax, &error) ||
        !cg_settle_types(&t.syntax, meanings, CGDIST_DTYPE_AUTO, &t.expression, &error) ||
        !cg_compile(&t.syntax, &t.expression, &t.program, &error))
        fail_msg("%s: %s", text, error.text);
}

/* An untidy launch has inputs that repeat, and data that are aligned only to their elements. */
static void launch(uint64_t *counter, const cg_box *tile, hardness kind, bool tidy) {
    cg_calc_args *args = &t.program.args;
    t.tile = *tile;
    for (int i = 0; i < args->inputs; i++) {
        const int64_t size = cg_size_of(args->in[i].type), skipped = tidy ? 0 : pick(counter, 0, 1);
        t.held[i] = *tile;
        for (int a = 0; !tidy && a < tile->axes; a++)
            t.held[i].count[a] = pick(counter, 0, 2) ? tile->count[a] : 1;
        const int64_t count = skipped + cg_box_size(&t.held[i]);
        char *values = random_values(counter, args->in[i].type, count, kind);
        t.values[i] = values + skipped * size;
        args->in[i].data = (char *)upload(values, count * size) + skipped * size;
    }
    for (int r = 0; r < t.expression.results; r++) {
        const int64_t size = cg_size_of(cg_result_node(&t.expression, r)->type), skipped = !tidy && r % 2;
        args->out[r] = (char *)zeros_on_device((skipped + cg_box_size(tile) + 1) * size) + skipped * size;
    }
    args->overflow = zeros_on_device(8);
    cg_shape_launch(args, tile, t.held);
    cg_run_calc(&device, CG_MAIN, args);
}

/* Gives whether an integer overflowed. The element after the last must be untouched. */
static bool compare(int trial) {
    const int64_t count = cg_box_size(&t.tile);
    int64_t first_overflow = count;
    for (int r = 0; r < t.expression.results; r++) {
        const cg_node *node = cg_result_node(&t.expression, r);
        const cg_serial_formula formula = {&t.expression,    (int)(node - t.expression.node), &t.tile, t.held, t.values,
                                           cg_function_value};
        void *expected = on_host((count + 1) * cg_size_of(node->type));
        const cg_serial_fault fault = cg_serial_expression(&formula, expected, device.error);
        if (fault.cell >= 0 && !fault.overflow)
            fail_msg("%s: a function is inaccurate at element %lld", t.syntax.text, (long long)fault.cell);
        first_overflow = fault.cell < 0 ? first_overflow : cg_min(first_overflow, fault.cell);
        const int64_t size = cg_size_of(node->type);
        const char *actual = download(t.program.args.out[r], (count + 1) * size);
        assert_same_values(actual, expected, node->type, fault.cell < 0 ? count + 1 : fault.cell, trial);
        const uint64_t nan = size == 4 ? 0x7fc00000 : 0x7ff8000000000000;
        for (int64_t i = 0; i < count; i++)
            if (cg_is_float(node->type) && isnan(cg_get_real(actual, node->type, i)))
                assert_memory_equal(actual + i * size, &nan, (size_t)size);
    }
    const uint64_t overflow = *(uint64_t *)download(t.program.args.overflow, 8);
    if ((overflow ? cg_overflow_element(overflow) : count) != first_overflow)
        fail_msg("%s: the first overflow is at %lld", t.syntax.text, (long long)first_overflow);
    return overflow;
}

TEST(every_operation_in_every_type) {
    uint64_t counter = 0;
    int overflows = 0;
    for (int trial = 0; trial < 12 * CG_COUNT(forms); trial++, end_trial()) {
        char text[TEXT] = "", name = 'a';
        for (const char *c = forms[trial / 12]; *c; c++)
            cg_append(text, TEXT, "%c", *c == '@' ? name++ : *c);
        translate(&counter, text, types[trial % 4]);
        launch(&counter, &(cg_box){1, .count = {pick(&counter, 2000, 3000)}}, (hardness)(trial / 4 % 3), true);
        overflows += compare(trial);
    }
    assert_true(overflows > 10);
}

TEST(random_programs_on_random_shapes) {
    uint64_t counter = 1;
    int overflows = 0;
    for (int trial = 0; trial < 600; trial++, end_trial()) {
        char text[TEXT] = "";
        for (int r = 0, results = (int)pick(&counter, 1, 3); r < results; r++) {
            cg_append(text, TEXT, "r%d = ", r);
            write_term(&counter, text, (int)pick(&counter, 0, 4), r);
            cg_append(text, TEXT, "; ");
        }
        translate(&counter, text, trial % 5 < 4 ? types[trial % 5] : CGDIST_DTYPE_AUTO);
        const int64_t line = trial % 50 == 0 ? 9001
                             : trial % 7 < 2 ? 4 * pick(&counter, 1, 200)
                                             : pick(&counter, 1, 99);
        const cg_box tile = {3, .count = {pick(&counter, 1, 5), pick(&counter, 1, 6), line}};
        launch(&counter, &tile, (hardness)(trial % 3), trial % 4 == 0);
        overflows += compare(trial);
    }
    assert_in_range(overflows, 10, 300);
}

/* Each sum's first term waits in a slot while the rest is worked out. */
TEST(a_program_that_fills_every_slot) {
    uint64_t counter = 2;
    for (int trial = 0; trial < 2; trial++, end_trial()) {
        char text[TEXT] = "";
        const int waiting = CG_MOST_SLOTS - 2;
        for (int i = 0; i < waiting; i++)
            cg_append(text, TEXT, "a * %d + (", i + 2);
        cg_append(text, TEXT, "a * b");
        for (int i = 0; i < waiting; i++)
            cg_append(text, TEXT, ")");
        translate(&counter, text, types[trial]);
        assert_int_equal(t.program.args.slots, CG_MOST_SLOTS);
        launch(&counter, &(cg_box){1, .count = {5000}}, TAME, true);
        assert_false(compare(trial));
    }
}

int main(int argc, char **argv) {
    open_device(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_operation_in_every_type),
                                       cmocka_unit_test(random_programs_on_random_shapes),
                                       cmocka_unit_test(a_program_that_fills_every_slot)};
    return close_device(cmocka_run_group_tests(tests, NULL, NULL));
}
