/* It goes through the rows twice: to count their symbols, and to write them. */
#include "image/lossless/deflate.h"

#include <stdlib.h>

#include <libdeflate.h>

#include "image/lossless/layout.h"

enum {
    SUB_FILTER = 1
};

typedef struct encoder {
    const shl_bitmap *bitmap;
    shl_png_tiling tiling;
    uint8_t *row; /* filtered, behind the filter's number */
    uint64_t frequencies[SHL_MOST_SYMBOLS];
    uint8_t lengths[SHL_MOST_SYMBOLS]; /* of a run, with the bit of its distance */
    uint16_t codes[SHL_MOST_SYMBOLS];
} encoder;

/* Over zeros, of which there are 8 to spare. */
static size_t put_bits(uint8_t *stream, size_t position, uint64_t bits, size_t count) {
    memcpy(stream + position / 8, &(uint64_t){stream[position / 8] | bits << position % 8}, 8);
    return position + count;
}

static const uint8_t *pixels_of(const encoder *e, int y) {
    return e->bitmap->pixels.data + (size_t)y * shl_bitmap_row_size(e->bitmap);
}

/* PNG has the upper byte of a sample first. */
static void copy_pixels(const encoder *e, uint8_t *to, const uint8_t *from, size_t size) {
    for (size_t i = 0; i < size; i++)
        to[i] = from[i ^ (e->bitmap->form.dtype == SHL_U16)];
}

static void filter_row(const encoder *e, int y) {
    const uint8_t *from = pixels_of(e, y);
    size_t size = shl_bitmap_row_size(e->bitmap), pixel = e->tiling.pixel_size;
    uint8_t *restrict to = e->row + 1;
    e->row[0] = SUB_FILTER;
    memcpy(to, from, pixel);
    for (size_t i = pixel; i < size; i++)
        to[i] = (uint8_t)(from[i] - from[i - pixel]);
    for (size_t i = 0; e->bitmap->form.dtype == SHL_U16 && i < size; i += 2)
        memcpy(to + i, (uint8_t[]){to[i + 1], to[i]}, 2);
}

/* A run repeats the byte before it. Returns the number of symbols. */
static size_t spell_tile(const encoder *e, size_t tile, uint16_t *symbols) {
    size_t size = e->tiling.tile_width * e->tiling.pixel_size, count = 0;
    const uint8_t *at = e->row + 1 + tile * size;
    const uint8_t *end = at + SHL_MIN(size, shl_bitmap_row_size(e->bitmap) - tile * size);
    while (at < end) {
        if (end - at < SHL_SHORTEST_RUN || shl_word_at(at - 1, 0) != 0) {
            symbols[count++] = *at++;
            continue;
        }
        int run = SHL_SHORTEST_RUN;
        while (run < SHL_MIN(end - at, SHL_LONG_RUN) && at[run] == 0)
            run++;
        for (at += run; run >= SHL_SHORTEST_RUN; run -= shl_run_of(symbols[count++]))
            symbols[count] =
                (uint16_t)(run == SHL_LONG_RUN
                               ? SHL_MOST_SYMBOLS - 1
                               : SHL_END_OF_ROWS + 1 + SHL_MIN(run, SHL_LONGEST_SHORT_RUN) -
                                     SHL_SHORTEST_RUN);
        at -= run;
    }
    return count;
}

/* Returns the bits that the block takes. */
static size_t make_code(encoder *e) {
    uint16_t symbols[SHL_TILE_BYTES];
    e->frequencies[SUB_FILTER] = (uint64_t)e->bitmap->dims.height;
    e->frequencies[SHL_END_OF_ROWS] = 1;
    for (int y = 0; y < e->bitmap->dims.height; y++) {
        filter_row(e, y);
        for (size_t tile = 0; tile < e->tiling.tiles; tile++)
            for (size_t i = 0, count = spell_tile(e, tile, symbols); i < count; i++)
                e->frequencies[symbols[i]]++;
    }
    shl_code_lengths(e->frequencies, SHL_MOST_SYMBOLS, SHL_LONGEST_CODE, e->lengths);
    shl_assign_codes(e->lengths, e->codes);
    size_t bits = SHL_FIRST_ROW_BIT;
    for (int symbol = 0; symbol < SHL_MOST_SYMBOLS; symbol++) {
        e->lengths[symbol] =
            (uint8_t)(e->lengths[symbol] + (e->lengths[symbol] && shl_run_of(symbol)));
        bits += e->frequencies[symbol] * e->lengths[symbol];
    }
    return bits;
}

