/* The callers' options structs, which start with their size and may be older or newer than ours. Not collective. */
#ifndef CG_OPTIONS_H
#define CG_OPTIONS_H

#include "base/base.h"

/* Lays a caller's options, which may be NULL, over the defaults in `to`, as far as the caller's struct goes. */
bool cg_take_options(void *to, size_t size, const void *given, cg_error *error);

/* Fills a caller's struct of `size` bytes from ours. */
void cg_give_defaults(void *to, size_t size, const void *defaults, size_t own_size);

#endif
