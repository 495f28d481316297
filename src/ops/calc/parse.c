/* Recursive descent, with Python's precedence. After an error the parser sees the end of the text, and so unwinds. */
#include "ops/calc/parse.h"

enum { EXCERPT = 24, ANY_NUMBER = -1 };

static const struct {
    const char *name;
    int op, operands;
} functions[] = {{"abs", CG_OP_ABS, 1},      {"sqrt", CG_OP_SQRT, 1},        {"exp", CG_OP_EXP, 1},
                 {"log", CG_OP_LOG, 1},      {"log10", CG_OP_LOG10, 1},      {"sin", CG_OP_SIN, 1},
                 {"cos", CG_OP_COS, 1},      {"tan", CG_OP_TAN, 1},          {"atan2", CG_OP_ATAN2, 2},
                 {"hypot", CG_OP_HYPOT, 2},  {"min", CG_OP_MIN, ANY_NUMBER}, {"max", CG_OP_MAX, ANY_NUMBER},
                 {"floor", CG_OP_FLOOR, 1},  {"ceil", CG_OP_CEIL, 1},        {"round", CG_OP_ROUND, 1},
                 {"isnan", CG_OP_IS_NAN, 1}, {"where", CG_OP_WHERE, 3}};

static const struct {
    const char *name;
    double value;
} constants[] = {{"pi", M_PI}, {"nan", NAN}, {"inf", INFINITY}};

/* What people bring from other languages. */
static const struct {
    const char *word, *instead;
} hints[] = {{"^", "** for a power"},
             {"//", "floor(a / b)"},
             {"&", "and"},
             {"|", "or"},
             {"~", "not"},
             {"!", "not"},
             {"=", "== to compare"},
             {"if", "where(condition, a, b)"},
             {"?", "where(condition, a, b)"}};

typedef struct {
    cg_syntax *syntax;
    cg_error *error;
    int at, depth;
} parser;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Not by the locale; all of UTF-8 beyond ASCII counts as letters. */
static bool is_letter(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || (unsigned char)c >= 0x80;
}

static bool continues_character(char c) {
    return ((unsigned char)c & 0xc0) == 0x80;
}

static int word_length(const char *text) {
    const bool number = is_digit(text[0]) || (text[0] == '.' && is_digit(text[1]));
    int n = 0;
    while (is_letter(text[n]) || is_digit(text[n]) ||
           (number && (text[n] == '.' || (n > 0 && (text[n] == '+' || text[n] == '-') && (text[n - 1] | 32) == 'e'))))
        n++;
    if (n > 0 || !text[0])
        return n;
    return 1 + (strchr("*/", text[0]) ? text[1] == text[0] : strchr("<>=!", text[0]) && text[1] == '=');
}

cg_text cg_word_at(const cg_syntax *syntax, int at) {
    cg_text word;
    cg_format(word.text, sizeof word.text, "%.*s", word_length(syntax->text + at), syntax->text + at);
    return word;
}

bool cg_fail_at(const cg_syntax *syntax, int at, cg_error *error, const char *format, ...) {
    char what[CG_ERROR_TEXT];
    va_list args;
    va_start(args, format);
    cg_vformat(what, sizeof what, format, args);
    va_end(args);
    if (syntax->ours)
        return cg_fail(error, "%s", what);
    const char *rest = syntax->text + at;
    int column = 1, shown = 0;
    for (int i = 0; i < at; i++)
        column += !continues_character(syntax->text[i]);
    while ((unsigned char)rest[shown] >= ' ' && (shown < EXCERPT || continues_character(rest[shown])))
        shown++;
    if (!*rest)
        return cg_fail(error, "column %d, the end of the expression: %s", column, what);
    return cg_fail(error, "column %d of the expression, at '%.*s%s': %s", column, shown, rest, rest[shown] ? "..." : "",
                   what);
}

static bool is_keyword(const char *name) {
    for (int i = 0; i < CG_COUNT(constants); i++)
        if (strcmp(name, constants[i].name) == 0)
            return true;
    return strcmp(name, "and") == 0 || strcmp(name, "or") == 0 || strcmp(name, "not") == 0;
}

