/* Element-wise arithmetic. */
#include "kernels/cpu/cpu.h"
#include "kernels/shared/elementwise.h"

enum { BLOCK = 4096 };

/* Gives the first index that overflows, or -1. `op` and `type` are constants, so each loop has one job. */
CG_INLINE int64_t run(const cg_arithmetic_args *p, cgdist_operator op, cgdist_dtype type, int64_t begin, int64_t end) {
    const void *a = p->a, *b = p->b;
    void *out = p->out;
    const double real = p->real;
    for (int64_t i = begin; type == CGDIST_F32 && i < end; i++)
        ((float *)out)[i] = CG_APPLY_OPERATOR(op, ((const float *)a)[i], b ? ((const float *)b)[i] : (float)real);
    for (int64_t i = begin; type == CGDIST_F64 && i < end; i++)
        ((double *)out)[i] = CG_APPLY_OPERATOR(op, ((const double *)a)[i], b ? ((const double *)b)[i] : real);
    for (int64_t i = begin; !cg_is_float(type) && i < end; i++) {
        int64_t x = cg_get_integer(a, type, i), y = b ? cg_get_integer(b, type, i) : p->integer;
        if (!(type == CGDIST_I32 ? cg_apply_i32(op, (int32_t)x, (int32_t)y, (int32_t *)out + i)
                                 : cg_apply_i64(op, x, y, (int64_t *)out + i)))
            return i;
    }
    return -1;
}

CG_INLINE int64_t run_any_type(const cg_arithmetic_args *p, cgdist_operator op, int64_t begin, int64_t end) {
    switch (p->type) {
    case CGDIST_F32: return run(p, op, CGDIST_F32, begin, end);
    case CGDIST_I32: return run(p, op, CGDIST_I32, begin, end);
    case CGDIST_I64: return run(p, op, CGDIST_I64, begin, end);
    default: return run(p, op, CGDIST_F64, begin, end);
    }
}

void CG_FOR_ISA(cg_cpu_arithmetic)(cg_device *device, cg_stream stream, const cg_arithmetic_args *a) {
    (void)stream;
    int threads = cg_threads_for(device, a->count);
    cg_note_launch(device, "arithmetic", "%d threads, blocks of %d", threads, BLOCK);
    uint64_t overflow = 0;
#pragma omp parallel for num_threads(threads) reduction(max : overflow)
    for (int64_t begin = 0; begin < a->count; begin += BLOCK) {
        int64_t end = cg_min(begin + BLOCK, a->count);
        int64_t bad = a->op == CGDIST_ADD   ? run_any_type(a, CGDIST_ADD, begin, end)
                      : a->op == CGDIST_SUB ? run_any_type(a, CGDIST_SUB, begin, end)
                      : a->op == CGDIST_MUL ? run_any_type(a, CGDIST_MUL, begin, end)
                                            : run_any_type(a, CGDIST_DIV, begin, end);
        overflow = ~(uint64_t)bad > overflow ? ~(uint64_t)bad : overflow;
    }
    if (overflow && overflow > *a->overflow)
        *a->overflow = overflow;
}
