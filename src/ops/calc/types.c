#include "ops/calc/types.h"
#include "kernels/shared/calc.h"

#include <stdlib.h>

/* Truth values and numbers take the type of what they meet. A number has no node until then. */
typedef struct {
    enum { NUMBER, TRUTH, TYPED } kind;
    int node;
    cg_number number;
    bool real;    /* on its own it is an f64, even if it is whole */
    bool literal; /* it was not worked out */
    int at;
} value;

typedef struct {
    const cg_syntax *syntax;
    cgdist_dtype forced;
    cg_expression *e;
    cg_error *error;
    int at;
} typer;

static value node_of(typer *t, cg_op op, cgdist_dtype type, int a, int b, int c) {
    if (t->e->nodes == CG_MOST_NODES) {
        cg_fail_at(t->syntax, t->at, t->error, "an expression has at most %d operations", CGDIST_MAX_OPERATIONS);
        return (value){TYPED, 0};
    }
    t->e->node[t->e->nodes] = (cg_node){op, type, {a, b, c}, .at = t->at};
    return (value){TYPED, t->e->nodes++};
}

static value as_truth(value v) {
    v.kind = TRUTH;
    return v;
}

static value whole(int64_t integer) {
    return (value){NUMBER, .number = {(double)integer, integer, true}};
}

static bool holds(cgdist_dtype type, const cg_number *number) {
    if (cg_is_float(type))
        return type == CGDIST_F64 || isinf((float)number->real) == isinf(number->real);
    return number->is_integer && (type == CGDIST_I64 || number->integer == (int32_t)number->integer);
}

static cgdist_dtype type_of(const typer *t, value v) {
    return v.kind != NUMBER ? t->e->node[v.node].type : v.real ? CGDIST_F64 : CGDIST_I64;
}

static cgdist_dtype meet(const typer *t, value a, value b) {
    if (t->forced)
        return t->forced;
    const value strong = a.kind >= b.kind ? a : b, weak = a.kind >= b.kind ? b : a;
    const cgdist_dtype type = type_of(t, strong);
    if (weak.kind == strong.kind)
        return cg_common_type(type, type_of(t, weak));
    return weak.kind == TRUTH || cg_is_float(type) || holds(type, &weak.number) ? type : CGDIST_F64;
}

/* The node that has the value in a type. */
static int in_type(typer *t, value v, cgdist_dtype type) {
    if (v.kind != NUMBER)
        return type_of(t, v) == type ? v.node : node_of(t, CG_OP_CONVERT, type, v.node, CG_NO_NODE, CG_NO_NODE).node;
    if (!holds(type, &v.number))
        cg_fail_at(t->syntax, v.at, t->error, "the number %s does not fit %s; use --dtype f64",
                   cg_real_text(v.number.real).text, cgdist_dtype_name(type));
    const int node = node_of(t, CG_OP_NUMBER, type, CG_NO_NODE, CG_NO_NODE, CG_NO_NODE).node;
    t->e->node[node].number = v.number;
    return node;
}

static value apply(typer *t, cg_op op, cgdist_dtype type, cgdist_dtype gives, value a, const value *b) {
    const int x = in_type(t, a, type), y = b ? in_type(t, *b, type) : CG_NO_NODE;
    return node_of(t, op, gives, x, y, CG_NO_NODE);
}

/* As Python does it, but an integer that leaves i64 becomes an f64, as it would if it were written out. */
static value fold(cg_op op, bool needs_float, value a, value b) {
    int64_t integer = 0;
    if (!needs_float && !a.real && !b.real && cg_calc_i64(op, a.number.integer, b.number.integer, &integer))
        return whole(integer);
    const double real = cg_calc_f64(op, a.number.real, b.number.real);
    const bool exact = fabs(real) < 0x1p63 && real == floor(real);
    return (value){NUMBER, .number = {real, exact ? (int64_t)real : 0, exact}, true};
}

static value compare(typer *t, cg_op op, value a, value b) {
    if (a.kind != NUMBER || b.kind != NUMBER)
        return as_truth(apply(t, op, meet(t, a, b), CGDIST_I32, a, &b));
    const bool integers = a.number.is_integer && b.number.is_integer;
    const bool so =
        integers ? CG_COMPARE(op, a.number.integer, b.number.integer) : CG_COMPARE(op, a.number.real, b.number.real);
    return as_truth((value){.node = in_type(t, whole(so), CGDIST_I32)});
}

static value truth_of(typer *t, value v) {
    return v.kind == TRUTH ? v : compare(t, CG_OP_UNEQUAL, v, whole(0));
}

