/* The matrix product: its rules, and the order of its steps. */
#include "ops/matmul/check.h"
#include "ops/matmul/plan.h"
#include "ops/matmul/resident.h"
#include "ops/matmul/streamed.h"
#include "stream/inputs.h"

static bool describe(cg_product *p) {
    cg_job *job = p->job;
    const cgdist_array *a = p->a.array, *b = p->b.array;
    if (p->blas && p->sliced)
        return cg_fail(job->error, "matmul takes CGDIST_BLAS or CGDIST_SLICED, but not both");
    for (int i = 0; i < 2; i++)
        if (cg_axes_of(job->inputs[i]) != 2)
            return cg_fail(job->error, "matmul needs two matrices, but %s has the shape %s", job->inputs[i]->name,
                           cg_shape_of(job->inputs[i]).text);
    if ((a->column_major || b->column_major) && job->options.order == CGDIST_ORDER_UNSET)
        return cg_fail(job->error,
                       "%s is column-major (MATLAB or Julia), which reverses a product; give --order column for "
                       "the product its authors mean, or --order row to multiply as stored",
                       (a->column_major ? a : b)->name);
    if (job->options.order == CGDIST_ORDER_COLUMN) {
        const cg_factor first = p->a;
        p->a = p->b;
        p->b = first;
    }
    const int64_t *left = p->a.array->whole.count, *right = p->b.array->whole.count;
    p->m = left[p->a.transposed];
    p->k = left[!p->a.transposed];
    p->n = right[!p->b.transposed];
    if (right[p->b.transposed] != p->k)
        return cg_fail(job->error,
                       "the shapes do not match for matmul: %s gives %lld columns (stored %s), but %s gives %lld "
                       "rows (stored %s); see --trans-a and --trans-b",
                       p->a.array->name, (long long)p->k, cg_shape_of(p->a.array).text, p->b.array->name,
                       (long long)right[p->b.transposed], cg_shape_of(p->b.array).text);
    const cg_box whole = cg_box_2d(0, p->m, 0, p->n);
    if (!cg_shape_valid(2, whole.count))
        return cg_fail(job->error, "the product would have more than 2^48 elements");
    p->read_type = cg_job_type(job, cg_common_type(a->type, b->type));
    p->type = cg_is_float(p->read_type) ? p->read_type : CGDIST_I64;
    p->size = cg_size_of(p->type);
    if (p->blas && !cg_is_float(p->type))
        cg_say(job->context, CGDIST_NOTE, "BLAS has no integer product, so an exact kernel of our own runs");
    p->blas &= cg_is_float(p->type);
    cg_result_describe(p->result, &whole, false, p->type);
    cg_axis_use rows[2] = {{CG_AXIS_GONE}, {CG_AXIS_GONE}}, columns[2] = {{CG_AXIS_GONE}, {CG_AXIS_GONE}};
    rows[p->a.transposed].to = 0;
    columns[!p->b.transposed].to = 1;
    cg_metadata_take(p->result->metadata, cg_array_metadata(p->a.array), rows);
    cg_metadata_take(p->result->metadata, cg_array_metadata(p->b.array), columns);
    return cg_job_settle_order(job);
}

static void run(cg_product *p) {
    cg_product_choose_check(p);
    if (!cg_product_plan(p))
        return;
    /* A single row is split by its columns, which here are all rank 0's. */
    const cg_partition dealt = p->m == 1 ? (cg_partition){p->n, p->n, p->job->team->size} : p->plan.partition;
    if (!cg_result_open(p->result, &dealt))
        return;
    (p->path == CG_RESIDENT ? cg_multiply_resident : cg_multiply_streamed)(p);
    cg_product_check(p, &dealt);
}

cgdist_status cgdist_matmul(const cgdist_array *a, const cgdist_array *b, unsigned flags, const cgdist_options *options,
                            cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    cg_product p = {&job,
                    &result,
                    {a, flags & CGDIST_TRANS_A},
                    {b, flags & CGDIST_TRANS_B},
                    .blas = flags & CGDIST_BLAS,
                    .sliced = flags & CGDIST_SLICED};
    if (cg_job_begin_on(&job, "matmul", a, options) && (b || cg_fail(job.error, "matmul needs two matrices")) &&
        cg_job_add_input(&job, b, false) && describe(&p) && cg_result_allowed(&result))
        run(&p);
    return cg_result_end(&result);
}
