/* What decoders hand to the resampler: a few rows at a time, while they are in cache. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shardline.h"

typedef struct shl_dimensions {
    int width, height;
} shl_dimensions;

enum {
    SHL_MAX_CHANNELS = 1024
};

/* What a pixel consists of. */
typedef struct shl_pixel_form {
    shl_dtype dtype; /* SHL_U8, SHL_U16, SHL_I16 or SHL_F32 */
    int channels;
    int colours; /* the first of those, which make a grey or an RGB picture: 1 or 3; or else 0 */
} shl_pixel_form;

/* Plane p of row r starts at pixels + (r * planes + p) * stride, with the first pixel that was
 * asked for. Behind each lies the padding that the decoder was opened with. */
typedef struct shl_strip {
    const uint8_t *pixels;
    size_t stride;
    int rows;
    int planes; /* 1 for grey, 3 for RGB */
} shl_strip;

/* Rows with all their channels and bits, in any layout. */
typedef struct shl_samples {
    const uint8_t *data;
    size_t row, channel, pixel; /* the bytes from one to the next */
    int rows;
} shl_samples;

/* One channel of CMYK to RGB. Like Pillow, it takes ink to be stored inverted, as Adobe writes it.
 */
static inline uint8_t shl_apply_black(int colour, int black) {
    return (uint8_t)((colour * black + 127) / 255);
}
