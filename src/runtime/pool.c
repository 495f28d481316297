#include "runtime/pool.h"

#include <stdlib.h>

#define KEPT_ON_HOST (256 * CG_MIB)

cg_pool *cg_pool_open(cg_device *device, cg_error *error) {
    cg_pool *pool = cg_calloc(error, 1, sizeof *pool);
    if (pool)
        *pool = (cg_pool){.device = device, .error = error, .references = 1};
    return pool;
}

static void release_pool(cg_pool *pool) {
    if (--pool->references == 0)
        free(pool);
}

static cg_space backend_space(cg_memory_space space) {
    return space == CG_PINNED_MEMORY ? CG_PINNED : CG_ON_DEVICE;
}

static cg_block take_block(cg_pool *pool, int i) {
    const cg_block block = pool->kept[i];
    memmove(pool->kept + i, pool->kept + i + 1, (size_t)(--pool->kept_count - i) * sizeof block);
    pool->kept_bytes[block.space] -= block.bytes;
    return block;
}

static void free_block(cg_pool *pool, int i) {
    const cg_block block = take_block(pool, i);
    pool->device->backend->release(pool->device, backend_space(block.space), block.data);
}

/* Frees the oldest blocks of a space until at most `bytes` are left. */
static void free_kept(cg_pool *pool, cg_memory_space space, int64_t bytes) {
    for (int i = 0; i < pool->kept_count && pool->kept_bytes[space] > bytes;)
        if (pool->kept[i].space == space)
            free_block(pool, i);
        else
            i++;
}

void cg_pool_keep(cg_pool *pool, int64_t device_limit, int64_t host_limit) {
    pool->limit[CG_DEVICE_MEMORY] = device_limit;
    pool->limit[CG_PINNED_MEMORY] = host_limit;
    pool->may_keep[CG_PINNED_MEMORY] = cg_min(host_limit / 8, KEPT_ON_HOST);
    pool->may_keep[CG_DEVICE_MEMORY] =
        pool->device->backend->host_memory ? pool->may_keep[CG_PINNED_MEMORY] : device_limit / 6;
}

void cg_pool_trim(cg_pool *pool) {
    while (pool->kept_count > 0)
        free_block(pool, 0);
}

void cg_pool_close(cg_pool *pool) {
    if (!pool)
        return;
    assert(pool->in_use[CG_DEVICE_MEMORY] == 0 && pool->in_use[CG_PINNED_MEMORY] == 0);
    cg_pool_trim(pool);
    pool->device = NULL;
    pool->error = NULL;
    release_pool(pool);
}

void cg_pool_reset_peaks(cg_pool *pool) {
    memcpy(pool->peak, pool->in_use, sizeof pool->peak);
}

cg_buffer *cg_buffer_borrow(cg_pool *pool, cg_memory_space space, void *data, int64_t bytes, cg_deleter *deleter,
                            void *user) {
    assert(pool->device && space < CG_MEMORY_SPACES);
    cg_buffer *buffer = cg_ok(pool->error) ? cg_calloc(pool->error, 1, sizeof *buffer) : NULL;
    if (buffer) {
        *buffer = (cg_buffer){data, bytes, space, deleter, user, pool, .references = 1};
        pool->references++;
    }
    return buffer;
}

static void return_to_pool(const cg_buffer *buffer) {
    cg_pool *pool = buffer->pool;
    const cg_memory_space space = buffer->space;
    pool->in_use[space] -= buffer->bytes;
    if (space == CG_HOST_MEMORY) {
        free(buffer->data);
    } else if (buffer->bytes >= pool->may_keep[space]) {
        pool->device->backend->release(pool->device, backend_space(space), buffer->data);
    } else {
        free_kept(pool, space, pool->may_keep[space] - buffer->bytes);
        if (pool->kept_count == CG_MOST_KEPT)
            free_block(pool, 0);
        pool->kept[pool->kept_count++] =
            (cg_block){buffer->data, buffer->bytes, space, buffer->of_array && pool->has_exported};
        pool->kept_bytes[space] += buffer->bytes;
    }
}

static void *allocate(cg_pool *pool, cg_memory_space space, int64_t bytes) {
    const cg_backend *backend = pool->device->backend;
    for (int i = pool->kept_count - 1; i >= 0; i--)
        if (pool->kept[i].space == space && pool->kept[i].bytes == bytes) {
            if (pool->kept[i].exported && backend->settle)
                backend->settle(pool->device);
            return take_block(pool, i).data;
        }
    free_kept(pool, space, pool->limit[space] - pool->in_use[space] - bytes);
    const bool well = cg_ok(pool->error);
    void *data = backend->allocate(pool->device, backend_space(space), cg_max(bytes, 1));
    if (data || !well || pool->kept_count == 0)
        return data;
    *pool->error = (cg_error){0}; /* others have taken memory that was free when the limit was set */
    cg_pool_trim(pool);
    return backend->allocate(pool->device, backend_space(space), cg_max(bytes, 1));
}

cg_buffer *cg_buffer_new(cg_pool *pool, cg_memory_space space, int64_t bytes) {
    cg_buffer *buffer = cg_buffer_borrow(pool, space, NULL, cg_max(bytes, 0), NULL, NULL);
    if (!buffer)
        return NULL;
    buffer->data = space == CG_HOST_MEMORY ? cg_calloc(pool->error, bytes, 1) : allocate(pool, space, buffer->bytes);
    if (!buffer->data) {
        cg_buffer_release(buffer);
        return NULL;
    }
    buffer->deleter = return_to_pool;
    pool->in_use[space] += buffer->bytes;
    pool->peak[space] = cg_max(pool->peak[space], pool->in_use[space]);
    return buffer;
}

cg_buffer *cg_buffer_retain(cg_buffer *buffer) {
    if (buffer)
        buffer->references++;
    return buffer;
}

void cg_buffer_release(cg_buffer *buffer) {
    assert(!buffer || buffer->references > 0);
    if (!buffer || --buffer->references > 0)
        return;
    cg_pool *pool = buffer->pool;
    cg_device *device = buffer->space == CG_HOST_MEMORY ? NULL : pool->device;
    const bool between_calls = device && !device->bound;
    if (device)
        device->backend->drain(device);
    if (buffer->deleter)
        buffer->deleter(buffer);
    if (between_calls)
        cg_unbind(device);
    free(buffer);
    release_pool(pool);
}
