#include "runtime/owner.h"

#include <stdlib.h>

typedef struct cg_holding {
    struct cg_holding *older;
    cg_buffer *buffer;
    int64_t number; /* in the order of taking */
} holding;

static void *take(cg_owner *owner, cg_memory_space space, int64_t bytes) {
    cg_buffer *buffer = cg_buffer_new(owner->pool, space, bytes);
    holding *entry = buffer ? cg_calloc(owner->pool->error, 1, sizeof *entry) : NULL;
    if (!entry) {
        cg_buffer_release(buffer);
        return NULL;
    }
    *entry = (holding){owner->newest, buffer, owner->taken++};
    owner->newest = entry;
    return buffer->data;
}

void *cg_own_device(cg_owner *owner, int64_t bytes) {
    return take(owner, CG_DEVICE_MEMORY, bytes);
}
void *cg_own_pinned(cg_owner *owner, int64_t bytes) {
    return take(owner, CG_PINNED_MEMORY, bytes);
}
void *cg_own_host(cg_owner *owner, int64_t bytes) {
    return take(owner, CG_HOST_MEMORY, bytes);
}

cg_mirror cg_own_mirror(cg_owner *owner, int64_t bytes) {
    void *host = cg_own_pinned(owner, bytes);
    return (cg_mirror){host, owner->pool->device->backend->host_memory ? host : cg_own_device(owner, bytes)};
}

static holding **link_to(holding **link, const void *memory) {
    while (*link && (*link)->buffer->data != memory)
        link = &(*link)->older;
    assert(*link && "the memory belongs to this owner");
    return link;
}

cg_buffer *cg_owner_share(const cg_owner *owner, const void *memory) {
    holding *newest = owner->newest;
    return memory ? cg_buffer_retain((*link_to(&newest, memory))->buffer) : NULL;
}

/* Queued copies may use plain host memory too. */
static void drain(const cg_owner *owner) {
    owner->pool->device->backend->drain(owner->pool->device);
}

static void drop(holding **link) {
    holding *entry = *link;
    *link = entry->older;
    cg_buffer_release(entry->buffer);
    free(entry);
}

void cg_owner_release(cg_owner *owner, const void *memory) {
    if (!memory)
        return;
    drain(owner);
    drop(link_to(&owner->newest, memory));
}

void cg_owner_release_to(cg_owner *owner, cg_mark mark) {
    drain(owner);
    while (owner->newest && owner->newest->number >= mark.taken)
        drop(&owner->newest);
}

void cg_owner_release_all(cg_owner *owner) {
    cg_owner_release_to(owner, (cg_mark){0});
}
