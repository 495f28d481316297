#include "io/codec.h"

#ifdef CG_HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

/* A control byte under 32 starts that many literals and one more. Any other is a reference back into the output: its
 * top three bits are the length less two, extended by a byte if they are 7, and the rest and the next byte are the
 * distance less one. */
int64_t cg_lzf_decode(const void *in, int64_t bytes, void *out, int64_t room) {
    const uint8_t *from = in;
    uint8_t *to = out;
    int64_t read = 0, written = 0;
    while (read < bytes) {
        const int control = from[read++];
        if (control < 32) {
            const int64_t length = control + 1;
            if (length > bytes - read || length > room - written)
                return -1;
            memcpy(to + written, from + read, (size_t)length);
            read += length;
            written += length;
            continue;
        }
        const bool extended = control >> 5 == 7;
        if (bytes - read < 1 + extended)
            return -1;
        const int64_t length = 2 + (control >> 5) + (extended ? from[read++] : 0);
        const int64_t distance = 1 + ((control & 31) << 8 | from[read++]);
        if (distance > written || length > room - written)
            return -1;
        for (int64_t end = written + length; written < end; written++)
            to[written] = to[written - distance];
    }
    return written;
}

int64_t cg_deflate_bound(int64_t bytes) {
    return bytes + bytes / 256 + 128;
}

#ifdef CG_HAVE_LIBDEFLATE
int64_t cg_inflate(const void *in, int64_t bytes, void *out, int64_t room) {
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    size_t size = 0;
    bool ok =
        state && libdeflate_zlib_decompress(state, in, (size_t)bytes, out, (size_t)room, &size) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return ok ? (int64_t)size : -1;
}

int64_t cg_deflate(const void *in, int64_t bytes, void *out, int64_t room, int level) {
    struct libdeflate_compressor *state = libdeflate_alloc_compressor(level);
    size_t size = state ? libdeflate_zlib_compress(state, in, (size_t)bytes, out, (size_t)room) : 0;
    libdeflate_free_compressor(state);
    return size ? (int64_t)size : -1;
}
#else
int64_t cg_inflate(const void *in, int64_t bytes, void *out, int64_t room) {
    uLongf size = (uLongf)room;
    return uncompress(out, &size, in, (uLong)bytes) == Z_OK ? (int64_t)size : -1;
}

int64_t cg_deflate(const void *in, int64_t bytes, void *out, int64_t room, int level) {
    uLongf size = (uLongf)room;
    return compress2(out, &size, in, (uLong)bytes, level) == Z_OK ? (int64_t)size : -1;
}
#endif

CG_INLINE void transpose_bytes(const uint8_t *restrict from, uint8_t *restrict to, int64_t count, int64_t size,
                               bool undo) {
    for (int64_t i = 0; undo && i < count; i++)
        for (int64_t b = 0; b < size; b++)
            to[i * size + b] = from[b * count + i];
    for (int64_t b = 0; !undo && b < size; b++)
        for (int64_t i = 0; i < count; i++)
            to[b * count + i] = from[i * size + b];
}

void cg_shuffle(const void *in, int64_t bytes, void *out, int64_t element_size, bool undo) {
    const int64_t count = bytes / element_size, whole = count * element_size;
    switch (element_size) { /* a constant size lets the compiler use vector shuffles */
    case 2: transpose_bytes(in, out, count, 2, undo); break;
    case 4: transpose_bytes(in, out, count, 4, undo); break;
    case 8: transpose_bytes(in, out, count, 8, undo); break;
    default: transpose_bytes(in, out, count, element_size, undo);
    }
    memcpy((char *)out + whole, (const char *)in + whole, (size_t)(bytes - whole));
}
