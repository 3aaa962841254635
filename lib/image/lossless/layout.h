/* Tiled PNG: a standard PNG that can be decoded from the start of any tile, which is a piece of a
 * row. All rows have the Sub filter, and lie in one block of deflate that copies nothing but runs
 * of zeros. Its index tells each tile's first bit, and the pixel before it. */
#pragma once

#include "image/code_lengths.h"
#include "image/index.h"

enum {
    SHL_PNG_HEADER = 16, /* the place of IHDR's data, behind which the index's chunk comes */
    SHL_PNG_HEADER_SIZE = 13,
    SHL_END_OF_ROWS = 256, /* deflate's symbols, of which those that need no extra bits are used: */
    SHL_SHORTEST_RUN = 3,  /* from the next on, for this many zeros */
    SHL_LONGEST_SHORT_RUN = 10,
    SHL_LONG_RUN = 258, /* and the last */
    SHL_TILE_BYTES = 2 * SHL_LONG_RUN,
    /* The head ends with zlib's and the block's headers, which are always laid out alike: 4 bits
     * for the length of each symbol's code, and two distances of 1 bit. */
    SHL_FIRST_LENGTH_BIT = 16 + 17 + 19 * 3,
    SHL_FIRST_ROW_BIT = SHL_FIRST_LENGTH_BIT + 4 * (SHL_MOST_SYMBOLS + 2),
    SHL_CODE_BYTES = SHL_FIRST_ROW_BIT / 8
};

/* The entries are, for each row, a word for each tile and then the pixels before all but the
 * first; and at last a word for the end. Words count bits from the start of zlib's header. */
typedef struct shl_png_tiling {
    size_t pixel_size, tile_width, tiles; /* the last in a row */
    size_t row_entries;                   /* in bytes */
} shl_png_tiling;

static inline shl_png_tiling shl_png_tiling_of(int width, size_t pixel_size) {
    shl_png_tiling t = {pixel_size, SHL_TILE_BYTES / pixel_size};
    t.tiles = shl_divide_up((size_t)width, t.tile_width);
    t.row_entries = 4 * t.tiles + pixel_size * (t.tiles - 1);
    return t;
}

/* How many zeros a symbol stands for; 0 for one that is no run. */
static inline int shl_run_of(int symbol) {
    int run = symbol - (SHL_END_OF_ROWS + 1) + SHL_SHORTEST_RUN;
    return symbol == SHL_MOST_SYMBOLS - 1                            ? SHL_LONG_RUN
           : run >= SHL_SHORTEST_RUN && run <= SHL_LONGEST_SHORT_RUN ? run
                                                                     : 0;
}

/* Deflate starts with the lowest bit of a byte, but with the highest of a code. */
static inline unsigned shl_reverse_bits(unsigned code, unsigned count) {
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    return ((code & 0xff) << 8 | code >> 8) >> (16 - count);
}

/* Deflate's codes for lengths of up to SHL_LONGEST_CODE, reversed. False if they are too many. */
static inline bool shl_assign_codes(const uint8_t *lengths, uint16_t *codes) {
    unsigned next[SHL_LONGEST_CODE + 2] = {0};
    for (int symbol = 0; symbol < SHL_MOST_SYMBOLS; symbol++)
        next[lengths[symbol] + 1] += lengths[symbol] > 0;
    for (int length = 1; length <= SHL_LONGEST_CODE + 1; length++)
        next[length] = 2 * (next[length - 1] + next[length]);
    if (next[SHL_LONGEST_CODE + 1] > 2 << SHL_LONGEST_CODE)
        return false;
    for (int symbol = 0; symbol < SHL_MOST_SYMBOLS; symbol++)
        codes[symbol] = (uint16_t)shl_reverse_bits(next[lengths[symbol]]++, lengths[symbol]);
    return true;
}
