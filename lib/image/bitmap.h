/* All formats but JPEG. They are decoded from their top into plain pixels. Alpha is left out, 16
 * bits become their upper 8, and of several frames or pages the first counts. */
#pragma once

#include "base/bytes.h"
#include "image/container.h"

/* All zero is empty. It keeps its memory from picture to picture. */
typedef struct shl_bitmap {
    bool keeps_values; /* the caller's to set, for a PNG mask: its indices or greys, as they are */
    shl_dimensions dims;
    int channels;     /* 1, 3, or 4 of which the last means nothing; or the bytes of a kept value */
    shl_bytes pixels; /* with SHL_KERNEL_SLACK bytes behind them */
    bool is_flat;     /* a PNG of greys or of a palette, as masks are */
    bool is_deep;     /* grey, of 16 bits; all its rows are decoded */
    bool is_dim;      /* and it uses so few of them that it comes out nearly black */
} shl_bitmap;

/* Decodes at least the first `rows`. With 0 it only finds the dimensions. */
shl_status shl_bitmap_decode(shl_bitmap *bitmap, shl_value file, int rows, shl_error *error);

/* The same for one format each. Only a build with its library has one of the first four. */
typedef shl_status shl_bitmap_decoder(shl_bitmap *bitmap, shl_value file, int rows,
                                      shl_error *error);
shl_bitmap_decoder shl_png_decode, shl_webp_decode, shl_gif_decode, shl_tiff_decode, shl_bmp_decode,
    shl_pnm_decode;

/* For those: checks the limits, and unless `rows` is 0 makes room for all pixels. */
shl_status shl_bitmap_prepare(shl_bitmap *bitmap, uint32_t width, uint32_t height, int channels,
                              int rows, shl_error *error);