bool cg_is_input_name(const char *name) {
    return is_letter(*name) && strlen(name) < CG_NAME_BYTES && !name[word_length(name)] && !is_keyword(name);
}

/* Moves to the next word, and gives the text from there. */
static const char *peek(parser *p) {
    p->at += (int)strspn(p->syntax->text + p->at, " \t\r\n");
    return cg_ok(p->error) ? p->syntax->text + p->at : "";
}

static bool sees(parser *p, const char *word) {
    const char *next = peek(p);
    return strncmp(next, word, strlen(word)) == 0 && word_length(next) == (int)strlen(word);
}

static bool accept(parser *p, const char *word) {
    const bool seen = sees(p, word);
    p->at += seen ? (int)strlen(word) : 0;
    return seen;
}

static int here(parser *p) {
    peek(p);
    return p->at;
}

static int unexpected(parser *p, const char *wanted) {
    for (int i = 0; i < CG_COUNT(hints); i++)
        if (sees(p, hints[i].word))
            cg_fail_at(p->syntax, p->at, p->error, "expected %s; write %s", wanted, hints[i].instead);
    cg_fail_at(p->syntax, here(p), p->error, "expected %s", wanted);
    return 0;
}

static void expect(parser *p, const char *word, const char *wanted) {
    if (!accept(p, word))
        unexpected(p, wanted);
}

static void take_name(parser *p, char name[CG_NAME_BYTES], const char *wanted) {
    const char *next = peek(p);
    const int length = is_letter(*next) ? word_length(next) : unexpected(p, wanted);
    if (!cg_format(name, CG_NAME_BYTES, "%.*s", length, next))
        cg_fail_at(p->syntax, p->at, p->error, "a name has at most %d bytes", CG_NAME_BYTES - 1);
    p->at += length;
}

static int add(parser *p, int op, int at, int a, int b, int c) {
    cg_syntax *s = p->syntax;
    if (s->terms == CG_MOST_NODES)
        return cg_fail_at(s, at, p->error, "an expression has at most %d operations", CGDIST_MAX_OPERATIONS);
    s->term[s->terms] = (cg_term_of_text){op, {a, b, c}, .at = at};
    return s->terms++;
}

static int unary(parser *p, int op, int at, int a) {
    return add(p, op, at, a, CG_NO_NODE, CG_NO_NODE);
}

static int binary(parser *p, int op, int at, int a, int b) {
    return add(p, op, at, a, b, CG_NO_NODE);
}

static int constant(parser *p, int at, cg_number number, bool real) {
    const int term = unary(p, CG_OP_NUMBER, at, CG_NO_NODE);
    p->syntax->term[term].number = number;
    p->syntax->term[term].real = real;
    return term;
}

static int number(parser *p) {
    const char *text = peek(p);
    const int at = p->at, length = word_length(text);
    char digits[512] = "";
    for (int i = 0, n = 0; i < length && length < (int)sizeof digits; i++)
        if (text[i] != '_' || !is_digit(text[i - 1]) || !is_digit(text[i + 1]))
            digits[n++] = text[i];
    cg_number value = {0};
    if (!cg_parse_number(digits, &value))
        cg_fail_at(p->syntax, at, p->error, "this is not a decimal number within the range of f64");
    p->at += length;
    return constant(p, at, value, strpbrk(digits, ".eE"));
}

/* Every way into a deeper level goes through here, which bounds the stack. */
static int nested(parser *p, int (*rule)(parser *)) {
    if (p->depth == CGDIST_MAX_NESTING)
        return cg_fail_at(p->syntax, here(p), p->error, "an expression nests at most %d deep", CGDIST_MAX_NESTING);
    p->depth++;
    const int term = rule(p);
    p->depth--;
    return term;
}

static int disjunction(parser *p);

