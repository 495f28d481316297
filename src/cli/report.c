/* The part of a report that all computing commands share. */
#include "cli/session.h"

static const char *const check_names[] = {"auto", "full", "sample", "off"};

static const char *written(const session *s) {
    const cgdist_status status = s->args.error.status;
    return status == CGDIST_OK || status == CGDIST_NOT_CONVERGED ? s->options.output : NULL;
}

/* To the clock's own nanosecond. Finding the shortest exact digits would be much of a tiny call's time. */
static void json_seconds(json *j, const char *key, double seconds) {
    json_real(j, key, nearbyint(seconds * 1e9) / 1e9);
}

static void start_json(session *s, const cgdist_report *r) {
    json *j = &s->j;
    json_open(j, NULL, '{');
    json_text(j, "command", commands[s->args.command].name);
    json_integer(j, "ranks", cgdist_ranks(s->context));
    json_text(j, "device", r->device);
    json_text(j, "transport", r->transport);
    json_integers(j, "shape", r->shape, r->axes);
    json_text(j, "dtype", cgdist_dtype_name(r->dtype));
    json_text(j, "output", written(s));
    json_open(j, "check", '{');
    json_text(j, "mode", check_names[r->check]);
    if (r->check == CGDIST_CHECK_OFF || s->options.dry_run)
        json_null(j, "passed");
    else
        json_bool(j, "passed", r->check_passed);
    json_close(j, '}');
    json_open(j, "seconds", '{');
    json_seconds(j, "read", r->seconds.read);
    json_seconds(j, "compute", r->seconds.compute);
    json_seconds(j, "exchange", r->seconds.exchange);
    json_seconds(j, "write", r->seconds.write);
    json_seconds(j, "check", r->seconds.check);
    json_seconds(j, "total", r->seconds.total);
    json_close(j, '}');
    json_bool(j, "dry_run", s->options.dry_run);
    json_open(j, "plan", '{');
    json_integer(j, "memory", r->plan.memory);
    json_integer(j, "limit", r->plan.limit);
    json_integer(j, "steps", r->plan.steps);
    json_close(j, '}');
}

bool start_report(session *s, cgdist_status status) {
    session_accept(s, status);
    clear_progress(s);
    if (!s->root || status == CGDIST_ERROR)
        return false;
    const cgdist_report *r = cgdist_last_report(s->context);
    const int ranks = cgdist_ranks(s->context);
    if (s->json)
        start_json(s, r);
    else if (!s->quiet || s->options.dry_run)
        print_line(s->out, "%s: %s %s on %d rank%s, %s%s%s", commands[s->args.command].name,
                   cg_shape_text(r->axes, r->shape).text, cgdist_dtype_name(r->dtype), ranks, ranks == 1 ? "" : "s",
                   strcmp(r->device, "gpu") == 0 ? "GPU" : "CPU", r->transport && ranks > 1 ? ", " : "",
                   r->transport && ranks > 1 ? r->transport : "");
    return true;
}

static void print_plan(const session *s, const cgdist_report *r) {
    cg_text steps = {"held throughout"};
    if (r->plan.steps)
        cg_format(steps.text, sizeof steps.text, "streamed in %lld step%s", (long long)r->plan.steps,
                  r->plan.steps == 1 ? "" : "s");
    print_line(s->out, "plan: %s of memory on each rank, of %s allowed, %s", cg_bytes_text((double)r->plan.memory).text,
               cg_bytes_text((double)r->plan.limit).text, steps.text);
    print_line(s->out, "dry run: nothing was computed%s%s", s->options.output ? ", or written to " : "",
               s->options.output ? s->options.output : "");
}

void finish_report(session *s) {
    const cgdist_report *r = cgdist_last_report(s->context);
    if (s->json) {
        json_close(&s->j, '}');
    } else if (s->options.dry_run) {
        print_plan(s, r);
    } else if (!s->quiet) {
        print_line(s->out, "check: %s%s%s", check_names[r->check],
                   r->check == CGDIST_CHECK_OFF ? ""
                   : r->check_passed            ? ", passed"
                                                : ", FAILED",
                   r->check != CGDIST_CHECK_OFF && r->check_passed && s->check_remark ? s->check_remark : "");
        print_line(s->out, "time: %.3f s (read %.3f, compute %.3f, write %.3f, check %.3f)", r->seconds.total,
                   r->seconds.read, r->seconds.compute, r->seconds.write, r->seconds.check);
        if (written(s))
            print_line(s->out, "wrote %s", written(s));
        if (written(s) && s->args.value[OPT_FLUX_OUT])
            print_line(s->out, "wrote %s", s->args.value[OPT_FLUX_OUT]);
    }
}

bool has_answer(const session *s) {
    return !s->options.dry_run && s->args.error.status != CGDIST_CHECK_FAILED;
}

void json_nulls(session *s, const char *const *keys, int count) {
    for (int i = 0; s->json && i < count; i++)
        json_null(&s->j, keys[i]);
}
