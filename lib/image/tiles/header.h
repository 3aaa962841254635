/* Tiled JPEG: a standard sequential JPEG that is cheap to decode in part. It has one scan, with a
 * restart marker after every tile of 32 pixels, Huffman codes short enough for a single look-up,
 * and a marker that says so. This reads its header. */
#pragma once

#include <stdbool.h>

#include "base/size.h"
#include "image/strip.h"

/* The APP15 segment. Stored shards depend on it, and on the limits below. */
#define SHL_TILES_MARK "Shardline tiles 1"

enum {
    SHL_TILE_WIDTH = 32,
    SHL_MAX_TILE_BLOCKS = 24,
    SHL_MAX_CODE_BITS = 10,
    SHL_MAX_DC_BITS = 11, /* of a difference's magnitude */
    SHL_MAX_AC_BITS = 10,
    SHL_MAX_COMPONENTS = 4,
    SHL_MAX_SCAN_BYTES = 1 << 27
};

/* The second bytes of markers. */
enum {
    SHL_JPEG_SOF0 = 0xc0,
    SHL_JPEG_SOF1 = 0xc1,
    SHL_JPEG_SOF2 = 0xc2,
    SHL_JPEG_DHT = 0xc4,
    SHL_JPEG_SOF10 = 0xca,
    SHL_JPEG_RST0 = 0xd0,
    SHL_JPEG_EOI = 0xd9,
    SHL_JPEG_SOS = 0xda,
    SHL_JPEG_DQT = 0xdb,
    SHL_JPEG_DRI = 0xdd,
    SHL_JPEG_APP0 = 0xe0,
    SHL_JPEG_APP15 = 0xef
};

static inline int shl_jpeg_word(const uint8_t *data) {
    return data[0] << 8 | data[1];
}

typedef enum shl_colours {
    SHL_COLOURS_GREY,
    SHL_COLOURS_YCBCR,
    SHL_COLOURS_RGB,
    SHL_COLOURS_CMYK,
    SHL_COLOURS_YCCK
} shl_colours;

typedef struct shl_component {
    int h, v;        /* blocks in an MCU, across and down */
    int first_block; /* within an MCU */
    int quantiser;
    int coder; /* the number of both its Huffman tables: 0 or 1 */
} shl_component;

/* It points into the picture's bytes. */
typedef struct shl_tiled {
    shl_dimensions dims;
    shl_colours colours;
    int component_count;
    shl_component components[SHL_MAX_COMPONENTS];
    int max_h, max_v;
    int mcu_blocks, tile_mcus;
    int16_t quantisers[4][64];  /* in zigzag order */
    const uint8_t *codes[2][2]; /* [coder][DC, AC]: 16 counts by length, then the symbols */
    const uint8_t *scan, *end;
    /* Unless NULL, a word for each row of MCUs: where in the scan the tile with its first starts.
     */
    const void *row_starts;
} shl_tiled;

static inline size_t shl_mcus_across(const shl_tiled *t) {
    return shl_divide_up((size_t)t->dims.width, 8 * (size_t)t->max_h);
}

static inline size_t shl_mcus_down(const shl_tiled *t) {
    return shl_divide_up((size_t)t->dims.height, 8 * (size_t)t->max_v);
}

static inline size_t shl_first_tile(const shl_tiled *t, size_t row) {
    return row * shl_mcus_across(t) / (size_t)t->tile_mcus;
}

/* False unless the bytes start as a tiled JPEG does; they are then libjpeg's to judge. */
bool shl_tiled_parse(shl_tiled *tiled, const uint8_t *data, size_t size);

/* Where each coefficient of the zigzag order lies in its block, row by row. */
extern const uint8_t shl_natural_order[64];