static value choose(typer *t, value a, value b, value condition) {
    const int holding = truth_of(t, condition).node;
    const bool truths = a.kind == TRUTH && b.kind == TRUTH;
    const cgdist_dtype type = truths ? CGDIST_I32 : meet(t, a, b);
    const int x = in_type(t, a, type), y = in_type(t, b, type);
    const value chosen = node_of(t, CG_OP_WHERE, type, x, y, holding);
    return truths ? as_truth(chosen) : chosen;
}

static value calculate(typer *t, cg_op op, value a, const value *b) {
    const value second = b ? *b : a;
    const bool counted = second.kind == NUMBER && second.number.is_integer && second.number.integer >= 0;
    const bool rounds = op == CG_OP_FLOOR || op == CG_OP_CEIL || op == CG_OP_ROUND;
    const bool needs_float =
        CG_IS_AMONG(op, CG_FOR_FLOATS) || CG_IS_AMONG(op, CG_LONG_FOR_FLOATS) || (op == CG_OP_POWER && !counted);
    if (a.kind == NUMBER && second.kind == NUMBER)
        return rounds && a.number.is_integer ? a : fold(op, needs_float, a, second);
    cgdist_dtype type = meet(t, a, second);
    if (rounds && !cg_is_float(type))
        return (value){TYPED, in_type(t, a, type)};
    if ((needs_float || (op == CG_OP_POWER && !second.literal)) && !cg_is_float(type)) {
        if (t->forced)
            cg_fail_at(t->syntax, t->at, t->error, "%s gives fractions, which --dtype %s would drop; use f32 or f64",
                       t->syntax->ours ? "div" : cg_word_at(t->syntax, t->at).text, cgdist_dtype_name(type));
        type = CGDIST_F64;
    }
    /* As in NumPy, a square is one product, and so is rounded correctly. */
    if (op == CG_OP_POWER && counted && second.number.integer == 2) {
        const int base = in_type(t, a, type);
        return node_of(t, CG_OP_MULTIPLY, type, base, base, CG_NO_NODE);
    }
    return apply(t, op, type, type, a, b);
}

static value literal(cg_number number, bool real) {
    return (value){NUMBER, .number = number, real || !number.is_integer, true};
}

static value refer(typer *t, const cg_referent *meaning) {
    if (meaning->number)
        return literal(*meaning->number, meaning->number->real == 0 && signbit(meaning->number->real));
    const value v = node_of(t, CG_OP_INPUT, t->forced ? t->forced : meaning->type, CG_NO_NODE, CG_NO_NODE, CG_NO_NODE);
    t->e->node[v.node].input = meaning->input;
    return v;
}

static value value_of(typer *t, const cg_term_of_text *term, const cg_referent *meanings, const value *values) {
    const int op = term->op;
    if (op == CG_OP_NUMBER)
        return literal(term->number, term->real);
    if (op == CG_OP_INPUT)
        return refer(t, &meanings[term->input]);
    const value a = values[term->operand[0]], *b = term->operand[1] == CG_NO_NODE ? &a : &values[term->operand[1]];
    if (CG_IS_AMONG(op, CG_COMPARISONS))
        return compare(t, (cg_op)op, a, *b);
    if (op == CG_OP_AND || op == CG_OP_OR) {
        const value x = truth_of(t, a), y = truth_of(t, *b);
        return as_truth(apply(t, op == CG_OP_AND ? CG_OP_MIN : CG_OP_MAX, CGDIST_I32, CGDIST_I32, x, &y));
    }
    switch (op) {
    case CG_OP_PLUS: return a;
    case CG_OP_NOT: return compare(t, CG_OP_EQUAL, a, whole(0));
    case CG_OP_IS_NAN: return compare(t, CG_OP_UNEQUAL, a, a);
    case CG_OP_WHERE: return choose(t, a, *b, values[term->operand[2]]);
    default: return calculate(t, (cg_op)op, a, b == &a ? NULL : b);
    }
}

bool cg_settle_types(const cg_syntax *syntax, const cg_referent *meanings, cgdist_dtype forced, cg_expression *e,
                     cg_error *error) {
    typer t = {syntax, forced, e, error};
    value *values = cg_calloc(error, syntax->terms, sizeof *values);
    for (int i = 0; values && cg_ok(error) && i < syntax->terms; i++) {
        t.at = syntax->term[i].at;
        values[i] = value_of(&t, &syntax->term[i], meanings, values);
        values[i].at = t.at;
    }
    for (int i = 0; values && cg_ok(error) && i < syntax->statements; i++) {
        const value v = values[syntax->statement[i].term];
        t.at = v.at;
        e->statement[e->statements++] = in_type(&t, v, forced ? forced : type_of(&t, v));
    }
    e->results = e->statements;
    free(values);
    return cg_ok(error);
}
