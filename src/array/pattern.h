/* The files that a name such as tas_*.nc:tas or ens_{member}.nc stands for. Not collective. */
#ifndef CG_PATTERN_H
#define CG_PATTERN_H

#include "metadata/metadata.h"

enum { CG_MOST_FILES = 1000000 };

typedef struct {
    int count;
    /* Of the arrays, in their natural order. Where several files have one label, that is a pattern again. */
    const char **names;
    const char *axis;    /* the word between the braces, or NULL */
    const char **labels; /* what stands there in each name */
} cg_matches;

/* Whether the text has a wildcard or braces. */
bool cg_is_pattern(const char *text);

/* Fails where nothing matches. All that it gives lies in the store. */
bool cg_match_files(const char *text, cg_store *store, cg_matches *matches);

#endif
