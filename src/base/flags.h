/* Messages name an option as the program's flag. Callers that have no flags get the name of the member or keyword. */
#ifndef CG_FLAGS_H
#define CG_FLAGS_H

#include "base/text.h"

/* Copies a message, with `max_iter` for --max-iter, `output` for -o and `overwrite` for -O. */
void cg_without_flags(const char *text, char *out, size_t size);

#endif