static size_t put_code(const encoder *e, uint8_t *stream) {
    size_t at = put_bits(stream, 0, 0x0178, 16);
    /* The last block, with codes of its own: for all symbols, two distances and 19 lengths. */
    at = put_bits(stream, at, 1 | 2 << 1 | (SHL_MOST_SYMBOLS - 257) << 3 | 1 << 8 | 15 << 13, 17);
    for (int i = 0; i < 19; i++) /* the first three would repeat lengths */
        at = put_bits(stream, at, i < 3 ? 0 : 4, 3);
    for (int symbol = 0; symbol < SHL_MOST_SYMBOLS + 2; symbol++) {
        int length = symbol < SHL_MOST_SYMBOLS
                         ? e->lengths[symbol] - (e->lengths[symbol] && shl_run_of(symbol))
                         : 1;
        at = put_bits(stream, at, shl_reverse_bits((unsigned)length, 4), 4);
    }
    return at;
}

static void put_rows(const encoder *e, uint8_t *stream, size_t size, uint8_t *entries) {
    const shl_png_tiling *t = &e->tiling;
    uint16_t symbols[SHL_TILE_BYTES];
    uint32_t adler = 1;
    size_t at = put_code(e, stream);
    for (int y = 0; y < e->bitmap->dims.height; y++, entries += t->row_entries) {
        filter_row(e, y);
        adler = libdeflate_adler32(adler, e->row, 1 + shl_bitmap_row_size(e->bitmap));
        at = put_bits(stream, at, e->codes[SUB_FILTER], e->lengths[SUB_FILTER]);
        for (size_t tile = 0; tile < t->tiles; tile++) {
            memcpy(entries + 4 * tile, &(uint32_t){(uint32_t)at}, 4);
            if (tile)
                copy_pixels(e, entries + 4 * t->tiles + (tile - 1) * t->pixel_size,
                            pixels_of(e, y) + (tile * t->tile_width - 1) * t->pixel_size,
                            t->pixel_size);
            for (size_t i = 0, count = spell_tile(e, tile, symbols); i < count; i++)
                at = put_bits(stream, at, e->codes[symbols[i]], e->lengths[symbols[i]]);
        }
    }
    memcpy(entries, &(uint32_t){(uint32_t)at}, 4);
    put_bits(stream, at, e->codes[SHL_END_OF_ROWS], e->lengths[SHL_END_OF_ROWS]);
    memcpy(stream + size - 4, &(uint32_t){__builtin_bswap32(adler)}, 4);
}

static shl_status encode(encoder *e, size_t limit, shl_bytes *stream, shl_bytes *entries) {
    size_t bits = make_code(e), size = shl_divide_up(bits, 8) + 4;
    size_t entries_size = (size_t)e->bitmap->dims.height * e->tiling.row_entries + 4;
    if (bits > UINT32_MAX || size + entries_size > limit)
        return SHL_ERR_UNSUPPORTED;
    uint8_t *to = shl_bytes_extend(stream, size + 8),
            *table = shl_bytes_extend(entries, entries_size);
    if (!to || !table)
        return SHL_ERR_MEMORY;
    put_rows(e, memset(to, 0, size + 8), size, table);
    stream->size -= 8;
    return SHL_OK;
}

shl_status shl_deflate_rows(const shl_bitmap *bitmap, size_t limit, shl_bytes *stream,
                            shl_bytes *entries) {
    encoder e = {bitmap, shl_png_tiling_of(bitmap->dims.width, bitmap->pixel_size),
                 malloc(1 + shl_bitmap_row_size(bitmap))};
    shl_status status = e.row ? encode(&e, limit, stream, entries) : SHL_ERR_MEMORY;
    free(e.row);
    return status;
}
