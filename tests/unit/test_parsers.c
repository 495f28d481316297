/* The parsers that we wrote: known cases, and a seeded fuzz run, which the sanitizers watch. CGDIST_FUZZ_ROUNDS makes
 * it longer. */
#include "array/selection.h"
#include "base/machine.h"
#include "cli/arguments.h"
#include "io/codec.h"
#include "io/names.h"
#include "io/read/npy/header.h"
#include "ops/calc/compile.h"
#include "ops/calc/types.h"
#include "tests/testing.h"

#include <stdlib.h>

static int64_t rounds(void) {
    return cg_env_integer("CGDIST_FUZZ_ROUNDS", 30000);
}

TEST(numbers_sizes_and_shapes) {
    cg_number n;
    int64_t value, shape[3];
    assert_true(cg_parse_number("9007199254740993", &n) && n.is_integer && n.integer == INT64_C(9007199254740993));
    assert_true(cg_parse_number("-2.0", &n) && n.is_integer && n.integer == -2);
    assert_true(cg_parse_number("9223372036854775808", &n) && !n.is_integer && n.real == 0x1p63);
    assert_true(cg_parse_integer("1e6", &value) && value == 1000000);
    const char *const refused[] = {"", " 1", "1 ", "1,5", "0x10", "1e999", "1e-999", "--1", "1.2.3"};
    for (int i = 0; i < CG_COUNT(refused); i++)
        assert_false(cg_parse_number(refused[i], &n));
    assert_true(cg_parse_size("1.5G", &value) && value == 3 * CG_GIB / 2);
    assert_true(cg_parse_size("64MiB", &value) && value == 64 * CG_MIB);
    assert_true(cg_parse_size("2kb", &value) && value == 2048);
    assert_false(cg_parse_size("0", &value) || cg_parse_size("-1M", &value) || cg_parse_size("1Q", &value) ||
                 cg_parse_size("9e9T", &value));
    assert_true(cg_parse_shape("3x5", shape, 3) == 2 && shape[1] == 5);
    assert_true(cg_parse_shape("3, 5,7", shape, 3) == 3 && shape[2] == 7);
    assert_true(cg_parse_shape("3,", shape, 3) < 0 && cg_parse_shape("0", shape, 3) < 0 &&
                cg_parse_shape("1,1,1,1", shape, 3) < 0);
}

/* Text of its exact size on the heap, strung together from pieces that mean something to a parser, and from any bytes.
 */
static char *random_text(uint64_t *counter) {
    static const char *const pieces[] = {"0",         "1",       "9223372036854775807",
                                         "-",         "+",       ".",
                                         "e",         ",",       "x",
                                         ":",         ":/",      "/",
                                         "=",         " ",       "K",
                                         "G",         "iB",      "nan",
                                         "inf",       "lo",      "hi",
                                         "all",       "=robin:", "=neumann:",
                                         "=periodic", "--",      "--bc",
                                         "-o",        "--iters", "jacobi",
                                         "reduce",    "%s",      "1e308"};
    char text[6000] = "";
    for (int64_t count = pick(counter, 0, next_bits(counter) % 500 ? 5 : 1500); count > 0; count--)
        if (next_bits(counter) % 8)
            cg_append(text, sizeof text, "%s", pieces[pick(counter, 0, CG_COUNT(pieces) - 1)]);
        else
            cg_append(text, sizeof text, "%c", (char)pick(counter, 1, 255));
    return strdup(text);
}

static void try_every_parser(const char *text) {
    cg_number number, again;
    int64_t value, shape[4];
    if (cg_parse_number(text, &number)) {
        assert_true(cg_parse_number(cg_real_text(number.real).text, &again) &&
                    (again.real == number.real || isnan(number.real)));
        assert_true(!number.is_integer || (double)number.integer == number.real);
    }
    assert_true(!cg_parse_size(text, &value) || value >= 1);
    for (int a = cg_parse_shape(text, shape, 4) - 1; a >= 0; a--)
        assert_true(shape[a] >= 1);
    cgdist_bc bc;
    assert_true(!parse_bc_kind(text, &bc) || bc.kind <= CGDIST_BC_PERIODIC);
    cg_name name;
    cg_error error = {0};
    if (cg_split_output(text, &name, &error))
        assert_true(strncmp(text, name.path, strlen(name.path)) == 0 && name.dataset[0] == '/' &&
                    !strstr(name.dataset, "//"));
    error = (cg_error){0};
    assert_true(cg_split_input(text, &name, &error) == cg_ok(&error));
}

TEST(fuzzed_text) {
    uint64_t counter = 0;
    for (int64_t round = 0; round < rounds(); round += 4) {
        char *words[5] = {"cgdist"};
        for (int i = 1; i < 5; i++)
            try_every_parser(words[i] = random_text(&counter));
        arguments args;
        assert_true(parse_arguments(5, words, &args) == !*args.error.text);
        for (int i = 1; i < 5; i++)
            free(words[i]);
    }
}

