/* The text of a selection, such as "0:12, lat=35..70", which stands between brackets after an array's name. */
#ifndef CG_SELECTION_H
#define CG_SELECTION_H

#include "base/base.h"

enum { CG_LONGEST_SELECTION = 2048, CG_MOST_CHOICES = CGDIST_MAX_AXES + 1 };

typedef struct {
    enum { CG_ONE_INDEX, CG_SLICE, CG_VALUE_RANGE, CG_OTHER_AXES /* ... */ } form;
    const char *axis;    /* what stands before the =, or NULL */
    const char *part[3]; /* start, stop and step, or the range's ends; empty where left out */
    int64_t number[3];   /* those parts of an index or a slice; a step is never 0 */
} cg_choice;

/* It points into itself, so it must stay in its place. */
typedef struct {
    char text[CG_LONGEST_SELECTION + 1];
    cg_choice choices[CG_MOST_CHOICES];
    int count;
} cg_selection;

bool cg_parse_selection(const char *text, cg_selection *selection, cg_error *error);

#endif
