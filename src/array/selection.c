#include "array/selection.h"
#include "base/text.h"

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
        *--end = '\0';
    return text;
}

/* Gives NULL, or what is wrong. */
static const char *parse_choice(char *text, cg_choice *c) {
    *c = (cg_choice){.part = {"", "", ""}, .number = {0, 0, 1}};
    char *equals = strrchr(text, '=');
    if (equals) {
        *equals = '\0';
        c->axis = trimmed(text);
    }
    text = trimmed(equals ? equals + 1 : text);
    if (!c->axis && strcmp(text, "...") == 0) {
        c->form = CG_OTHER_AXES;
        return NULL;
    }
    char *dots = strstr(text, "..");
    if (dots) {
        *dots = '\0';
        *c = (cg_choice){CG_VALUE_RANGE, c->axis, {trimmed(text), trimmed(dots + 2), ""}};
        return c->axis ? NULL : "a range of values needs its dimension, as in lat=35..70";
    }
    c->form = strchr(text, ':') ? CG_SLICE : CG_ONE_INDEX;
    for (int i = 0; text; i++) {
        if (i == 3)
            return "a slice is START:STOP:STEP";
        c->part[i] = trimmed(strsep(&text, ":"));
        if ((*c->part[i] || c->form == CG_ONE_INDEX) && !cg_parse_integer(c->part[i], &c->number[i]))
            return "an index is a whole number; values and dates go in a range, as in lat=35.5..70 or "
                   "time=2000-01..2000-01";
    }
    return c->number[2] ? NULL : "a step cannot be 0";
}

bool cg_parse_selection(const char *text, cg_selection *s, cg_error *error) {
    s->count = 0;
    if (!cg_format(s->text, sizeof s->text, "%s", text))
        return cg_fail(error, "the selection [%.40s...] is longer than %d bytes", text, CG_LONGEST_SELECTION);
    for (char *rest = s->text; rest;) {
        char *item = strsep(&rest, ",");
        const int length = (int)strlen(item);
        if (!rest && s->count > 0 && !item[strspn(item, " \t")]) /* a comma at the end, as Python allows */
            break;
        if (s->count == CG_MOST_CHOICES)
            return cg_fail(error, "the selection [%.40s...] has more parts than an array has axes", text);
        const char *problem = parse_choice(item, &s->choices[s->count++]);
        if (problem)
            return cg_fail(error, "cannot read '%.*s' in the selection [%.200s]: %s", length, text + (item - s->text),
                           text, problem);
    }
    return true;
}
