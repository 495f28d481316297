/* The few numbers of one attribute, whatever the format. */
#ifndef CG_NUMBERS_H
#define CG_NUMBERS_H

#include "base/decode.h"
#include "base/text.h"

enum { CG_MOST_NUMBERS = 15 };

typedef struct {
    int count; /* -1 where the attribute exists but holds no list of numbers that fits */
    long double value[CG_MOST_NUMBERS];
    bool is_integer;
    int64_t size; /* of each, as it is stored */
} cg_numbers;

/* A number that is given as text counts as one of 64 bits. */
cg_numbers cg_numbers_in_text(const char *text);

#endif
