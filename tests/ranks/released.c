#include "tests/ranks/released.h"
#include "base/text.h"

#include <inttypes.h>

static const struct {
    int part;
    uint64_t digest;
    const char *name;
} lines[] = {
#include "tests/data/released-bits.txt"
};

static bool noted[CG_COUNT(lines)];

const char *change_since_release(const test_case *c, const outcome *o) {
    static const char *const parts[PARTS] = {[RESULT] = "result", [REPORT] = "report", [FLOWS] = "flows"};
    static char text[100];
    const char *name = case_name(c);
    for (int i = 0; i < CG_COUNT(lines); i++)
        if (strcmp(lines[i].name, name) == 0 && lines[i].digest != o->digest[lines[i].part]) {
            cg_format(text, sizeof text, "the digest of the %s is 0x%016" PRIx64 ", which is not the released one",
                      parts[lines[i].part], o->digest[lines[i].part]);
            return text;
        }
    return NULL;
}

void note_released_case(const test_case *c) {
    const char *name = case_name(c);
    for (int i = 0; i < CG_COUNT(lines); i++)
        noted[i] |= strcmp(lines[i].name, name) == 0;
}

const char *released_line_without_case(void) {
    for (int i = 0; i < CG_COUNT(lines); i++)
        if (!noted[i])
            return lines[i].name;
    return NULL;
}
