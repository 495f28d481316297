#include "metadata/store.h"

#include <stdio.h>
#include <stdlib.h>

struct cg_store_item {
    struct cg_store_item *next;
    void *thing;
    void (*release)(void *thing);
};

bool cg_store_keep(cg_store *store, void *thing, void (*release)(void *thing)) {
    struct cg_store_item *item = cg_calloc(store->error, 1, sizeof *item);
    if (!item) {
        release(thing);
        return false;
    }
    *item = (struct cg_store_item){store->items, thing, release};
    store->items = item;
    return true;
}

void *cg_store_calloc(cg_store *store, int64_t count, size_t size) {
    void *memory = cg_calloc(store->error, cg_max(count, 1), size ? size : 1);
    return memory && cg_store_keep(store, memory, free) ? memory : NULL;
}

void *cg_store_copy(cg_store *store, const void *data, size_t bytes) {
    void *copy = data ? cg_store_calloc(store, 1, bytes) : NULL;
    return copy ? memcpy(copy, data, bytes) : NULL;
}

char *cg_store_print(cg_store *store, const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const bool printed = vasprintf(&text, format, args) >= 0 || cg_fail(store->error, "out of host memory");
    va_end(args);
    return printed && cg_store_keep(store, text, free) ? text : NULL;
}

void *cg_store_grow(cg_store *store, const void *array, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return (void *)array;
    void *larger = cg_store_calloc(store, 2 * count + 4, size);
    if (!larger)
        return NULL;
    *capacity = 2 * count + 4;
    return count ? memcpy(larger, array, (size_t)count * size) : larger;
}

void cg_store_release(cg_store *store) {
    while (store->items) {
        struct cg_store_item *item = store->items;
        store->items = item->next;
        item->release(item->thing);
        free(item);
    }
}