static int call(parser *p, const char *name, int at) {
    int f = 0, count = 0, given[3] = {CG_NO_NODE, CG_NO_NODE, CG_NO_NODE};
    cg_text known = {""};
    for (; f < CG_COUNT(functions) && strcmp(name, functions[f].name) != 0; f++)
        cg_append(known.text, sizeof known.text, " %s", functions[f].name);
    if (f == CG_COUNT(functions))
        return cg_fail_at(p->syntax, at, p->error, "there is no function %s; there are%s", name, known.text);
    const int op = functions[f].op, wanted = functions[f].operands;
    while (!sees(p, ")")) {
        const int term = nested(p, disjunction);
        if (wanted == ANY_NUMBER && count > 0)
            given[0] = binary(p, op, at, given[0], term);
        else if (count < 3)
            given[count] = term;
        count++;
        if (!accept(p, ","))
            break;
    }
    expect(p, ")", "',' or ')'");
    if (wanted == ANY_NUMBER && count < 2)
        return cg_fail_at(p->syntax, at, p->error, "%s takes 2 or more arguments; for that of an array, use reduce",
                          name);
    if (wanted != ANY_NUMBER && count != wanted)
        return cg_fail_at(p->syntax, at, p->error, "%s takes %d argument%s, not %d", name, wanted,
                          wanted == 1 ? "" : "s", count);
    return wanted == ANY_NUMBER ? given[0]
           : op == CG_OP_WHERE  ? add(p, op, at, given[1], given[2], given[0])
                                : binary(p, op, at, given[0], given[1]);
}

static void look_up(parser *p, cg_reference *r) {
    char part[CG_NAME_BYTES];
    take_name(p, r->dimension, "a look-up such as [time.month]; a selection goes after the array's file, not here");
    expect(p, ".", "a part of the date, as in [time.month]");
    const int at = here(p);
    take_name(p, part, "a part of the date, such as month");
    cg_text known = {""};
    for (int i = 0; i < CG_PARTS; i++)
        cg_append(known.text, sizeof known.text, " %s", cg_part_names[i]);
    if (!cg_parse_part(part, &r->part))
        cg_fail_at(p->syntax, at, p->error, "a date has no part %s; it has%s", part, known.text);
    expect(p, "]", "']'");
}

static int statement_named(const cg_syntax *s, const char *name) {
    for (int i = 0; i < s->statements; i++)
        if (strcmp(s->statement[i].name, name) == 0)
            return i;
    return -1;
}

static int refer(parser *p, const cg_reference *r) {
    cg_syntax *s = p->syntax;
    const int assigned = statement_named(s, r->name);
    if (assigned >= 0 && *r->dimension)
        return cg_fail_at(s, r->at, p->error, "only an input can be looked up, and %s is a result", r->name);
    if (assigned >= 0)
        return s->statement[assigned].term;
    int i = 0;
    while (i < s->references && (strcmp(s->reference[i].name, r->name) != 0 || s->reference[i].part != r->part ||
                                 strcmp(s->reference[i].dimension, r->dimension) != 0))
        i++;
    if (i == CGDIST_MAX_INPUTS)
        return cg_fail_at(s, r->at, p->error, "an expression has at most %d inputs", CGDIST_MAX_INPUTS);
    if (i == s->references)
        s->reference[s->references++] = *r;
    const int term = unary(p, CG_OP_INPUT, r->at, CG_NO_NODE);
    s->term[term].input = i;
    return term;
}

static int atom(parser *p) {
    static const char wanted[] = "a number, a name or '('";
    const char *next = peek(p);
    cg_reference r = {.at = p->at};
    if (is_digit(next[0]) || (next[0] == '.' && is_digit(next[1])))
        return number(p);
    if (accept(p, "(")) {
        const int term = nested(p, disjunction);
        expect(p, ")", "an operator or ')'");
        return term;
    }
    take_name(p, r.name, wanted);
    for (int i = 0; i < CG_COUNT(constants); i++)
        if (strcmp(r.name, constants[i].name) == 0)
            return constant(p, r.at, (cg_number){.real = constants[i].value}, true);
    if (is_keyword(r.name))
        return cg_fail_at(p->syntax, r.at, p->error, "expected %s", wanted);
    if (accept(p, "("))
        return call(p, r.name, r.at);
    if (accept(p, "["))
        look_up(p, &r);
    return refer(p, &r);
}

static int factor(parser *p) {
    int at = here(p);
    if (accept(p, "-"))
        return unary(p, CG_OP_NEGATE, at, nested(p, factor));
    if (accept(p, "+"))
        return unary(p, CG_OP_PLUS, at, nested(p, factor));
    const int base = atom(p);
    at = here(p);
    return accept(p, "**") ? binary(p, CG_OP_POWER, at, base, nested(p, factor)) : base;
}

