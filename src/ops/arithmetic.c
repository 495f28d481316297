/* add, sub, mul and div. */
#include "check/serial.h"
#include "stream/pipeline.h"
#include "stream/verify.h"

static const char *const names[] = {"add", "sub", "mul", "div"};

typedef struct {
    cg_job *job;
    cg_result *result;
    const cgdist_array *a, *b;
    const cg_number *number; /* b, if that is one */
    cg_arithmetic_args args;
    void *operands[2]; /* for the check */
} arithmetic;

static bool holds(cgdist_dtype type, const cg_number *number) {
    if (cg_is_float(type))
        return type == CGDIST_F64 || isinf((float)number->real) == isinf(number->real);
    return number->is_integer && (type == CGDIST_I64 || number->integer == (int32_t)number->integer);
}

static bool settle_type(arithmetic *op) {
    const cgdist_array *a = op->a, *b = op->b;
    cgdist_dtype type = !op->number                                          ? cg_common_type(a->type, b->type)
                        : cg_is_float(a->type) || holds(a->type, op->number) ? a->type
                                                                             : CGDIST_F64;
    type = op->args.type = cg_job_type(op->job, op->args.op == CGDIST_DIV && !cg_is_float(type) ? CGDIST_F64 : type);
    if (op->number) {
        op->args.real = op->number->real;
        op->args.integer = op->number->integer;
    }
    if (op->args.op == CGDIST_DIV && !cg_is_float(type))
        return cg_fail(op->job->error, "div gives fractions, which --dtype %s would drop; use f32 or f64",
                       cgdist_dtype_name(type));
    return !op->number || holds(type, op->number) ||
           cg_fail(op->job->error, "the number %s does not fit %s; use --dtype f64",
                   cg_real_text(op->number->real).text, cgdist_dtype_name(type));
}

/* A sum keeps the units that its terms share. A product with a number may well be a change of units. */
static void settle_units(arithmetic *op) {
    const char *first = op->a->units, *second = op->number ? first : op->b->units;
    if (op->args.op > CGDIST_SUB || !first || !second)
        return;
    if (strcmp(first, second) == 0)
        cg_result_inherit(op->result, op->a,
                          op->number || op->args.op == CGDIST_ADD ? CG_SAME_UNITS : CG_SAME_INTERVAL);
    else
        cg_say(op->job->context, CGDIST_WARNING, "%s is in %s and %s in %s, so the result has no units", op->a->name,
               first, op->b->name, second);
}

static void launch(void *user, const cg_slot *slot) {
    const arithmetic *op = user;
    cg_arithmetic_args args = op->args;
    args.count = cg_box_size(&slot->tile);
    args.a = slot->in[0].device;
    args.b = slot->in[1].device;
    args.out = slot->out.device;
    args.overflow = slot->summary.device;
    cg_run_arithmetic(op->job->device, slot->stream, &args);
}

static void collect(void *user, const cg_slot *slot) {
    const arithmetic *op = user;
    const uint64_t overflow = *(const uint64_t *)slot->summary.host;
    int64_t index[CGDIST_MAX_AXES];
    if (!overflow)
        return;
    cg_box_index(&slot->tile, (int64_t)~overflow, index);
    cg_fail(op->job->error, "%s of %s and %s overflows %s at %s; use --dtype %s", op->job->what, op->a->name,
            op->b->name, cgdist_dtype_name(op->args.type), cg_index_text(slot->tile.axes, index).text,
            op->args.type == CGDIST_I32 ? "i64" : "f64");
}

static void expect(void *user, const cg_box *window, void *expected) {
    const arithmetic *op = user;
    cg_array_read_on_root(op->a, window, op->args.type, op->operands[0]);
    if (!op->number)
        cg_array_read_on_root(op->b, window, op->args.type, op->operands[1]);
    if (expected && !cg_serial_arithmetic(op->args.op, op->args.type, cg_box_size(window), op->operands[0],
                                          op->number ? NULL : op->operands[1], op->number, expected))
        cg_check_failed(op->job, "an integer overflowed unnoticed");
}

static void run(arithmetic *op) {
    cg_job *job = op->job;
    const int64_t size = cg_size_of(op->args.type), count = cg_box_size(&op->a->whole);
    const cg_streamer streamer = {
        {op->a, op->number ? NULL : op->b}, op->args.type, size, sizeof(uint64_t), op->result, launch, collect, op};
    cg_result_describe(op->result, &op->a->whole, op->a->scalar, op->args.type);
    cg_result_like_inputs(op->result);
    settle_units(op);
    cg_choose_check(job, 4 * (double)count);
    const cg_plan plan = cg_stream_plan(job, &streamer);
    if (!cg_result_open(op->result, &plan.partition) || !cg_stream_run(job, &streamer, &plan))
        return;
    const int64_t window = cg_min(count, plan.tile_size);
    for (int i = 0; i < 2; i++)
        op->operands[i] = cg_verify_buffer(job, window * size);
    cg_verify(job, &(cg_verification){.actual = cg_result_finish(op->result),
                                      .partition = &plan.partition,
                                      .window_size = window,
                                      .sample_size = 16 * CG_KIB,
                                      .expect = expect,
                                      .user = op});
}

cgdist_status cgdist_arithmetic(cgdist_operator which, const cgdist_array *a, const cgdist_array *b,
                                const cgdist_options *options, cgdist_array **array) {
    cg_job job;
    cg_result result = cg_result_of(&job, array);
    arithmetic op = {&job, &result, a, b, cg_array_number(b), .args.op = which};
    const bool known = (unsigned)which <= CGDIST_DIV;
    if (cg_job_begin_on(&job, known ? names[which] : "arithmetic", a, options) &&
        ((known && b) || cg_fail(job.error, "cgdist_arithmetic needs an operator and two operands")) &&
        cg_job_add_input(&job, b, true) && cg_job_same_shapes(&job) && cg_job_settle_order(&job) && settle_type(&op) &&
        cg_result_allowed(&result))
        run(&op);
    return cg_result_end(&result);
}