/* Gives whether it became a program, of which no operand may then lie outside the slots and the constants. */
static bool try_expression(const char *text, uint64_t *counter) {
    static struct {
        cg_syntax syntax;
        cg_expression expression;
        cg_program program;
    } t;
    static const cg_number number = {-3, -3, true};
    cg_referent referents[CGDIST_MAX_INPUTS];
    for (int i = 0; i < CGDIST_MAX_INPUTS; i++)
        referents[i] = (cg_referent){i == 2 ? &number : NULL, i - (i > 2), (cgdist_dtype)pick(counter, 1, 4)};
    cg_error error = {0};
    memset(&t, 0, sizeof t);
    bool sound =
        cg_parse_expression(text, &t.syntax, &error) &&
        cg_settle_types(&t.syntax, referents, (cgdist_dtype)cg_max(0, pick(counter, -8, 4)), &t.expression, &error);
    t.expression.results = 1;
    sound = sound && cg_compile(&t.syntax, &t.expression, &t.program, &error);
    assert_true(sound ? cg_ok(&error) : strncmp(error.text, "column ", 7) == 0);
    for (int i = 0; sound && i < t.program.args.instructions; i++) {
        const cg_instruction in = t.program.args.instruction[i];
        const int places[] = {in.a, in.b, in.c};
        for (int k = 0; k < 3; k++)
            assert_true(places[k] < t.program.args.slots ||
                        (places[k] >= CG_PREVIOUS && places[k] < CG_CONSTANT + CG_MOST_CONSTANTS));
    }
    return sound;
}

/* Each @ is replaced in turn, so most texts are nearly sound, and the long ones meet the limits. */
TEST(fuzzed_expressions) {
    static const char *const forms[] = {"@ + @",  "@*@",     "@ - @",    "@/@",          "@ % @",    "@**@",
                                        "-@",     "(@)",     "(not @)",  "@ < @",        "@==@",     "@ and @",
                                        "@ or @", "sqrt(@)", "round(@)", "min(@, @, @)", "isnan(@)", "where(@,@,@)",
                                        "a",      "b",       "\xc3\xa9", "c[t.year]",    "1_0.5e-3", "2147483648",
                                        "0",      "nan",     "1e300"};
    enum { BRANCHING = 18 };
    uint64_t counter = 3;
    int64_t tried = 0, accepted = 0;
    for (int64_t round = 0; round < rounds(); round += 4, tried++) {
        char text[CGDIST_MAX_EXPRESSION], rest[sizeof text];
        cg_format(text, sizeof text, round % 3 ? "@" : "a = @; b = @; @");
        int64_t growth = pick(&counter, 0, round % 200 ? 8 : 400);
        for (char *at; (at = strchr(text, '@')); growth--) {
            cg_format(rest, sizeof rest, "%s", at + 1);
            const int64_t form =
                growth > 0 ? pick(&counter, 0, BRANCHING + 3) : pick(&counter, BRANCHING, CG_COUNT(forms) - 1);
            cg_format(at, sizeof text - (size_t)(at - text), "%s%s", forms[form], rest);
        }
        if (round % 8)
            text[pick(&counter, 0, (int64_t)strlen(text) - 1)] = (char)pick(&counter, 0, round % 5 ? 127 : 255);
        char *exact = round % 28 ? strdup(text) : random_text(&counter);
        accepted += try_expression(exact, &counter);
        free(exact);
    }
    assert_in_range(accepted, tried / 5, tried * 4 / 5);
}

/* A sound selection has bytes replaced by ones that mean something, or is cut or repeated. */
TEST(fuzzed_selections) {
    static const char sound[] = "3, -2:90:-4, ..., lat = -3.5..7e1, time=2000-01..2004-12-01T06:30, x=::,";
    static const char meaningful[] = "0019-+:::..,,= e[]T";
    cg_selection s;
    assert_true(cg_parse_selection(sound, &s, &(cg_error){0}) && s.count == 6 && s.choices[1].number[2] == -4);
    assert_string_equal(s.choices[4].part[1], "2004-12-01T06:30");
    uint64_t counter = 3;
    int64_t accepted = 0;
    for (int64_t round = 0; round < rounds(); round++) {
        char whole[40 * sizeof sound] = "";
        for (int64_t copies = round % 64 ? 1 : pick(&counter, 2, 40); copies > 0; copies--)
            cg_append(whole, sizeof whole, "%s", sound + pick(&counter, 0, 1) * pick(&counter, 0, sizeof sound - 2));
        for (int64_t edits = pick(&counter, 0, 3), length = (int64_t)strlen(whole); edits > 0; edits--)
            whole[pick(&counter, 0, length - 1)] = meaningful[pick(&counter, 0, sizeof meaningful - 1)];
        char *text = round % 8 ? strdup(whole) : random_text(&counter);
        cg_error error = {0};
        const bool parsed = cg_parse_selection(text, &s, &error);
        assert_true(parsed == cg_ok(&error) && s.count <= CG_MOST_CHOICES);
        for (const cg_choice *c = s.choices; parsed && c < s.choices + s.count; c++) {
            assert_true(c->form == CG_VALUE_RANGE ? c->axis != NULL : c->number[2] != 0);
            assert_true(strstr(text, c->part[0]) && strstr(text, c->part[1]) && strstr(text, c->part[2]));
        }
        accepted += parsed;
        free(text);
    }
    assert_true(accepted > 0 && accepted < rounds());
}

