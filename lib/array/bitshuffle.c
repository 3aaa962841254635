/* A block holds a row for each bit of an element, with that bit of all its elements. Blocks have a
 * multiple of eight elements, and the few that are left follow as they are. If they are compressed,
 * the total and a block's size come first, and each block stands behind its length. */
#include "array/bitshuffle.h"

#include <string.h>

#include "array/convert.h"
#include "base/error.h"
#include "base/size.h"

enum {
    HEAD = 12,
    USUAL_BLOCK_BYTES = 8192,
    SMALLEST_USUAL_BLOCK = 128
};

/* Eight rows of `length` bytes become one plane of bytes, by squares of 8 x 8 bits. */
static void rows_to_plane(uint8_t *restrict to, const uint8_t *restrict rows, size_t length) {
    shl_unshuffle(to, rows, 8 * length, 8);
    for (size_t i = 0; i < length; i++) {
        uint64_t square, moved;
        memcpy(&square, to + 8 * i, sizeof square);
        moved = (square ^ square >> 7) & 0x00aa00aa00aa00aa;
        square ^= moved ^ moved << 7;
        moved = (square ^ square >> 14) & 0x0000cccc0000cccc;
        square ^= moved ^ moved << 14;
        moved = (square ^ square >> 28) & 0x00000000f0f0f0f0;
        square ^= moved ^ moved << 28;
        memcpy(to + 8 * i, &square, sizeof square);
    }
}

static shl_status refuse(shl_error *error) {
    return SHL_FAIL(error, SHL_ERR_DATA, "its bitshuffle data is damaged");
}

/* It moves `in` on. A compressed block is first inflated where its elements will be. */
static shl_status undo_block(shl_codecs *codecs, const shl_bitshuffle *how, shl_cursor *in,
                             uint8_t *to, size_t bytes, shl_error *error) {
    const uint8_t *rows = in->data;
    size_t taken = bytes, count = bytes / how->element_size;
    if (how->is_compressed) {
        if (in->left < 4 || (taken = 4 + shl_big_endian(in->data, 4)) > in->left)
            return refuse(error);
        size_t size = bytes;
        SHL_TRY(shl_decompress(codecs, how->codec, (shl_value){in->data + 4, taken - 4}, to, &size,
                               error));
        if (size != bytes)
            return refuse(error);
        rows = to;
    }
    uint8_t *planes = shl_bytes_resize(&codecs->block, bytes);
    if (!planes)
        return SHL_FAIL_MEMORY(error);
    for (size_t at = 0; at < bytes; at += count)
        rows_to_plane(planes + at, rows + at, count / 8);
    shl_unshuffle(to, planes, bytes, how->element_size);
    *in = (shl_cursor){in->data + taken, in->left - taken};
    return SHL_OK;
}

shl_status shl_bitshuffle_undo(shl_codecs *codecs, shl_bitshuffle how, shl_value from, uint8_t *to,
                               size_t *size, shl_error *error) {
    shl_cursor in = {from.data, from.size};
    size_t total = from.size, block = how.block;
    if (how.element_size == 0 || (how.is_compressed && in.left < HEAD))
        return refuse(error);
    if (how.is_compressed) {
        total = shl_big_endian(in.data, 8);
        block = shl_big_endian(in.data + 8, 4) / how.element_size;
        in = (shl_cursor){in.data + HEAD, in.left - HEAD};
    }
    if (block == 0)
        block = SHL_MAX(USUAL_BLOCK_BYTES / how.element_size / 8 * 8, SMALLEST_USUAL_BLOCK);
    if (total > *size || block % 8)
        return refuse(error);
    size_t done = 0;
    for (size_t count; (count = SHL_MIN(block, (total - done) / how.element_size / 8 * 8)) > 0;
         done += count * how.element_size)
        SHL_TRY(undo_block(codecs, &how, &in, to + done, count * how.element_size, error));
    if (in.left < total - done)
        return refuse(error);
    memcpy(to + done, in.data, total - done);
    *size = total;
    return SHL_OK;
}
