/* An owner holds buffers and hands out plain pointers, so that its user needs one line of clean-up however it fails.
 * A job's scratch is one, and so is the memory of any object that outlasts a job. Nothing here is collective. */
#ifndef CG_OWNER_H
#define CG_OWNER_H

#include "runtime/pool.h"

/* Start one as (cg_owner){pool}. It may be moved, but not copied. */
typedef struct {
    cg_pool *pool;
    struct cg_holding *newest;
    int64_t taken; /* how many buffers it has ever taken */
} cg_owner;

/* After any failure on this rank, each gives NULL. */
void *cg_own_device(cg_owner *owner, int64_t bytes);
void *cg_own_pinned(cg_owner *owner, int64_t bytes);
void *cg_own_host(cg_owner *owner, int64_t bytes); /* zeros */

/* A buffer on the host and on the device: one and the same where the device is the host. */
typedef struct {
    void *host, *device;
} cg_mirror;

cg_mirror cg_own_mirror(cg_owner *owner, int64_t bytes);

/* A new reference to the buffer that starts at `memory`, with which it outlasts the owner. NULL gives NULL. */
cg_buffer *cg_owner_share(const cg_owner *owner, const void *memory);

/* Each release first lets the device finish what is queued. `memory` must be the owner's, or NULL. */
void cg_owner_release(cg_owner *owner, const void *memory);
void cg_owner_release_all(cg_owner *owner);

/* Releases what was taken after the mark, and is still held. */
typedef struct {
    int64_t taken;
} cg_mark;

static inline cg_mark cg_owner_mark(const cg_owner *owner) {
    return (cg_mark){owner->taken};
}
void cg_owner_release_to(cg_owner *owner, cg_mark mark);

#endif
