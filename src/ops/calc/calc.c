/* The driver of calc, and of add, sub, mul and div, which are expressions of one operator. */
#include "check/expression.h"
#include "ops/calc/compile.h"
#include "ops/calc/function.h"
#include "ops/calc/lazy.h"
#include "ops/calc/operands.h"
#include "ops/calc/units.h"
#include "stream/pipeline.h"
#include "stream/verify.h"

#include <stdlib.h>

/* What a call asks for. */
typedef struct {
    const char *what, *text;
    const cgdist_input *inputs;
    int input_count;
    unsigned flags;
    cgdist_array **arrays;
    int array_count;
    bool ours; /* the text, which the caller has not seen */
} request;

typedef struct {
    cg_job *job;
    cg_result *result; /* the first */
    const request *request;
    cg_syntax syntax;
    cg_operands operands;
    cg_expression expression;
    cg_program program;
    /* For the check. */
    int root;
    void *window[CGDIST_MAX_INPUTS];
    cg_box held[CGDIST_MAX_INPUTS]; /* in those */
} calculation;

static void launch(void *user, const cg_slot *slot) {
    calculation *c = user;
    cg_calc_args *args = &c->program.args;
    for (int i = 0; i < args->inputs; i++)
        args->in[i].data = slot->in[i].device;
    for (const cg_result *r = c->result; r; r = r->next)
        args->out[r->index] = slot->result[r->index].device;
    args->overflow = slot->summary.device;
    cg_shape_launch(args, &slot->tile, slot->held);
    cg_run_calc(c->job->device, slot->stream, args);
}

static void collect(void *user, const cg_slot *slot) {
    const calculation *c = user;
    const uint64_t overflow = *(const uint64_t *)slot->summary.host;
    if (!overflow)
        return;
    const cg_node *node = &c->expression.node[c->program.node[cg_overflow_instruction(overflow)]];
    const cgdist_input *inputs = c->request->inputs;
    int64_t index[CGDIST_MAX_AXES];
    char what[CG_ERROR_TEXT];
    cg_box_index(&slot->tile, cg_overflow_element(overflow), index);
    if (c->request->ours)
        cg_format(what, sizeof what, "%s of %s and %s", c->job->what, inputs[0].array->name, inputs[1].array->name);
    else
        cg_format(what, sizeof what, "%s", cg_word_at(&c->syntax, node->at).text);
    cg_fail_at(&c->syntax, node->at, c->job->error, "%s overflows %s at %s; use --dtype %s", what,
               cgdist_dtype_name(node->type), cg_index_text(slot->tile.axes, index).text,
               node->type == CGDIST_I32 ? "i64" : "f64");
}

static void read_window(calculation *c, const cg_node *input, const cg_box *window) {
    const cgdist_array *array = c->operands.array[input->input];
    const cg_box part = cg_part_of_input(array, window);
    const cg_box both = cg_box_intersect(&part, &c->held[input->input]);
    if (!cg_box_same_shape(&part, &c->held[input->input]) || !cg_box_same_shape(&part, &both))
        cg_array_read_on_root(array, &part, input->type, c->window[input->input]);
    c->held[input->input] = part;
}

static void expect(void *user, const cg_box *window, void *expected) {
    calculation *c = user;
    bool needed[CG_MOST_NODES] = {false};
    cg_mark_needed(&c->expression, c->root, needed);
    for (int node = 0; node <= c->root; node++)
        if (needed[node] && c->expression.node[node].op == CG_OP_INPUT)
            read_window(c, &c->expression.node[node], window);
    if (!expected || !cg_ok(c->job->error))
        return;
    const cg_serial_formula formula = {&c->expression, c->root, window, c->held, c->window, cg_function_value};
    const cg_serial_fault fault = cg_serial_expression(&formula, expected, c->job->error);
    if (fault.cell >= 0)
        cg_check_failed(c->job, "%s",
                        fault.overflow ? "an integer overflowed unnoticed" : "a function is far from the C library's");
}

/* A plain operation has two loads and a store besides. A function is worked out twice. */
static int cost_of(cg_op op) {
    if (op == CG_OP_INPUT || op == CG_OP_NUMBER || op == CG_OP_CONVERT)
        return 0;
    const bool is_long = CG_IS_AMONG(op, CG_LONG_FOR_ANY_TYPE) || CG_IS_AMONG(op, CG_LONG_FOR_FLOATS);
    return is_long || op == CG_OP_EXP || op == CG_OP_HYPOT ? 40 : 4;
}

/* The serial path's work for one cell. It takes each result by itself. */
static double check_cost(const cg_expression *e) {
    int64_t total = 0;
    for (int r = 0; r < e->results; r++) {
        bool needed[CG_MOST_NODES] = {false};
        cg_mark_needed(e, (int)(cg_result_node(e, r) - e->node), needed);
        int64_t cost = 0;
        for (int node = 0; node < e->nodes; node++)
            cost += needed[node] ? cost_of(e->node[node].op) : 0;
        total += cg_max(cost, 4);
    }
    return (double)total;
}

static void verify(calculation *c, const cg_plan *plan) {
    for (int i = 0; i < c->operands.arrays; i++)
        c->window[i] = cg_verify_buffer(c->job, cg_part_size(c->operands.array[i], plan->tile_size) *
                                                    cg_size_of(c->program.args.in[i].type));
    for (cg_result *r = c->result; r; r = r->next) {
        const cg_mark mark = cg_job_mark(c->job);
        c->root = (int)(cg_result_node(&c->expression, r->index) - c->expression.node);
        cg_verify(c->job, &(cg_verification){.actual = cg_result_finish(r),
                                             .partition = &plan->partition,
                                             .window_size = plan->tile_size,
                                             .sample_size = 16 * CG_KIB,
                                             .expect = expect,
                                             .user = c});
        cg_job_release_to(c->job, mark);
    }
}

