#include "ops/matmul/resident.h"
#include "ops/matmul/passes.h"
#include "runtime/copy_box.h"

static bool suits_kernels(const cg_product *p, const cg_strided *values, int64_t columns) {
    return values->element == cg_element_of(p->type) && (values->stride[1] == 1 || columns == 1) &&
           values->stride[0] >= columns && values->stride[0] <= CG_LONGEST_SIDE &&
           values->stride[0] == cg_product_pitch(p, values->stride[0]) && (uintptr_t)values->data % CG_ROW_ALIGN == 0;
}

static cg_strided new_matrix(const cg_product *p, int64_t rows, int64_t columns) {
    const int64_t pitch = cg_product_pitch(p, columns);
    return (cg_strided){cg_job_device(p->job, rows * pitch * p->size), cg_element_of(p->type), {pitch, 1}};
}

/* Rows of a factor as the kernels want them: where they lie, or else in a copy. */
static cg_strided resident_rows(const cg_product *p, const cg_factor *f, int64_t row, int64_t rows, int64_t columns) {
    const cg_box box = cg_stored_box(f, row, rows, 0, columns), shape = cg_box_2d(0, rows, 0, columns);
    cg_strided from = {NULL};
    cg_array_locate(f->array, &box, &from);
    from = (cg_strided){from.data, from.element, {from.stride[f->transposed], from.stride[!f->transposed]}};
    if (suits_kernels(p, &from, columns))
        return from;
    const cg_strided to = new_matrix(p, rows, columns);
    cg_copy_strided(p->job->device, CG_MAIN, &shape, &to, p->type, &from);
    return to;
}

void cg_multiply_resident(cg_product *p) {
    cg_job *job = p->job;
    const cg_box own = cg_box_2d(cg_first_row(&p->plan.partition, job->team->rank),
                                 cg_row_count(&p->plan.partition, job->team->rank), 0, p->n);
    const int64_t rows = own.count[0];
    cg_strided a = {NULL}, b = {NULL}, result = {NULL}, c = {NULL};
    cg_product_prepare(p);
    cg_job_phase(job, CG_COMPUTE);
    if (rows > 0 && cg_array_locate(p->result->array, &own, &result)) {
        a = resident_rows(p, &p->a, own.start[0], rows, p->k);
        b = resident_rows(p, &p->b, 0, p->k, p->n);
        c = suits_kernels(p, &result, p->n) ? result : new_matrix(p, rows, p->n);
    }
    const cg_matmul_args whole = {p->type,     rows,   p->n,   p->k,   a.stride[0],     b.stride[0],
                                  c.stride[0], a.data, b.data, c.data, .blas = p->blas, .overflow = p->overflow.device};
    cg_multiply_held(p, &whole, cg_row_count(&p->plan.partition, 0), (cg_stretch){0, 1});
    cg_job_phase(job, CG_COMPUTE);
    if (c.data != result.data)
        cg_copy_strided(job->device, CG_MAIN, &own, &result, p->type, &c);
    cg_copy(job->device, CG_MAIN, p->overflow.host, p->overflow.device, sizeof(uint64_t));
    cg_sync_stream(job->device, CG_MAIN);
    cg_refuse_overflow(p);
    cg_job_phase(job, CG_OTHER);
    cg_job_release(job);
}
