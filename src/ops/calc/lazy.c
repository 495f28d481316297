#include "ops/calc/lazy.h"
#include "array/source.h"
#include "check/expression.h"
#include "check/serial.h"
#include "ops/calc/function.h"
#include "stream/pipeline.h"

#include <stdlib.h>

enum { SAMPLE = 1024 }; /* values from the first line of each box */

typedef struct {
    cgdist_array array;
    cg_expression expression;
    cg_program program;
    double check_cost;
    cgdist_array *operand[CGDIST_MAX_INPUTS];
    cgdist_array *input[CG_MOST_INPUTS]; /* an input that lends only its coordinates is no operand */
    int inputs;
} lazy;

static void work_out(const lazy *l, const cg_box *box, const cg_box *parts, void *const *values, void *out) {
    cgdist_context *c = l->array.context;
    cg_device host = {cg_cpu_backend(), &c->error, .threads = c->device.threads};
    cg_calc_args args = l->program.args;
    uint64_t overflow = 0;
    for (int i = 0; i < args.inputs; i++)
        args.in[i].data = values[i];
    args.out[0] = out;
    args.overflow = &overflow;
    cg_shape_launch(&args, box, parts);
    host.backend->open(&host);
    cg_run_calc(&host, CG_MAIN, &args);
    host.backend->close(&host);
    if (!overflow)
        return;
    const cgdist_dtype type = l->expression.node[l->program.node[cg_overflow_instruction(overflow)]].type;
    int64_t index[CGDIST_MAX_AXES];
    cg_box_index(box, cg_overflow_element(overflow), index);
    cg_fail(&c->error, "%s overflows %s at %s; convert an input to %s first", l->array.name, cgdist_dtype_name(type),
            cg_index_text(box->axes, index).text, type == CGDIST_I32 ? "i64" : "f64");
}

/* As much as the operation that is reading checks of its own work. A sample starts where the box does, so its values
 * are the first in each buffer. */
static void check(const lazy *l, cg_box box, void *const *values, const void *actual) {
    cgdist_context *c = l->array.context;
    for (int a = 0; c->report.check != CGDIST_CHECK_FULL && a < box.axes; a++)
        box.count[a] = a == box.axes - 1 ? cg_min(box.count[a], SAMPLE) : 1;
    cg_box parts[CGDIST_MAX_INPUTS];
    for (int i = 0; i < l->program.args.inputs; i++)
        parts[i] = cg_part_of_input(l->operand[i], &box);
    const int root = (int)(cg_result_node(&l->expression, 0) - l->expression.node);
    void *expected = cg_calloc(&c->error, cg_box_size(&box), (size_t)cg_size_of(l->array.type));
    const cg_serial_formula formula = {&l->expression, root, &box, parts, values, cg_function_value};
    if (expected && (cg_serial_expression(&formula, expected, &c->error).cell >= 0 ||
                     cg_serial_first_difference(actual, expected, NULL, l->array.type, cg_box_size(&box)) >= 0))
        cg_fail_as(&c->error, CGDIST_CHECK_FAILED,
                   "the serial check of %s failed from %s on. No result is kept; suspect the hardware or a fault in "
                   "cgdist",
                   l->array.name, cg_index_text(box.axes, box.start).text);
    free(expected);
}

/* A read of an operand may be collective, so each is made whatever has failed. */
static void yield(const cgdist_array *array, const cg_box *box, void *out) {
    const lazy *l = (const lazy *)array;
    const cg_calc_args *args = &l->program.args;
    cg_error *error = &array->context->error;
    cg_box parts[CGDIST_MAX_INPUTS];
    void *values[CGDIST_MAX_INPUTS];
    if (cg_box_size(box) > INT32_MAX)
        cg_fail(error, "%s is too large to work out in one piece; copy it first", array->name);
    for (int i = 0; i < args->inputs; i++) {
        parts[i] = cg_part_of_input(l->operand[i], box);
        values[i] = cg_calloc(error, cg_box_size(&parts[i]), (size_t)cg_size_of(args->in[i].type));
        parts[i] = cg_ok(error) ? parts[i] : cg_box_empty(box->axes);
        cg_array_read(l->operand[i], &parts[i], args->in[i].type, values[i]);
    }
    if (cg_ok(error) && cg_box_size(box) > 0)
        work_out(l, box, parts, values, out);
    if (cg_ok(error) && cg_box_size(box) > 0 && array->context->report.check != CGDIST_CHECK_OFF)
        check(l, *box, values, out);
    for (int i = 0; i < args->inputs; i++)
        free(values[i]);
}

static void read_lazy(const cgdist_array *array, const cg_box *box, cgdist_dtype type, void *out) {
    cg_read_converted(array, yield, array->type, box, type, out);
}

static void visit_files(const cgdist_array *array, cg_file_visitor *visit, void *user) {
    const lazy *l = (const lazy *)array;
    for (int i = 0; i < l->inputs; i++)
        cg_array_visit_files(l->input[i], visit, user);
}

/* That of the whole input which costs most to decode. */
static const int64_t *chunk(const cgdist_array *array) {
    const lazy *l = (const lazy *)array;
    const cgdist_array *dearest = NULL;
    for (int i = 0; i < l->inputs; i++)
        if (cg_box_same_shape(&l->input[i]->whole, &array->whole) && cg_array_chunk(l->input[i]) &&
            (!dearest || cg_array_decode_cost(l->input[i]) > cg_array_decode_cost(dearest)))
            dearest = l->input[i];
    return dearest ? cg_array_chunk(dearest) : NULL;
}

static double decode_cost(const cgdist_array *array) {
    const lazy *l = (const lazy *)array;
    double cost = l->check_cost * (double)cg_box_size(&array->whole);
    for (int i = 0; i < l->inputs; i++)
        cost += cg_array_decode_cost(l->input[i]);
    return cost;
}

static void destroy(cgdist_array *array) {
    lazy *l = (lazy *)array;
    for (int i = 0; i < l->program.args.inputs; i++)
        cgdist_free(l->operand[i]);
    for (int i = 0; i < l->inputs; i++)
        cgdist_free(l->input[i]);
}

cgdist_array *cg_lazy_array(const cg_result *result, const cg_operands *operands, const cg_expression *expression,
                            const cg_program *program, double check_cost) {
    static const cg_source source = {read_lazy, visit_files, NULL, chunk, decode_cost, NULL, destroy};
    const cg_job *job = result->job;
    lazy prototype = {cg_array_shaped_like(&source, operands->frame, result->dataset.type), *expression, *program,
                      check_cost};
    prototype.array.name = "an expression";
    prototype.array.column_major = job->column_major;
    prototype.array.metadata = result->metadata;
    prototype.array.units = result->metadata ? cg_attribute_text(&result->metadata->attributes, "units") : NULL;
    prototype.array.reads_alone = true;
    lazy *l = cg_array_new(&prototype.array, sizeof prototype);
    for (int i = 0; l && i < program->args.inputs; i++) {
        l->operand[i] = cg_array_retain(operands->array[i]);
        l->array.reads_alone &= l->operand[i]->reads_alone;
    }
    for (; l && l->inputs < job->input_count; l->inputs++)
        l->input[l->inputs] = cg_array_retain(job->inputs[l->inputs]);
    return l ? &l->array : NULL;
}
