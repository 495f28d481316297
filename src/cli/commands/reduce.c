#include "base/calendar.h"
#include "cli/session.h"

#include <stdlib.h>
#include <unistd.h>

#define OPS "sum|min|max|mean|count|std|norm2|var|median|pN" /* in the order of cgdist_reduction */

enum { LONGEST_WORD = 256 };

typedef struct {
    cgdist_reduce_options reduce;
    cgdist_statistic statistics[CGDIST_MOST_STATISTICS];
    char names[CGDIST_MOST_STATISTICS][LONGEST_WORD];
    int axes[CGDIST_MAX_AXES];
} request;

/* Copies the next word of a list with commas, and moves *at past it, or to NULL after the last. */
static void take_word(const char **at, char word[LONGEST_WORD]) {
    *at += strspn(*at, " ");
    const size_t length = strcspn(*at, ",");
    cg_format(word, LONGEST_WORD, "%.*s", (int)length, *at);
    *at = (*at)[length] ? *at + length + 1 : NULL;
}

static void add_statistic(arguments *args, request *r, const char *word) {
    int count = r->reduce.statistic_count;
    for (int s = 0; s < count; s++)
        if (strcmp(r->names[s], word) == 0)
            return;
    cg_number percent = {0};
    const bool percentile = word[0] == 'p' && word[1] && strspn(word + 1, "0123456789.") == strlen(word + 1) &&
                            cg_parse_number(word + 1, &percent);
    const int op = percentile ? CGDIST_PERCENTILE : find_word(args, "--op", word, OPS);
    if (op == CGDIST_PERCENTILE && !percentile)
        cg_fail(&args->error, "--op pN needs a number for N, such as p95");
    if (count == CGDIST_MOST_STATISTICS)
        cg_fail(&args->error, "--op takes at most %d ops in one run", CGDIST_MOST_STATISTICS);
    if (!cg_ok(&args->error))
        return;
    /* The plain ops come first, in the order of their list. */
    for (r->reduce.statistic_count++; count > 0 && (int)r->statistics[count - 1].op > op; count--) {
        r->statistics[count] = r->statistics[count - 1];
        memcpy(r->names[count], r->names[count - 1], LONGEST_WORD);
    }
    cg_format(r->names[count], LONGEST_WORD, "%s", word);
    r->statistics[count] = (cgdist_statistic){(cgdist_reduction)op, percent.real};
}

static void read_statistics(arguments *args, request *r) {
    char word[LONGEST_WORD];
    for (int use = 0; use < cg_max(1, args->uses[OPT_OP]); use++)
        for (const char *at = args->uses[OPT_OP] ? args->every[OPT_OP][use] : "sum,min,max,mean,count"; at;) {
            take_word(&at, word);
            add_statistic(args, r, word);
        }
    for (int s = 0; s < r->reduce.statistic_count; s++)
        r->statistics[s].name = r->names[s];
    r->reduce.statistics = r->statistics;
}

static void read_axes(session *s, const cgdist_array *a, request *r) {
    char word[LONGEST_WORD];
    uint64_t seen = 0;
    for (int use = 0; use < s->args.uses[OPT_AXIS]; use++)
        for (const char *at = s->args.every[OPT_AXIS][use]; at;) {
            int axis = 0;
            take_word(&at, word);
            if (!session_accept(s, cgdist_find_axis(a, word, &axis)))
                return;
            if (!(seen >> axis & 1))
                r->axes[r->reduce.axis_count++] = axis;
            seen |= UINT64_C(1) << axis;
        }
    r->reduce.axes = r->axes;
}

/* A file of that name wins. Otherwise a word that ends as no array's file does was meant as DIM.PART. */
static bool names_part_of_date(const char *text) {
    const char *dot = strrchr(text, '.');
    cg_part part;
    return dot && access(text, F_OK) != 0 &&
           ((cg_parse_part(dot + 1, &part) && !strchr(text, ':')) ||
            (strncmp(text, "time.", 5) == 0 && !strpbrk(text, ":[*{/0123456789") && strlen(dot) > 3));
}

static void read_companions(session *s, cgdist_reduce_options *reduce) {
    const char *weights = s->args.value[OPT_WEIGHTS], *by = s->args.value[OPT_BY];
    reduce->coslat = weights && strcmp(weights, "coslat") == 0 && access(weights, F_OK) != 0;
    reduce->by_time = by && names_part_of_date(by) ? by : NULL;
    reduce->weights = session_open(s, reduce->coslat ? NULL : weights, false);
    reduce->by = session_open(s, reduce->by_time ? NULL : by, false);
}

static void report(session *s, const request *asked, bool writes) {
    const cgdist_report *r = cgdist_last_report(s->context);
    const bool answered = has_answer(s) && !writes;
    for (int n = 0; n < asked->reduce.statistic_count; n++) {
        const cgdist_value *v = &r->statistic[n];
        const char *name = asked->names[n];
        if (!answered)
            json_nulls(s, &name, 1);
        else if (!s->json)
            print_line(s->out, "%-7s %s", name, *v->integer ? v->integer : cg_real_text(v->value).text);
        else if (*v->integer)
            json_literal(&s->j, name, v->integer);
        else
            json_real(&s->j, name, v->value);
    }
    if (!answered)
        json_nulls(s, (const char *const[]){"missing"}, 1);
    else if (s->json)
        json_integer(&s->j, "missing", r->reduce.missing);
    else if (r->reduce.missing)
        print_line(s->out, "missing %lld", (long long)r->reduce.missing);
    finish_report(s);
}

void run_reduce(session *s) {
    arguments *args = &s->args;
    const bool writes = args->value[OPT_AXIS] || args->value[OPT_BY];
    request r;
    CGDIST_INIT(cgdist_reduce_options, &r.reduce);
    read_statistics(args, &r);
    r.reduce.missing = (cgdist_missing)choice_of(args, OPT_MISSING, CGDIST_SKIP);
    r.reduce.ddof = integer_of(args, OPT_DDOF, 0, INT64_MAX, 0);
    r.reduce.min_count = integer_of(args, OPT_MIN_COUNT, 0, INT64_MAX, 0);
    for (int option = OPT_OUTPUT; !writes && option <= OPT_COMPRESS; option++)
        if (args->value[option])
            cg_fail(&args->error,
                    "--%s does not apply to reduce without --axis or --by, which writes nothing; did you mean --axis?",
                    options[option].name);
    const cgdist_array *a = session_open(s, args->operands[0], false);
    if (!a)
        return;
    read_axes(s, a, &r);
    read_companions(s, &r.reduce);
    if (cg_ok(&args->error) && (!writes || session_output(s, a, "h5")) &&
        start_report(s, cgdist_reduce_with(a, &r.reduce, &s->options, s->lent.results)))
        report(s, &r, writes);
}
