#include "runtime/pool.h"

#include <stdlib.h>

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

void cg_pool_close(cg_pool *pool) {
    if (!pool)
        return;
    assert(pool->in_use[CG_DEVICE_MEMORY] == 0 && pool->in_use[CG_PINNED_MEMORY] == 0);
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

static cg_space backend_space(cg_memory_space space) {
    return space == CG_PINNED_MEMORY ? CG_PINNED : CG_ON_DEVICE;
}

static void return_to_pool(const cg_buffer *buffer) {
    cg_pool *pool = buffer->pool;
    pool->in_use[buffer->space] -= buffer->bytes;
    if (buffer->space == CG_HOST_MEMORY)
        free(buffer->data);
    else
        pool->device->backend->release(pool->device, backend_space(buffer->space), buffer->data);
}

cg_buffer *cg_buffer_new(cg_pool *pool, cg_memory_space space, int64_t bytes) {
    cg_buffer *buffer = cg_buffer_borrow(pool, space, NULL, cg_max(bytes, 0), NULL, NULL);
    if (!buffer)
        return NULL;
    buffer->data = space == CG_HOST_MEMORY
                       ? cg_calloc(pool->error, bytes, 1)
                       : pool->device->backend->allocate(pool->device, backend_space(space), cg_max(bytes, 1));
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
    if (buffer->space != CG_HOST_MEMORY && pool->device)
        pool->device->backend->drain(pool->device);
    if (buffer->deleter)
        buffer->deleter(buffer);
    free(buffer);
    release_pool(pool);
}
