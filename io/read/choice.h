/* Taking a file's only array, where no dataset is named. */
#ifndef CG_CHOICE_H
#define CG_CHOICE_H

#include "base/box.h"
#include "io/names.h"

/* Starts as {name}. */
typedef struct {
    cg_name *name;
    int count;
    char listed[CG_ERROR_TEXT / 2];
    cg_error reason; /* why the first dataset that was passed over cannot be used */
} cg_choice;

void cg_offer(cg_choice *choice, const char *path, const cg_box *shape);

/* Leaves the one that was offered in the name, or says what there is. */
bool cg_choose(const cg_choice *choice, cg_error *error);

#endif
