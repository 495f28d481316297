#include "io/read/choice.h"
#include "base/text.h"

enum { MOST_NAMED = 12 };

void cg_offer(cg_choice *c, const char *path, const cg_box *shape) {
    if (c->count++ >= MOST_NAMED)
        return;
    cg_append(c->listed, sizeof c->listed, "%s%s (%s)", c->count > 1 ? ", " : "", path,
              cg_shape_text(shape->axes, shape->count).text);
    cg_format(c->name->dataset, sizeof c->name->dataset, "%s", path);
}

bool cg_choose(const cg_choice *c, cg_error *error) {
    const char *file = c->name->path;
    if (c->count > 1)
        cg_fail(error, "%s holds %d arrays; name one as %s:DATASET. They are %s%s", file, c->count, file, c->listed,
                c->count > MOST_NAMED ? " and more, which cgdist info lists" : "");
    if (c->count == 0)
        cg_fail(error, "%s holds no numeric array; %s", file,
                cg_ok(&c->reason) ? "cgdist info lists its datasets" : c->reason.text);
    return cg_ok(error);
}
