/* The digests that released versions gave for the seeded cases, from tests/data/released-bits.txt. */
#ifndef CG_RELEASED_H
#define CG_RELEASED_H

#include "tests/ranks/cases.h"

/* Says which part of an outcome is not as released, or gives NULL. A part with no line in the file is free. */
const char *change_since_release(const test_case *c, const outcome *o);

/* A line whose case is gone would hold nothing: note each case that exists, then ask for a line that had none. */
void note_released_case(const test_case *c);
const char *released_line_without_case(void);

#endif