TEST(lzf_decodes_literals_and_overlapping_references) {
    const uint8_t stream[] = {2, 'a', 'b', 'c', 0x20, 2, 0xe0, 1, 0};
    char out[17] = "";
    assert_int_equal(cg_lzf_decode(stream, sizeof stream, out, 16), 16);
    assert_string_equal(out, "abcabccccccccccc");
    assert_int_equal(cg_lzf_decode(stream, sizeof stream, out, 15), -1);
    assert_int_equal(cg_lzf_decode(stream, sizeof stream - 1, out, 16), -1);
    assert_int_equal(cg_lzf_decode(stream + 4, 2, out, 16), -1);
}

TEST(fuzzed_chunks) {
    uint64_t counter = 1;
    for (int64_t round = 0; round < rounds(); round++) {
        const int64_t bytes = pick(&counter, 1, 40), room = pick(&counter, 40, 600);
        uint8_t *in = malloc((size_t)bytes), *out = malloc((size_t)room), back[40];
        for (int64_t i = 0; i < bytes; i++)
            in[i] = (uint8_t)(next_bits(&counter) % (next_bits(&counter) % 4 ? 4 : 256));
        assert_true(cg_lzf_decode(in, bytes, out, room) <= room);
        const int64_t size = pick(&counter, 1, 9);
        cg_shuffle(in, bytes, out, size, false);
        cg_shuffle(out, bytes, back, size, true);
        assert_memory_equal(in, back, (size_t)bytes);
        free(in);
        free(out);
    }
}

/* A sound header has bytes replaced, or is cut. It lies on the heap at its exact size. */
TEST(fuzzed_npy_headers) {
    static const char sound[] = "\x93NUMPY\1\0\x40\0{'descr': '>i2', 'fortran_order': True, 'shape': (30, 5L, 7), } \n";
    static const char meaningful[] = "{}()[]'\",: 0199L<>|=fibOV\1\2";
    cg_npy_header h;
    assert_null(cg_parse_npy_header(sound, sizeof sound, &h));
    assert_true(h.kind == CG_I16 && h.big_endian && h.fortran_order && h.axes == 3 && h.shape[0] == 30 &&
                h.offset == 74);
    uint64_t counter = 2;
    int64_t accepted = 0;
    for (int64_t round = 0; round < rounds(); round++) {
        const int64_t bytes = round % 4 ? (int64_t)sizeof sound - 1 : pick(&counter, 1, sizeof sound - 1);
        char *head = malloc((size_t)bytes);
        assert_non_null(head);
        memcpy(head, sound, (size_t)bytes);
        for (int64_t edits = pick(&counter, 1, 3); edits > 0; edits--) {
            const int64_t at = pick(&counter, 0, bytes - 1), run = next_bits(&counter) % 8 ? 1 : pick(&counter, 1, 30);
            memset(head + at,
                   round % 3 ? meaningful[pick(&counter, 0, sizeof meaningful - 1)] : (char)next_bits(&counter),
                   (size_t)cg_min(run, bytes - at));
        }
        if (round % 8 == 0 && bytes > 10)
            head[8] = (char)(bytes - 10); /* so that the text ends where the memory does */
        if (!cg_parse_npy_header(head, bytes, &h)) {
            accepted++;
            assert_true(h.offset <= bytes && h.axes <= CGDIST_MAX_AXES && h.kind <= CG_LONG_DOUBLE);
            for (int a = 0; a < h.axes; a++)
                assert_true(h.shape[a] >= 0);
        }
        free(head);
    }
    assert_true(accepted > 0 && accepted < rounds() / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_sizes_and_shapes),
                                       cmocka_unit_test(fuzzed_text),
                                       cmocka_unit_test(fuzzed_selections),
                                       cmocka_unit_test(fuzzed_expressions),
                                       cmocka_unit_test(lzf_decodes_literals_and_overlapping_references),
                                       cmocka_unit_test(fuzzed_chunks),
                                       cmocka_unit_test(fuzzed_npy_headers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
