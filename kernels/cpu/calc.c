/* Expressions. Each instruction is one vector loop over a block of elements that stays in the first cache. */
#include "kernels/shared/calc.h"
#include "kernels/cpu/cpu.h"

enum { BLOCK = 256 };

typedef uint64_t block[BLOCK];

/* One thread's state. A full block of an input is used where it lies. */
typedef struct {
    const cg_calc_args *p;
    uint32_t first, count;
    uint64_t overflow;
    const void *value[CG_PREVIOUS + 1];
    _Alignas(64) block constant[3], passing[2], slot[CG_MOST_SLOTS];
} machine;

CG_INLINE void fill(void *to, const void *value, int64_t size, uint32_t count) {
    if (size == 4)
        for (uint32_t i = 0; i < count; i++)
            memcpy((uint32_t *)to + i, value, 4);
    else
        for (uint32_t i = 0; i < count; i++)
            memcpy((uint64_t *)to + i, value, 8);
}

static const void *load(machine *m, int input) {
    const cg_calc_input *in = &m->p->in[input];
    const int64_t size = cg_size_of(in->type);
    char *to = (char *)m->slot[input];
    for (uint32_t done = 0, count; done < m->count; done += count) {
        const cg_stretch_of_input found = cg_find_in_input(m->p, in->repeats, m->first + done);
        const char *from = (const char *)in->data + found.offset * size;
        count = (uint32_t)cg_min(found.count, m->count - done);
        if (count == BLOCK && found.step)
            return from;
        if (found.step)
            memcpy(to + done * size, from, (size_t)(count * size));
        else
            fill(to + done * size, &(cg_constant){size == 4 ? *(const uint32_t *)from : *(const uint64_t *)from}, size,
                 count);
    }
    memset(to + m->count * size, 0, (size_t)((BLOCK - m->count) * size));
    return to;
}

static const void *fetch(machine *m, int place, int operand, cgdist_dtype type) {
    if (operand < CG_CONSTANT)
        return operand == CG_NOWHERE ? m->constant[place] : m->value[operand];
    const cg_constant constant = m->p->constant[operand - CG_CONSTANT];
    fill(m->constant[place], &constant, cg_size_of(type), BLOCK);
    return m->constant[place];
}

/* Loops always take a whole block, so that an element meets the same machine code wherever a tile ends. */
#define EACH(type, value)                                                          \
    _Pragma("omp simd") for (int i = 0; i < BLOCK; i++)((type *)out)[i] = (value); \
    return true

