/* What decoders hand to the resampler: a few rows at a time, while they are in cache. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct shl_dimensions {
    int width, height;
} shl_dimensions;

/* Plane p of row r starts at pixels + (r * planes + p) * stride, with the first pixel that was
 * asked for. Behind each lies the padding that the decoder was opened with. */
typedef struct shl_strip {
    const uint8_t *pixels;
    size_t stride;
    int rows;
    int planes; /* 1 for grey, 3 for RGB */
} shl_strip;

/* One channel of CMYK to RGB. Like Pillow, it takes ink to be stored inverted, as Adobe writes it.
 */
static inline uint8_t shl_apply_black(int colour, int black) {
    return (uint8_t)((colour * black + 127) / 255);
}
