#include "io/read/reading.h"

#include <stdlib.h>

void *cg_room(cg_reading *r, int which, int64_t bytes) {
    cg_workspace *space = r->space;
    space->holds_chunk = false;
    if (bytes > space->capacity[which]) {
        free(space->buffer[which]);
        space->buffer[which] = cg_calloc(&r->error, bytes, 1);
        space->capacity[which] = space->buffer[which] ? bytes : 0;
    }
    return space->buffer[which];
}

bool cg_holds_chunk(const cg_reading *r, const cg_box *chunk) {
    return r->space->holds_chunk && memcmp(r->space->chunk_start, chunk->start, sizeof chunk->start) == 0;
}

void cg_keep_chunk(cg_reading *r, const cg_box *chunk) {
    r->space->holds_chunk = true;
    memcpy(r->space->chunk_start, chunk->start, sizeof chunk->start);
}