/* The cases that all types have, each with its own APPLY. */
#define COMPARE(name)  \
    case CG_OP_##name: \
        EACH(int32_t, CG_COMPARE(CG_OP_##name, x[i], y[i]));
#define COMMON(type)                                      \
    CG_FOR_ANY_TYPE(APPLY)                                \
    CG_LONG_FOR_ANY_TYPE(APPLY)                           \
    CG_COMPARISONS(COMPARE)                               \
    case CG_OP_WHERE:                                     \
        for (int i = 0; i < BLOCK; i++) {                 \
            const type chosen = x[i], other = y[i];       \
            ((type *)out)[i] = truth[i] ? chosen : other; \
        }                                                 \
        return true

/* NOLINTBEGIN(bugprone-branch-clone): it takes all OpenMP loops for the same */
static bool run_moderate_angles(cg_op op, const double *x, double *restrict out) {
    switch (op) {
    case CG_OP_SIN: EACH(double, cg_sin_by(x[i], cg_reduce_angle(x[i], false)));
    case CG_OP_COS: EACH(double, cg_cos_by(x[i], cg_reduce_angle(x[i], false)));
    default: EACH(double, cg_tan_by(x[i], cg_reduce_angle(x[i], false)));
    }
}

/* Gives false for other operations, and for a block with a large angle, which has to go one by one. */
CG_INLINE bool run_trigonometry(cg_op op, cgdist_dtype type, const void *x, void *restrict out) {
    if (op != CG_OP_SIN && op != CG_OP_COS && op != CG_OP_TAN)
        return false;
    double angles[BLOCK], values[BLOCK];
    int large = 0;
    for (int i = 0; i < BLOCK; i++) {
        angles[i] = cg_get_real(x, type, i);
        large |= fabs(angles[i]) >= CG_LARGE_ANGLE;
    }
    if (large)
        return false;
    run_moderate_angles(op, angles, values);
    for (int i = 0; i < BLOCK; i++)
        cg_set_real(out, type, i, values[i]);
    return true;
}

static bool run_f32(cg_op op, const float *x, const float *y, const int32_t *truth, void *restrict out) {
    if (run_trigonometry(op, CGDIST_F32, x, out))
        return true;
#define APPLY(name) \
    case CG_OP_##name: EACH(float, cg_calc_f32(CG_OP_##name, x[i], y[i]));
    switch (op) {
        COMMON(float);
        CG_FOR_FLOATS(APPLY);
        CG_LONG_FOR_FLOATS(APPLY);
    default: EACH(double, x[i]);
    }
#undef APPLY
}

static bool run_f64(cg_op op, const double *x, const double *y, const int32_t *truth, void *restrict out) {
    if (run_trigonometry(op, CGDIST_F64, x, out))
        return true;
#define APPLY(name) \
    case CG_OP_##name: EACH(double, cg_calc_f64(CG_OP_##name, x[i], y[i]));
    switch (op) {
        COMMON(double);
        CG_FOR_FLOATS(APPLY);
        CG_LONG_FOR_FLOATS(APPLY);
    default: return true;
    }
#undef APPLY
}

/* These two give whether all results fit. */
static bool run_i32(cg_op op, const int32_t *x, const int32_t *y, const int32_t *truth, cgdist_dtype gives,
                    void *restrict out) {
    int misfits = 0;
#define APPLY(name)                                                                \
    case CG_OP_##name:                                                             \
        for (int i = 0; i < BLOCK; i++)                                            \
            misfits |= !cg_calc_i32(CG_OP_##name, x[i], y[i], (int32_t *)out + i); \
        return !misfits;
    switch (op) {
        COMMON(int32_t);
    default: break;
    }
#undef APPLY
    switch (gives) {
    case CGDIST_F32: EACH(float, (float)x[i]);
    case CGDIST_I64: EACH(int64_t, x[i]);
    default: EACH(double, x[i]);
    }
}

static bool run_i64(cg_op op, const int64_t *x, const int64_t *y, const int32_t *truth, void *restrict out) {
    int64_t misfits = 0;
#define APPLY(name)                                                                \
    case CG_OP_##name:                                                             \
        for (int i = 0; i < BLOCK; i++)                                            \
            misfits |= !cg_calc_i64(CG_OP_##name, x[i], y[i], (int64_t *)out + i); \
        return !misfits;
    switch (op) {
        COMMON(int64_t);
    default: EACH(double, (double)x[i]);
    }
#undef APPLY
}
/* NOLINTEND(bugprone-branch-clone) */

static void find_overflow(machine *m, int step, const void *x, const void *y) {
    const cg_instruction *in = &m->p->instruction[step];
    const int32_t *counts = fetch(m, 2, in->c, CGDIST_I32);
    for (uint32_t i = 0; i < m->count; i++) {
        int64_t value;
        const bool fits = cg_calc_i64(in->op, cg_get_integer(x, in->type, i), cg_get_integer(y, in->type, i), &value) &&
                          (in->type == CGDIST_I64 || value == (int32_t)value);
        if (!fits && counts[i] && cg_overflow_at(m->first + i, step) > m->overflow)
            m->overflow = cg_overflow_at(m->first + i, step);
    }
}

static void store(void *restrict out, const void *x, cgdist_dtype type, int64_t count) {
    if (type == CGDIST_F32)
        for (int64_t i = 0; i < count; i++)
            ((float *)out)[i] = cg_stored_f32(((const float *)x)[i]);
    else if (type == CGDIST_F64)
        for (int64_t i = 0; i < count; i++)
            ((double *)out)[i] = cg_stored_f64(((const double *)x)[i]);
    else
        memcpy(out, x, (size_t)(count * cg_size_of(type)));
}

static void run_block(machine *m) {
    const cg_calc_args *p = m->p;
    for (int i = 0; i < p->inputs; i++)
        m->value[i] = load(m, i);
    for (int step = 0; step < p->instructions; step++) {
        const cg_instruction in = p->instruction[step];
        const int64_t size = cg_size_of(in.type);
        const void *x = fetch(m, 0, in.a, in.type), *y = fetch(m, 1, in.b, in.type);
        if (in.op == CG_OP_STORE) {
            store((char *)p->out[in.to] + m->first * size, x, in.type, m->count);
            m->value[CG_PREVIOUS] = x;
            continue;
        }
        const int32_t *truth = fetch(m, 2, in.op == CG_OP_WHERE ? in.c : CG_NOWHERE, CGDIST_I32);
        void *out = in.to != CG_NOWHERE ? m->slot[in.to] : m->passing[m->value[CG_PREVIOUS] == m->passing[0]];
        if (!(in.type == CGDIST_F32   ? run_f32(in.op, x, y, truth, out)
              : in.type == CGDIST_F64 ? run_f64(in.op, x, y, truth, out)
              : in.type == CGDIST_I32 ? run_i32(in.op, x, y, truth, in.gives, out)
                                      : run_i64(in.op, x, y, truth, out)))
            find_overflow(m, step, x, y);
        m->value[CG_PREVIOUS] = out;
        if (in.to != CG_NOWHERE)
            m->value[in.to] = out;
    }
}

void CG_FOR_ISA(cg_cpu_calc)(cg_device *device, cg_stream stream, const cg_calc_args *p) {
    (void)stream;
    const int threads = cg_threads_for(device, (int64_t)p->count * p->instructions / 2);
    const int64_t blocks = cg_ceil_div(p->count, BLOCK);
    machine *machines = cg_cpu_scratch(device, threads * (int64_t)sizeof *machines);
    if (!machines)
        return;
    cg_note_launch(device, "calc", "%d threads, blocks of %d", threads, BLOCK);
#pragma omp parallel for num_threads(threads)
    for (int t = 0; t < threads; t++) {
        machine *m = &machines[t];
        memset(m, 0, offsetof(machine, passing));
        m->p = p;
        for (int64_t b = blocks * t / threads; b < blocks * (t + 1) / threads; b++) {
            m->first = (uint32_t)(b * BLOCK);
            m->count = (uint32_t)cg_min(BLOCK, p->count - m->first);
            run_block(m);
        }
    }
    for (int t = 0; t < threads; t++)
        if (machines[t].overflow && machines[t].overflow > *p->overflow)
            *p->overflow = machines[t].overflow;
}
