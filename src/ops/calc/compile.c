/* First the instructions are listed, with values for operands. Then each value that must outlast the next instruction
 * gets a slot, which is free again after its last use. */
#include "ops/calc/compile.h"

/* A value is an input, FIRST_STEP plus the instruction that gives it, or FIRST_CONSTANT plus an index. */
enum { NONE = -1, FIRST_STEP = CGDIST_MAX_INPUTS, FIRST_CONSTANT = FIRST_STEP + CGDIST_MAX_OPERATIONS };

typedef struct {
    const cg_syntax *syntax;
    const cg_expression *e;
    cg_program *program;
    cg_error *error;
    int constants;
    int value_of[CG_MOST_NODES];
    int operand[CGDIST_MAX_OPERATIONS][3];
} compiler;

/* A branch of a `where`. Its truth value says in which cells an overflow counts, and is worked out only if needed. */
typedef struct branch {
    struct branch *outer;
    int condition;
    bool otherwise;
    int truth;
} branch;

static int too_large(compiler *c, int node, int most, const char *what) {
    return cg_fail_at(c->syntax, c->e->node[node].at, c->error,
                      "an expression has at most %d %s; work it out in several runs", most, what);
}

static int constant(compiler *c, int node, cgdist_dtype type, cg_number number) {
    cg_constant value = {0}, *known = c->program->args.constant;
    switch (type) {
    case CGDIST_F32: value.f32 = (float)number.real; break;
    case CGDIST_F64: value.f64 = number.real; break;
    case CGDIST_I32: value.i32 = (int32_t)number.integer; break;
    default: value.i64 = number.integer; break;
    }
    int i = 0;
    while (i < c->constants && known[i].bits != value.bits)
        i++;
    if (i == CG_MOST_CONSTANTS)
        return too_large(c, node, CG_MOST_CONSTANTS, "different numbers");
    known[i] = value;
    c->constants += i == c->constants;
    return FIRST_CONSTANT + i;
}

static int instruct(compiler *c, int node, cg_instruction instruction, int a, int b, int truth) {
    cg_calc_args *args = &c->program->args;
    if (args->instructions == CGDIST_MAX_OPERATIONS)
        return too_large(c, node, CGDIST_MAX_OPERATIONS, "operations, with its conversions and results");
    args->wide |= cg_size_of(instruction.type) == 8 || cg_size_of(instruction.gives) == 8;
    args->instruction[args->instructions] = instruction;
    c->program->node[args->instructions] = node;
    memcpy(c->operand[args->instructions], (const int[]){a, b, truth}, sizeof c->operand[0]);
    return FIRST_STEP + args->instructions++;
}

static int truth_of(compiler *c, int node, branch *b) {
    if (!b)
        return constant(c, node, CGDIST_I32, (cg_number){.integer = 1});
    if (b->truth == NONE) {
        const int outer = truth_of(c, node, b->outer);
        const cg_instruction logic = {b->otherwise ? CG_OP_LESS : CG_OP_MIN, CGDIST_I32, CGDIST_I32};
        b->truth = instruct(c, node, logic, b->condition, outer, NONE);
    }
    return b->truth;
}

static bool may_overflow(const cg_node *n) {
    return !cg_is_float(n->type) && (n->op == CG_OP_ADD || n->op == CG_OP_SUBTRACT || n->op == CG_OP_MULTIPLY ||
                                     n->op == CG_OP_NEGATE || n->op == CG_OP_ABS || n->op == CG_OP_POWER);
}

/* A node that is used twice is an earlier statement, or is used twice in one branch; so its first branch serves. */
static int emit(compiler *c, int node, branch *within) {
    if (node == CG_NO_NODE || c->value_of[node] != NONE)
        return node == CG_NO_NODE ? NONE : c->value_of[node];
    const cg_node *n = &c->e->node[node];
    cg_calc_args *args = &c->program->args;
    if (n->op == CG_OP_NUMBER)
        return constant(c, node, n->type, n->number);
    if (n->op == CG_OP_INPUT) {
        args->in[n->input].type = n->type;
        args->inputs = (int)cg_max(args->inputs, n->input + 1);
        return n->input;
    }
    int truth = emit(c, n->operand[2], within);
    branch taken = {within, truth, false, NONE}, left = {within, truth, true, NONE};
    const int a = emit(c, n->operand[0], n->op == CG_OP_WHERE ? &taken : within);
    const int b = emit(c, n->operand[1], n->op == CG_OP_WHERE ? &left : within);
    truth = may_overflow(n) ? truth_of(c, node, within) : truth;
    const cg_instruction instruction = {(uint8_t)n->op, (uint8_t)c->e->node[n->operand[0]].type, (uint8_t)n->type};
    return c->value_of[node] = instruct(c, node, instruction, a, b, truth);
}

