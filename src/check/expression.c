/* Values are held as f64 or i64. A double has over twice the digits of a float, so rounding through it gives the
 * float's own result. An overflow marks its cell, and the mark goes wherever the value does. */
#include "check/expression.h"

#include <float.h>
#include <stdlib.h>

enum { CELLS = 256, OVERFLOWED = 1, INACCURATE = 2 };

typedef struct {
    union {
        double real[CELLS];
        int64_t integer[CELLS];
    };
    uint8_t marks[CELLS];
} column;

/* A full check would take longer than all the rest of a command, but for the processor's wider vectors. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE_LOOPS __attribute__((flatten, target_clones("avx512f", "avx2", "default")))
#else
#define WIDE_LOOPS
#endif

#define EACH for (int i = 0; i < count; i++)

void cg_mark_needed(const cg_expression *e, int root, bool *needed) {
    needed[root] = true;
    for (int node = root; node >= 0; node--)
        for (int k = 0; needed[node] && k < 3; k++)
            if (e->node[node].operand[k] != CG_NO_NODE)
                needed[e->node[node].operand[k]] = true;
}

static void take(const void *data, cgdist_dtype type, int64_t first, int count, column *out, int to) {
    switch (type) {
    case CGDIST_F32: EACH out->real[to + i] = ((const float *)data)[first + i]; break;
    case CGDIST_I32: EACH out->integer[to + i] = ((const int32_t *)data)[first + i]; break;
    default: memcpy(out->real + to, (const double *)data + first, (size_t)count * sizeof(double));
    }
}

/* Line by line. */
static void read_input(const cg_serial_formula *f, const cg_node *n, int64_t first, int count, column *out) {
    const cg_box *held = &f->held[n->input];
    const int last = f->box->axes - 1;
    if (cg_box_same_shape(held, f->box)) {
        take(f->inputs[n->input], n->type, first, count, out, 0);
        return;
    }
    for (int done = 0, part; done < count; done += part) {
        int64_t index[CGDIST_MAX_AXES];
        cg_box_index(f->box, first + done, index);
        part = (int)cg_min(count - done, f->box->start[last] + f->box->count[last] - index[last]);
        for (int a = 0; a <= last; a++)
            index[a] = held->count[a] == 1 ? held->start[a] : index[a];
        take(f->inputs[n->input], n->type, cg_box_offset(held, index), held->count[last] == 1 ? 1 : part, out, done);
        for (int i = 1; held->count[last] == 1 && i < part; i++)
            out->integer[done + i] = out->integer[done];
    }
}

static bool integer_of(cg_op op, int64_t x, int64_t y, int64_t *z) {
    switch (op) {
    case CG_OP_ADD: return !__builtin_add_overflow(x, y, z);
    case CG_OP_SUBTRACT: return !__builtin_sub_overflow(x, y, z);
    case CG_OP_MULTIPLY: return !__builtin_mul_overflow(x, y, z);
    case CG_OP_NEGATE: return !__builtin_mul_overflow(x, -1, z);
    case CG_OP_ABS: return !__builtin_mul_overflow(x, x < 0 ? -1 : 1, z);
    case CG_OP_MIN: *z = x < y ? x : y; return true;
    case CG_OP_MAX: *z = x < y ? y : x; return true;
    case CG_OP_MODULO: *z = y ? (int64_t) __extension__(((__int128)x % y + y) % y) : 0; return true;
    default:
        *z = 1;
        /* Beyond 64 factors only their parity matters, or else the product has overflowed. */
        for (int64_t left = y > 64 ? 64 + y % 2 : y; left > 0; left--)
            if (__builtin_mul_overflow(*z, x, z))
                return false;
        return true;
    }
}

static double floored_remainder(double x, double y) {
    const double r = fmod(x, y);
    if (r == 0)
        return y < 0 ? -0.0 : 0.0;
    return signbit(r) == signbit(y) ? r : r + y;
}

static double extreme(double x, double y, bool least) {
    if (isnan(x) || isnan(y))
        return NAN;
    return (x < y || (x == y && signbit(x))) == least ? x : y;
}

static double by_library(cg_op op, double x, double y) {
    switch (op) {
    case CG_OP_EXP: return exp(x);
    case CG_OP_HYPOT: return hypot(x, y);
    case CG_OP_POWER: return pow(x, y);
    case CG_OP_LOG: return log(x);
    case CG_OP_LOG10: return log10(x);
    case CG_OP_SIN: return sin(x);
    case CG_OP_COS: return cos(x);
    case CG_OP_TAN: return tan(x);
    default: return atan2(x, y);
    }
}

/* Ours may be off by two places, and so may the library's. An infinity is as near as the largest number. */
static bool is_near(double ours, double theirs, cgdist_dtype type) {
    if (ours == theirs || isnan(ours) || isnan(theirs))
        return isnan(ours) == isnan(theirs);
    const bool single = type == CGDIST_F32;
    const double most = single ? FLT_MAX : DBL_MAX, least = single ? FLT_MIN : DBL_MIN;
    ours = fabs(ours) > most ? copysign(most, ours) : ours;
    theirs = fabs(theirs) > most ? copysign(most, theirs) : theirs;
    return fabs(ours - theirs) / (fabs(theirs) > least ? fabs(theirs) : least) <=
           4 * (single ? FLT_EPSILON : DBL_EPSILON);
}

/* glibc's pow and hypot give NaN for a signalling NaN where they pass over a quiet one. */
static double quiet(double x) {
    return isnan(x) ? NAN : x;
}

