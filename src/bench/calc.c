#include "bench/calc.h"
#include "check/expression.h"
#include "check/serial.h"
#include "ops/calc/compile.h"
#include "ops/calc/function.h"
#include "ops/calc/types.h"
#include "stream/verify.h"

enum { MOST_INPUTS = 3 };

typedef struct {
    const char *name, *text;
    bool rows; /* all inputs but the first are one row, which repeats */
    cgdist_dtype type;
} formula;

typedef struct {
    cg_syntax syntax;
    cg_expression expression;
    cg_program program;
} translation;

static bool translate(const formula *f, translation *t, cg_error *error) {
    cg_referent meanings[MOST_INPUTS];
    for (int i = 0; i < MOST_INPUTS; i++)
        meanings[i] = (cg_referent){NULL, i, f->type};
    memset(t, 0, sizeof *t);
    return cg_parse_expression(f->text, &t->syntax, error) &&
           cg_settle_types(&t->syntax, meanings, CGDIST_DTYPE_AUTO, &t->expression, error) &&
           cg_compile(&t->syntax, &t->expression, &t->program, error);
}

static void *last_row(const cg_bench *b, const void *on_device, const cg_box *box, cgdist_dtype type) {
    const int64_t bytes = box->count[1] * cg_size_of(type);
    void *copy = cg_job_host(b->job, bytes);
    if (copy)
        cg_copy(b->job->device, CG_MAIN, copy, (const char *)on_device + (box->count[0] - 1) * bytes, bytes);
    cg_sync_stream(b->job->device, CG_MAIN);
    return copy;
}

static void check(const cg_bench *b, const formula *f, const translation *t, const cg_box *held) {
    const cg_calc_args *args = &t->program.args;
    const cg_box row = cg_box_2d(0, 1, 0, held->count[1]), rows[MOST_INPUTS] = {row, row, row};
    void *inputs[MOST_INPUTS], *expected = cg_job_host(b->job, row.count[1] * cg_size_of(f->type));
    for (int i = 0; i < args->inputs; i++)
        inputs[i] = last_row(b, args->in[i].data, &held[i], f->type);
    const void *actual = last_row(b, args->out[0], held, f->type);
    const cg_serial_formula serial = {&t->expression, t->expression.statement[0], &row, rows,
                                      inputs,         cg_function_value};
    if (cg_ok(b->job->error) && (cg_serial_expression(&serial, expected, b->job->error).cell >= 0 ||
                                 cg_serial_first_difference(actual, expected, NULL, f->type, row.count[1]) >= 0))
        cg_check_failed(b->job, "%s is wrong", f->text);
}

static void time_formula(cg_bench *b, void *user) {
    const formula *f = user;
    const int64_t edge = cg_bench_edge(b, 16384, 4096), size = cg_size_of(f->type);
    translation *t = cg_job_host(b->job, sizeof *t);
    if (!t || !translate(f, t, b->job->error))
        return;
    cg_calc_args *args = &t->program.args;
    cg_box held[MOST_INPUTS] = {{0}};
    int64_t elements = edge * edge;
    for (int i = 0; i < args->inputs; i++) {
        held[i] = cg_box_2d(0, f->rows && i > 0 ? 1 : edge, 0, edge);
        args->in[i].data = cg_bench_random(b, f->type, cg_box_size(&held[i]), (uint64_t)i + 1, NULL);
        elements += cg_box_size(&held[i]);
    }
    args->out[0] = cg_job_device(b->job, edge * edge * size);
    cg_shape_launch(args, held, held);
    const double seconds = CG_BENCH_TIME(b, calc, args);
    check(b, f, t, held);
    cg_text work;
    cg_format(work.text, sizeof work.text, "%s %s", cg_shape_text(2, held->count).text, cgdist_dtype_name(f->type));
    if (strcmp(f->name, "calc") == 0)
        cg_append(work.text, sizeof work.text, ", %s%s", f->text, f->rows ? ", d and w one row" : "");
    cg_bench_report(b, (cgdist_bench_row){f->name, work.text, "GB/s", 1e-9 * (double)(elements * size) / seconds,
                                          .ceiling_name = "copy", .ceiling = 1e-9 * b->copy_rate});
}

static cgdist_status time_each(cg_bench *b, const formula *formulas, int count) {
    cgdist_status status = CGDIST_OK;
    for (int i = 0; status == CGDIST_OK && i < 2 * count; i++) {
        formula f = formulas[i / 2];
        f.type = i % 2 ? CGDIST_F32 : CGDIST_F64;
        status = cg_bench_alone(b, time_formula, &f);
    }
    return status;
}

cgdist_status cg_bench_add(cg_bench *b) {
    return time_each(b, &(formula){"add", "a + b"}, 1);
}

cgdist_status cg_bench_calc(cg_bench *b) {
    static const formula formulas[] = {
        {"calc", "(p-d)/(w-d)"}, {"calc", "where(p>.5, hypot(d,w), exp(-p))"}, {"calc", "(p-d)/(w-d)", true}};
    return time_each(b, formulas, CG_COUNT(formulas));
}