static void assign_slots(compiler *c) {
    cg_calc_args *args = &c->program->args;
    int last_use[FIRST_CONSTANT] = {0}, slot_of[FIRST_CONSTANT] = {0}, holder[CG_MOST_SLOTS];
    bool needs_slot[FIRST_CONSTANT] = {false};
    for (int s = 0; s < CG_MOST_SLOTS; s++)
        holder[s] = s < args->inputs ? slot_of[s] = s : NONE;
    args->slots = args->inputs;
    /* A store passes its operand on, so that is then the value that the next instruction finds. */
    for (int step = 0, previous = NONE; step < args->instructions; step++) {
        uint8_t *places[] = {&args->instruction[step].a, &args->instruction[step].b, &args->instruction[step].c};
        for (int k = 0; k < 3; k++) {
            const int v = c->operand[step][k];
            *places[k] = v == NONE                ? CG_NOWHERE
                         : v >= FIRST_CONSTANT    ? (uint8_t)(CG_CONSTANT + v - FIRST_CONSTANT)
                         : v == previous && k < 2 ? CG_PREVIOUS
                                                  : 0;
            if (v != NONE && v < FIRST_CONSTANT)
                last_use[v] = step, needs_slot[v] |= *places[k] == 0;
        }
        previous = args->instruction[step].op == CG_OP_STORE ? c->operand[step][0] : FIRST_STEP + step;
    }
    for (int step = 0; step < args->instructions; step++) {
        cg_instruction *in = &args->instruction[step];
        uint8_t *places[] = {&in->a, &in->b, &in->c};
        for (int k = 0; k < 3; k++)
            *places[k] = *places[k] ? *places[k] : (uint8_t)slot_of[c->operand[step][k]];
        if (in->op != CG_OP_STORE)
            in->to = CG_NOWHERE;
        if (!needs_slot[FIRST_STEP + step])
            continue;
        int s = 0;
        while (s < CG_MOST_SLOTS && holder[s] != NONE && last_use[holder[s]] >= step)
            s++;
        if (s == CG_MOST_SLOTS)
            s = too_large(c, c->program->node[step], CG_MOST_SLOTS, "inputs and partial results at a time");
        holder[s] = FIRST_STEP + step;
        in->to = (uint8_t)(slot_of[FIRST_STEP + step] = s);
        args->slots = (int)cg_max(args->slots, s + 1);
    }
}

bool cg_compile(const cg_syntax *syntax, const cg_expression *e, cg_program *program, cg_error *error) {
    assert(e->results <= CGDIST_MAX_RESULTS);
    compiler c = {syntax, e, program, error};
    for (int node = 0; node < e->nodes; node++)
        c.value_of[node] = NONE;
    for (int i = 0; i < e->statements; i++) {
        const int node = e->statement[i], value = emit(&c, node, NULL), result = i - (e->statements - e->results);
        const uint8_t type = (uint8_t)e->node[node].type;
        if (result >= 0)
            instruct(&c, node, (cg_instruction){CG_OP_STORE, type, type, .to = (uint8_t)result}, value, NONE, NONE);
    }
    for (int i = 0; i < program->args.inputs; i++)
        program->args.wide |= cg_size_of(program->args.in[i].type) == 8;
    if (cg_ok(error))
        assign_slots(&c);
    return cg_ok(error);
}

/* Neighbouring axes along which the same inputs repeat become one, which spares the kernel divisions. */
void cg_shape_launch(cg_calc_args *args, const cg_box *tile, const cg_box *held) {
    assert(cg_box_size(tile) <= INT32_MAX);
    args->count = (uint32_t)cg_box_size(tile);
    args->axes = 0;
    for (int i = 0; i < args->inputs; i++)
        args->in[i].repeats = 0;
    uint32_t before = 0;
    for (int a = 0; a < tile->axes; a++) {
        if (tile->count[a] == 1)
            continue;
        uint32_t repeating = 0;
        for (int i = 0; i < args->inputs; i++)
            repeating |= (uint32_t)(held[i].count[a] == 1) << i;
        if (args->axes == 0 || repeating != before)
            args->length[args->axes++] = 1;
        args->length[args->axes - 1] *= (uint32_t)tile->count[a];
        for (int i = 0; i < args->inputs; i++)
            args->in[i].repeats |= (repeating >> i & 1) << (args->axes - 1);
        before = repeating;
    }
}
