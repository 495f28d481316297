/* Reading a box of a TIFF stack: with pread where a page is stored plainly, and else through a libtiff handle for each
 * thread, a block (a strip or a tile) at a time. The last two axes of a box are a page's; a single page has no other.
 */
#include "io/read/tiff/reader.h"
#include "base/text.h"
#include "io/read/pieces.h"
#include "io/read/plain.h"
#include "io/read/tiff/stack.h"

#include <stdlib.h>

enum { PIECE = 131072 }; /* elements: enough to make turning to a page cheap, and few enough to share among threads */

static cg_dataset *open_tiff(cg_name *name, bool raw, cg_error *error) {
    (void)raw;
    cg_dataset *d = cg_dataset_new(&cg_tiff_format, name->path, "", sizeof(cg_tiff_stack), error);
    cg_tiff_stack *stack = d ? d->state : NULL;
    if (stack && cg_own_file_open(&stack->file, d, error))
        cg_tiff_survey(stack, d, error);
    return d;
}

/* Widens a row of samples that are packed from the top bit down to integers of `size` bytes. */
static void unpack_row(const uint8_t *from, int bits, bool is_signed, int64_t count, void *to, int64_t size) {
    if (bits == 1 && !is_signed) { /* the usual form of a two-phase image */
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = from[i >> 3] >> (7 - (i & 7)) & 1;
        return;
    }
    __extension__ unsigned __int128 window = 0;
    const uint64_t mask = (UINT64_C(1) << bits) - 1, sign = (uint64_t)is_signed << (bits - 1);
    for (int64_t i = 0, held = 0; i < count; i++) {
        for (; held < bits; held += 8)
            window = window << 8 | *from++;
        held -= bits;
        uint64_t value = (uint64_t)(window >> held) & mask;
        value = (value ^ sign) - sign;
        switch (size) {
        case 1: ((uint8_t *)to)[i] = (uint8_t)value; break;
        case 2: ((uint16_t *)to)[i] = (uint16_t)value; break;
        case 4: ((uint32_t *)to)[i] = (uint32_t)value; break;
        default: ((uint64_t *)to)[i] = value;
        }
    }
}

/* Brings a block of the handle's page to the thread's first buffer, as values of the dataset's kind. */
static bool decode_block(cg_reading *r, cg_tiff_handle *h, const cg_box *block) {
    const cg_dataset *d = r->dataset;
    const int bits = ((const cg_tiff_stack *)d->state)->bits, y = block->axes - 2, x = y + 1;
    const int64_t size = cg_kind_size(d->decoding.kind), rows = block->count[y], columns = block->count[x];
    const int64_t row_bytes = cg_ceil_div(columns * bits, 8), bytes = rows * row_bytes;
    const bool packed = bits != 8 * size;
    char *values = cg_room(r, 0, rows * columns * size);
    uint8_t *stored = packed ? cg_room(r, 1, bytes) : (uint8_t *)values;
    if (!values || !stored)
        return false;
    const uint32_t row = (uint32_t)block->start[y], column = (uint32_t)block->start[x];
    h->decoding = true;
    const int64_t decoded =
        TIFFIsTiled(h->tiff) ? TIFFReadEncodedTile(h->tiff, TIFFComputeTile(h->tiff, column, row, 0, 0), stored, bytes)
                             : TIFFReadEncodedStrip(h->tiff, TIFFComputeStrip(h->tiff, row, 0), stored, bytes);
    h->decoding = false;
    if (decoded != bytes || *h->complaint)
        return cg_fail(&r->error, "%s: cannot decode the values from %s on, so the file is damaged or truncated: %s",
                       d->name, cg_index_text(block->axes, block->start).text, h->complaint);
    if (bits == 24 && TIFFIsByteSwapped(h->tiff)) /* libtiff has swapped these, alone of all packed depths */
        TIFFSwabArrayOfTriples(stored, bytes / 3);
    for (int64_t i = 0; packed && i < rows; i++)
        unpack_row(stored + i * row_bytes, bits, !cg_kind_is_unsigned(d->decoding.kind), columns,
                   values + i * columns * size, size);
    cg_keep_chunk(r, block);
    return true;
}

static cg_tiff_handle *turn_to(cg_reading *r, const cg_tiff_page *page) {
    const cg_dataset *d = r->dataset;
    if (!r->space->decoder)
        r->space->decoder = cg_tiff_open(&((const cg_tiff_stack *)d->state)->file, d->name, &r->error);
    cg_tiff_handle *h = r->space->decoder;
    if (!h)
        return NULL;
    const bool there =
        TIFFCurrentDirOffset(h->tiff) == page->directory || TIFFSetSubDirectory(h->tiff, page->directory);
    return cg_tiff_check(h, there, d->name, &r->error) ? h : NULL;
}

/* `part` lies within one page, and pages may differ in their blocks. */
static void read_blocks(cg_reading *r, const cg_tiff_page *page, const cg_box *part) {
    cg_tiff_handle *h = turn_to(r, page);
    if (!h)
        return;
    const int y = part->axes - 2;
    int64_t shape[3] = {1};
    cg_tiff_block_shape(h->tiff, shape + y);
    const cg_tiling blocks = cg_tiling_of(part, shape);
    for (int64_t b = 0; b < blocks.count; b++) {
        const cg_box wanted = cg_tile_at(&blocks, b);
        cg_box block = cg_box_of(part->axes, shape);
        for (int a = 0; a < block.axes; a++)
            block.start[a] = wanted.start[a] / shape[a] * shape[a];
        if (!TIFFIsTiled(h->tiff)) /* tiles are padded, but the last strip is short */
            block = cg_box_intersect(&block, &r->dataset->whole);
        if (!cg_holds_chunk(r, &block) && !decode_block(r, h, &block))
            return;
        cg_decode_box(&r->dataset->decoding, &wanted, r->space->buffer[0], &block, r->type, r->out, r->box, &r->misfit);
    }
}

static void read_piece(cg_reading *r, const cg_box *piece) {
    const cg_tiff_stack *stack = r->dataset->state;
    const bool single = piece->axes == 2;
    const int64_t first = single ? 0 : piece->start[0], end = single ? 1 : first + piece->count[0];
    for (int64_t p = first; p < end && cg_ok(&r->error); p++) {
        cg_box frame = r->dataset->whole;
        if (!single) {
            frame.start[0] = p;
            frame.count[0] = 1;
        }
        const cg_box part = cg_box_intersect(piece, &frame);
        const cg_tiff_page *page = &stack->pages[p];
        if (page->values >= 0)
            cg_read_plain(r, &(cg_plain_values){&frame, stack->swapped, stack->file.descriptor, page->values}, &part);
        else
            read_blocks(r, page, &part);
    }
}

static bool read_tiff(cg_dataset *d, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error) {
    const cg_box chunk = cg_box_of(box->axes, d->chunk);
    const cg_tiling pieces = cg_pieces_of(d, box, cg_max(PIECE, cg_box_size(&chunk)));
    return cg_read_pieces(d, &pieces, read_piece, type, out, threads, error);
}

static void close_tiff(cg_dataset *d, cg_error *error) {
    cg_tiff_stack *stack = d->state;
    for (int w = 0; w < d->workspace_count; w++)
        cg_tiff_close(d->workspaces[w].decoder);
    free(stack->pages);
    cg_own_file_close(&stack->file, d, error);
}

const cg_file_format cg_tiff_format = {.open = open_tiff, .read = read_tiff, .close = close_tiff};
