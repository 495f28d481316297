/* The kernel that works out any element-wise expression, by running a short program for each element. */
#ifndef CG_ARGS_CALC_H
#define CG_ARGS_CALC_H

#include "base/expression.h"

/* An operand is a slot, the value of the instruction before, or CG_CONSTANT plus an index. Input i starts in slot i. */
enum { CG_MOST_SLOTS = 48, CG_PREVIOUS = 62, CG_NOWHERE = 63, CG_CONSTANT = 64, CG_MOST_CONSTANTS = 128 };

/* `c` is a truth value, and never CG_PREVIOUS. It makes the choice in CG_OP_WHERE, and elsewhere says whether the
 * overflow of an integer counts. `to` is a slot that no operand has, or CG_NOWHERE. A store writes `a` to the output
 * number `to`, and has `a` as its value. */
typedef struct {
    uint8_t op, type;     /* a cg_op, and the cgdist_dtype of `a` and `b` */
    uint8_t gives, a, b;  /* `gives` is the type of its value */
    uint8_t c, to, spare; /* eight bytes come in one load */
} cg_instruction;

typedef union {
    uint64_t bits;
    float f32;
    double f64;
    int32_t i32;
    int64_t i64;
} cg_constant;

typedef struct {
    const void *data;
    cgdist_dtype type;
    uint32_t repeats; /* a bit for each axis along which it is broadcast, and so has the length 1 */
} cg_calc_input;

/* All of it is a kernel's parameter, so it stays under 4 KiB. Data need only be aligned to their elements. */
typedef struct {
    cg_instruction instruction[CGDIST_MAX_OPERATIONS];
    cg_constant constant[CG_MOST_CONSTANTS];
    int instructions, slots, inputs;
    bool wide; /* some value has eight bytes */
    int axes;
    uint32_t count, length[CGDIST_MAX_AXES]; /* under 2^31 elements */
    cg_calc_input in[CGDIST_MAX_INPUTS];
    void *out[CGDIST_MAX_RESULTS];
    uint64_t *overflow; /* is raised to the cg_overflow_at of the first integer that does not fit; 0 means none */
} cg_calc_args;

CG_INLINE uint64_t cg_overflow_at(uint32_t element, int instruction) {
    return ~((uint64_t)element << 32 | (uint32_t)instruction);
}
CG_INLINE int64_t cg_overflow_element(uint64_t overflow) {
    return (int64_t)(~overflow >> 32);
}
CG_INLINE int cg_overflow_instruction(uint64_t overflow) {
    return (int)(uint32_t)~overflow;
}

#endif