static void run(calculation *c) {
    assert(c->result);
    cg_job *job = c->job;
    const cgdist_array *frame = c->operands.frame;
    cg_streamer streamer = {
        .type = job->options.dtype, .summary_bytes = sizeof(uint64_t), c->result, launch, collect, c};
    memcpy((void *)streamer.in, (const void *)c->operands.array, sizeof streamer.in);
    for (cg_result *r = c->result; r; r = r->next) {
        cg_result_describe(r, &frame->whole, frame->scalar, cg_result_node(&c->expression, r->index)->type);
        cg_metadata_take(r->metadata, cg_array_metadata(frame), NULL);
    }
    cg_settle_units(&c->expression, c->operands.array, c->request->ours, c->result);
    if (c->request->flags & CGDIST_LAZY && !job->options.dry_run) {
        c->result->array =
            cg_lazy_array(c->result, &c->operands, &c->expression, &c->program, check_cost(&c->expression));
        return;
    }
    cg_choose_check(job, check_cost(&c->expression) * (double)cg_box_size(&frame->whole));
    const cg_plan plan = cg_stream_plan(job, &streamer);
    if (cg_result_open(c->result, &plan.partition) && cg_stream_run(job, &streamer, &plan))
        verify(c, &plan);
}

static bool translate(calculation *c) {
    const request *q = c->request;
    cg_expression *e = &c->expression;
    cg_error *error = c->job->error;
    if (!cg_settle_types(&c->syntax, c->operands.meaning, c->job->options.dtype, e, error))
        return false;
    e->results = q->flags & CGDIST_LAST_ONLY ? 1 : e->statements;
    if (e->results > CGDIST_MAX_RESULTS)
        return cg_fail_at(&c->syntax, c->syntax.statement[CGDIST_MAX_RESULTS].at, error,
                          "an expression has at most %d results", CGDIST_MAX_RESULTS);
    if (q->arrays && q->array_count != e->results)
        return cg_fail(error, "the expression has %d results, and was given places for %d", e->results, q->array_count);
    for (int r = 0; r < e->results; r++)
        cg_result_dataset(c->result, c->syntax.statement[e->statements - e->results + r].name,
                          q->arrays ? &q->arrays[r] : NULL);
    return cg_compile(&c->syntax, e, &c->program, error);
}

static bool is_sound(const request *q, const cgdist_options *options, cg_error *error) {
    const unsigned unknown = q->flags & ~(unsigned)(CGDIST_LAST_ONLY | CGDIST_LAZY);
    if (!q->text)
        return cg_fail(error, q->ours ? "cgdist_arithmetic needs an operator and two operands"
                                      : "cgdist_calc needs an expression");
    if (unknown)
        return cg_fail(error, "cgdist_calc has no flag %u", unknown);
    if (q->flags & CGDIST_LAZY && (!q->arrays || q->array_count != 1 || options->output || options->attribute_count))
        return cg_fail(error, "a lazy expression has one result, and takes no output or attributes");
    return q->input_count <= CGDIST_MAX_INPUTS ||
           cg_fail(error, "calc takes at most %d inputs, and was given %d", CGDIST_MAX_INPUTS, q->input_count);
}

static cgdist_status calculate(const request *q, const cgdist_options *options) {
    for (int r = 0; q->arrays && r < q->array_count; r++)
        q->arrays[r] = NULL;
    if (!q->inputs || q->input_count < 1 || !q->inputs[0].array)
        return CGDIST_ERROR; /* with no context, there is nowhere to say why */
    cg_job job;
    cg_result result = cg_result_of(&job, q->array_count > 0 ? q->arrays : NULL);
    const bool begun = cg_job_begin(&job, q->what, q->inputs[0].array->context, options);
    calculation *c = begun && is_sound(q, &job.options, job.error) ? cg_calloc(job.error, 1, sizeof *c) : NULL;
    if (c) {
        c->job = &job;
        c->result = &result;
        c->request = q;
        c->syntax.ours = q->ours;
        cg_parse_expression(q->text, &c->syntax, job.error);
    }
    if (cg_agree(job.team) && c && cg_find_operands(&job, &c->syntax, q->inputs, q->input_count, &c->operands)) {
        translate(c);
        if (cg_agree(job.team) && cg_result_allowed(&result))
            run(c);
    }
    const cgdist_status status = cg_result_end(&result);
    free(c);
    return status;
}

cgdist_status cgdist_calc(const char *expression, const cgdist_input *inputs, int input_count, unsigned flags,
                          const cgdist_options *options, cgdist_array **results, int result_count) {
    return calculate(&(request){"calc", expression, inputs, input_count, flags, results, result_count}, options);
}

cgdist_status cgdist_arithmetic(cgdist_operator op, const cgdist_array *a, const cgdist_array *b,
                                const cgdist_options *options, cgdist_array **result) {
    static const char *const names[] = {"add", "sub", "mul", "div"}, *const texts[] = {"a + b", "a - b", "a * b",
                                                                                       "a / b"};
    const bool known = (unsigned)op <= CGDIST_DIV;
    const cgdist_input inputs[] = {{"a", a}, {"b", b}};
    return calculate(
        &(request){known ? names[op] : "arithmetic", known && b ? texts[op] : NULL, inputs, 2, 0, result, 1, true},
        options);
}