typedef struct {
    const char *word;
    int op;
    bool swapped;
} infix;

/* Takes one of the operators, up to the one with no word; or gives NULL. */
static const infix *accept_any(parser *p, const infix *operators, int *at) {
    *at = here(p);
    while (operators->word && !accept(p, operators->word))
        operators++;
    return operators->word ? operators : NULL;
}

static int from_the_left(parser *p, const infix *operators, int (*rule)(parser *)) {
    int left = rule(p), at;
    for (const infix *found; (found = accept_any(p, operators, &at));)
        left = binary(p, found->op, at, left, rule(p));
    return left;
}

static int product(parser *p) {
    static const infix operators[] = {{"*", CG_OP_MULTIPLY}, {"/", CG_OP_DIVIDE}, {"%", CG_OP_MODULO}, {NULL}};
    return from_the_left(p, operators, factor);
}

static int sum(parser *p) {
    static const infix operators[] = {{"+", CG_OP_ADD}, {"-", CG_OP_SUBTRACT}, {NULL}};
    return from_the_left(p, operators, product);
}

/* a < b < c is a < b and b < c. */
static int comparison(parser *p) {
    static const infix operators[] = {{"<", CG_OP_LESS},
                                      {"<=", CG_OP_AT_MOST},
                                      {">", CG_OP_LESS, true},
                                      {">=", CG_OP_AT_MOST, true},
                                      {"==", CG_OP_EQUAL},
                                      {"!=", CG_OP_UNEQUAL},
                                      {NULL}};
    int left = sum(p), all = CG_NO_NODE, at;
    for (const infix *found; (found = accept_any(p, operators, &at));) {
        const int right = sum(p);
        const int holds =
            found->swapped ? binary(p, found->op, at, right, left) : binary(p, found->op, at, left, right);
        all = all == CG_NO_NODE ? holds : binary(p, CG_OP_AND, at, all, holds);
        left = right;
    }
    return all == CG_NO_NODE ? left : all;
}

static int negation(parser *p) {
    const int at = here(p);
    return accept(p, "not") ? unary(p, CG_OP_NOT, at, nested(p, negation)) : comparison(p);
}

static int conjunction(parser *p) {
    return from_the_left(p, (const infix[]){{"and", CG_OP_AND}, {NULL}}, negation);
}

static int disjunction(parser *p) {
    return from_the_left(p, (const infix[]){{"or", CG_OP_OR}, {NULL}}, conjunction);
}

static void statement(parser *p) {
    cg_syntax *s = p->syntax;
    char name[CG_NAME_BYTES] = "result";
    const int at = here(p);
    parser ahead = *p;
    ahead.at += is_letter(*peek(p)) ? word_length(peek(p)) : 0;
    if (ahead.at > at && accept(&ahead, "=")) {
        take_name(p, name, "a name");
        p->at = ahead.at;
    }
    if (is_keyword(name))
        cg_fail_at(s, at, p->error, "%s cannot be assigned", name);
    if (statement_named(s, name) >= 0)
        cg_fail_at(s, at, p->error, "there is already a result called %s; give each its own name, as in x = ...", name);
    if (s->statements == CGDIST_MAX_OPERATIONS)
        cg_fail_at(s, at, p->error, "an expression has at most %d assignments", CGDIST_MAX_OPERATIONS);
    const int term = disjunction(p);
    if (!cg_ok(p->error))
        return;
    memcpy(s->statement[s->statements].name, name, sizeof name);
    s->statement[s->statements].at = at;
    s->statement[s->statements++].term = term;
}

bool cg_parse_expression(const char *text, cg_syntax *syntax, cg_error *error) {
    parser p = {syntax, error};
    syntax->text = text;
    if (strnlen(text, CGDIST_MAX_EXPRESSION + 1) > CGDIST_MAX_EXPRESSION)
        return cg_fail(error, "an expression has at most %d bytes", CGDIST_MAX_EXPRESSION);
    do
        statement(&p);
    while (accept(&p, ";") && *peek(&p));
    if (*peek(&p))
        unexpected(&p, "an operator or ';'");
    return cg_ok(error);
}
