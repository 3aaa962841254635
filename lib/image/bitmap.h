/* PNG and WebP, which are decoded from their top into plain pixels. Alpha is left out, and 16 bits
 * become their upper 8. */
#pragma once

#include "base/bytes.h"
#include "image/container.h"

/* All zero is empty. It keeps its memory from picture to picture. */
typedef struct shl_bitmap {
    shl_dimensions dims;
    int channels;     /* 1 or 3 */
    shl_bytes pixels; /* with SHL_KERNEL_SLACK bytes behind them */
} shl_bitmap;

/* Decodes at least the first `rows`. With 0 it only finds the dimensions. */
shl_status shl_bitmap_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error);

/* The same for one format each. Only a build with its library has it. */
shl_status shl_png_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error);
shl_status shl_webp_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error);

/* For those two: checks the limits, and unless `rows` is 0 makes room for all pixels. */
shl_status shl_bitmap_prepare(shl_bitmap *bitmap, uint32_t width, uint32_t height, int channels,
                              int rows, shl_error *error);
