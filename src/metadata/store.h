/* Many small things that are freed together. */
#ifndef CG_STORE_H
#define CG_STORE_H

#include "base/text.h"

/* Starts as {error}. What gives NULL or false has recorded its failure there. */
typedef struct {
    cg_error *error;
    struct cg_store_item *items;
} cg_store;

void *cg_store_calloc(cg_store *store, int64_t count, size_t size);
void *cg_store_copy(cg_store *store, const void *data, size_t bytes);
char *cg_store_print(cg_store *store, const char *format, ...) CG_PRINTF(2, 3);

/* Has `release` called when the store is, or at once on failure. */
bool cg_store_keep(cg_store *store, void *thing, void (*release)(void *thing));

/* An array with room for one more than its `count` elements: the same, or a copy if *capacity says that it is full. */
void *cg_store_grow(cg_store *store, const void *array, int count, int *capacity, size_t size);

void cg_store_release(cg_store *store);

#endif