static void reals(const cg_serial_formula *f, const cg_node *n, const double *x, const double *y, int count,
                  column *out) {
    double *z = out->real;
    switch (n->op) {
    case CG_OP_ADD: EACH z[i] = x[i] + y[i]; break;
    case CG_OP_SUBTRACT: EACH z[i] = x[i] - y[i]; break;
    case CG_OP_MULTIPLY: EACH z[i] = x[i] * y[i]; break;
    case CG_OP_DIVIDE: EACH z[i] = x[i] / y[i]; break;
    case CG_OP_NEGATE: EACH z[i] = -x[i]; break;
    case CG_OP_ABS: EACH z[i] = fabs(x[i]); break;
    case CG_OP_MIN:
    case CG_OP_MAX: EACH z[i] = extreme(x[i], y[i], n->op == CG_OP_MIN); break;
    case CG_OP_SQRT: EACH z[i] = sqrt(x[i]); break;
    case CG_OP_FLOOR: EACH z[i] = floor(x[i]); break;
    case CG_OP_CEIL: EACH z[i] = ceil(x[i]); break;
    case CG_OP_ROUND: EACH z[i] = nearbyint(x[i]); break;
    case CG_OP_MODULO: EACH z[i] = floored_remainder(x[i], y[i]); break;
    default:
        EACH {
            z[i] = f->function(n->op, n->type, x[i], y[i]);
            if (!is_near(z[i], by_library(n->op, quiet(x[i]), quiet(y[i])), n->type))
                out->marks[i] |= INACCURATE;
        }
    }
    if (n->type == CGDIST_F32)
        EACH z[i] = (float)z[i];
}

static void compare(cg_op op, bool real, const column *x, const column *y, int count, column *out) {
    EACH {
        const bool below = real ? x->real[i] < y->real[i] : x->integer[i] < y->integer[i];
        const bool equal = real ? x->real[i] == y->real[i] : x->integer[i] == y->integer[i];
        out->integer[i] = op == CG_OP_LESS ? below : op == CG_OP_AT_MOST ? below | equal : equal == (op == CG_OP_EQUAL);
    }
}

static void work_out(const cg_serial_formula *f, column *columns, int node, int count) {
    const cg_node *n = &f->expression->node[node];
    const column *x = &columns[n->operand[0]], *y = n->operand[1] == CG_NO_NODE ? x : &columns[n->operand[1]];
    const bool real = cg_is_float(f->expression->node[n->operand[0]].type);
    column *out = &columns[node];
    EACH out->marks[i] = x->marks[i] | y->marks[i];
    if (n->op == CG_OP_WHERE) {
        const column *condition = &columns[n->operand[2]];
        EACH {
            const column *chosen = condition->integer[i] ? x : y;
            out->integer[i] = chosen->integer[i];
            out->marks[i] = chosen->marks[i] | condition->marks[i];
        }
    } else if (n->op == CG_OP_CONVERT && !real && cg_is_float(n->type)) {
        EACH out->real[i] = (double)x->integer[i];
    } else if (n->op == CG_OP_CONVERT) {
        EACH out->integer[i] = x->integer[i];
    } else if (CG_IS_AMONG(n->op, CG_COMPARISONS)) {
        compare(n->op, real, x, y, count, out);
    } else if (real) {
        reals(f, n, x->real, y->real, count, out);
    } else {
        EACH if (!integer_of(n->op, x->integer[i], y->integer[i], &out->integer[i]) ||
                 (n->type == CGDIST_I32 && (out->integer[i] < INT32_MIN || out->integer[i] > INT32_MAX)))
            out->marks[i] |= OVERFLOWED;
    }
}

static void fill(const cg_node *n, column *out) {
    for (int i = 0; i < CELLS; i++)
        if (cg_is_float(n->type))
            out->real[i] = n->type == CGDIST_F32 ? (float)n->number.real : n->number.real;
        else
            out->integer[i] = n->number.integer;
}

static void give(const column *values, cgdist_dtype type, int count, void *out) {
    switch (type) {
    case CGDIST_F32: EACH((float *)out)[i] = (float)values->real[i]; break;
    case CGDIST_I32: EACH((int32_t *)out)[i] = (int32_t)values->integer[i]; break;
    default: memcpy(out, values->real, (size_t)count * sizeof(double));
    }
}

WIDE_LOOPS static cg_serial_fault work_out_all(const cg_serial_formula *f, void *out, cg_error *error) {
    const cg_node *nodes = f->expression->node;
    const int64_t cells = cg_box_size(f->box);
    bool needed[CG_MOST_NODES] = {false};
    cg_mark_needed(f->expression, f->root, needed);
    column *columns = cg_calloc(error, f->root + 1, sizeof *columns);
    cg_serial_fault fault = {-1};
    for (int64_t first = 0; columns && fault.cell < 0 && first < cells; first += CELLS) {
        const int count = (int)cg_min(CELLS, cells - first);
        for (int node = 0; node <= f->root; node++)
            if (needed[node] && nodes[node].op == CG_OP_INPUT)
                read_input(f, &nodes[node], first, count, &columns[node]);
            else if (needed[node] && nodes[node].op != CG_OP_NUMBER)
                work_out(f, columns, node, count);
            else if (needed[node] && first == 0)
                fill(&nodes[node], &columns[node]);
        const column *root = &columns[f->root];
        give(root, nodes[f->root].type, count, (char *)out + first * cg_size_of(nodes[f->root].type));
        uint8_t any = 0;
        EACH any |= root->marks[i];
        for (int i = count - 1; any && i >= 0; i--)
            if (root->marks[i])
                fault = (cg_serial_fault){first + i, root->marks[i] & OVERFLOWED};
    }
    free(columns);
    return fault;
}

cg_serial_fault cg_serial_expression(const cg_serial_formula *f, void *out, cg_error *error) {
    return work_out_all(f, out, error);
}
