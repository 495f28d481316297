/* The chunk filters that we run ourselves, on any thread. Those that give a size give -1 for bad data or no room. */
#ifndef CG_CODEC_H
#define CG_CODEC_H

#include "base/base.h"

int64_t cg_lzf_decode(const void *in, int64_t bytes, void *out, int64_t room);

/* zlib streams, through libdeflate where the build found it. */
int64_t cg_inflate(const void *in, int64_t bytes, void *out, int64_t room);
int64_t cg_deflate(const void *in, int64_t bytes, void *out, int64_t room, int level);
int64_t cg_deflate_bound(int64_t bytes);

/* HDF5's shuffle puts the first bytes of all elements first, then the second ones, and so on. */
void cg_shuffle(const void *in, int64_t bytes, void *out, int64_t element_size, bool undo);

#endif
