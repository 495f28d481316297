#include "check/serial.h"

int64_t cg_serial_distances(cgdist_dtype type, int64_t count, const void *a, const void *b, double atol, double rtol,
                            double *distance) {
    int64_t differing = 0;
    for (int64_t i = 0; i < count; i++) {
        const double x = cg_get_real(a, type, i), y = cg_get_real(b, type, i), allowed = atol + rtol * fabs(y);
        if (!cg_is_float(type)) {
            const long double gap =
                fabsl((long double)cg_get_integer(a, type, i) - (long double)cg_get_integer(b, type, i));
            distance[i] = (double)gap;
            differing += gap > allowed;
        } else if (x == y || (isnan(x) && isnan(y))) {
            distance[i] = 0;
        } else {
            distance[i] = fabs(x - y);
            differing += !(isfinite(x) && isfinite(y) && distance[i] <= allowed);
        }
    }
    return differing;
}

/* Adds a[at] times a row of b, whose elements lie `step` apart, to a row of c. */
CG_WITH_FMA static bool add_row(const cg_serial_product *p, int64_t at, int64_t b, int64_t step, int64_t c) {
    const int64_t columns = p->columns;
    if (p->type == CGDIST_F32)
        for (int64_t j = 0; j < columns; j++)
            ((float *)p->c)[c + j] =
                fmaf(((const float *)p->a)[at], ((const float *)p->b)[b + j * step], ((float *)p->c)[c + j]) + 0.0F;
    if (p->type == CGDIST_F64)
        for (int64_t j = 0; j < columns; j++)
            ((double *)p->c)[c + j] =
                fma(((const double *)p->a)[at], ((const double *)p->b)[b + j * step], ((double *)p->c)[c + j]) + 0.0;
    for (int64_t j = 0, term; p->type == CGDIST_I64 && j < columns; j++) {
        int64_t *sum = (int64_t *)p->c + c + j;
        if (__builtin_mul_overflow(((const int64_t *)p->a)[at], ((const int64_t *)p->b)[b + j * step], &term) ||
            __builtin_add_overflow(*sum, term, sum))
            return false;
    }
    for (int64_t j = 0; p->magnitude && j < columns; j++)
        p->magnitude[c + j] += fabs(cg_get_real(p->a, p->type, at) * cg_get_real(p->b, p->type, b + j * step));
    return true;
}

bool cg_serial_multiply(const cg_serial_product *p, bool from_zero) {
    if (from_zero)
        memset(p->c, 0, (size_t)(p->rows * p->columns * cg_size_of(p->type)));
    if (from_zero && p->magnitude)
        memset(p->magnitude, 0, (size_t)(p->rows * p->columns) * sizeof *p->magnitude);
    for (int64_t i = 0; i < p->rows; i++)
        for (int64_t l = 0; l < p->depth; l++)
            if (!add_row(p, p->a_transposed ? l * p->rows + i : i * p->depth + l, p->b_transposed ? l : l * p->columns,
                         p->b_transposed ? p->depth : 1, i * p->columns))
                return false;
    return true;
}

int64_t cg_serial_first_difference(const void *actual, const void *expected, const double *tolerance, cgdist_dtype type,
                                   int64_t count) {
    const size_t size = (size_t)cg_size_of(type);
    if (memcmp(actual, expected, (size_t)count * size) == 0)
        return -1;
    for (int64_t i = 0; i < count; i++) {
        const double x = cg_get_real(actual, type, i), y = cg_get_real(expected, type, i);
        if (memcmp((const char *)actual + (size_t)i * size, (const char *)expected + (size_t)i * size, size) == 0 ||
            (isnan(x) && isnan(y)))
            continue;
        /* Where a sum leaves the range, what becomes of it depends on the order, and there is no bound. */
        if (!tolerance || !(fabs(x - y) <= tolerance[i] || !isfinite(tolerance[i]) || (!isfinite(x) && !isfinite(y))))
            return i;
    }
    return -1;
}
