/* Counted buffers, and the pool that they come from. Nothing here is collective.
 *
 * A buffer lives as long as someone holds a reference, so it can outlast a job, be shared by arrays, or stand for a
 * caller's memory. Most code holds none itself, and takes plain pointers from an owner (runtime/owner.h). */
#ifndef CG_POOL_H
#define CG_POOL_H

#include "kernels/device.h"

typedef enum { CG_DEVICE_MEMORY, CG_PINNED_MEMORY, CG_HOST_MEMORY, CG_MEMORY_SPACES } cg_memory_space;

/* A freed block that is kept for the next buffer of its size. */
typedef struct {
    void *data;
    int64_t bytes;
    cg_memory_space space;
    bool exported; /* so the caller's streams may still be reading it */
} cg_block;

enum { CG_MOST_KEPT = 64 };

typedef struct {
    cg_device *device; /* NULL once the pool is closed */
    cg_error *error;
    int64_t in_use[CG_MEMORY_SPACES], peak[CG_MEMORY_SPACES]; /* bytes; borrowed memory does not count */
    int64_t references;                                       /* the context's, and one for each buffer */
    cg_block kept[CG_MOST_KEPT];                              /* the oldest first */
    int kept_count;
    int64_t kept_bytes[CG_MEMORY_SPACES], may_keep[CG_MEMORY_SPACES], limit[CG_MEMORY_SPACES];
    bool has_exported;
} cg_pool;

typedef struct cg_buffer cg_buffer;
typedef void cg_deleter(const cg_buffer *buffer);

struct cg_buffer {
    void *data;
    int64_t bytes;
    cg_memory_space space;
    cg_deleter *deleter; /* runs when the last reference goes; may be NULL */
    void *user;          /* for the deleter */
    cg_pool *pool;
    int64_t references;
    bool of_array; /* so it may have been exported */
};

/* Gives NULL on failure. Host buffers may outlast the closing of their pool; others may not. Closing takes NULL. */
cg_pool *cg_pool_open(cg_device *device, cg_error *error);
void cg_pool_close(cg_pool *pool);

/* From now on keeps some freed device and pinned blocks, since getting one takes longer than a small job. Trimming
 * frees them. */
void cg_pool_keep(cg_pool *pool, int64_t device_limit, int64_t host_limit);
void cg_pool_trim(cg_pool *pool);

/* Lets the peaks start again from what is in use. */
void cg_pool_reset_peaks(cg_pool *pool);

/* Both give the caller one reference, or NULL after any failure on this rank. New host memory is zeros. Where
 * borrowing fails, the deleter is not run. */
cg_buffer *cg_buffer_new(cg_pool *pool, cg_memory_space space, int64_t bytes);
cg_buffer *cg_buffer_borrow(cg_pool *pool, cg_memory_space space, void *data, int64_t bytes, cg_deleter *deleter,
                            void *user);

/* Both take NULL. Before device or pinned memory goes, the device finishes what is queued. */
cg_buffer *cg_buffer_retain(cg_buffer *buffer);
void cg_buffer_release(cg_buffer *buffer);

#endif
