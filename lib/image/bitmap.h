/* All formats but JPEG, as their libraries decode them into plain pixels. Of several frames or
 * pages the first counts. */
#pragma once

#include "base/bytes.h"
#include "image/container.h"

/* All zero is empty. It keeps its memory from picture to picture. */
typedef struct shl_bitmap {
    /* The caller's to set. */
    bool keeps_values; /* for a PNG mask: its indices or greys as they are */
    bool keeps_depth;  /* more than 8 bits are wanted, so that a picture must not lose them */

    shl_dimensions dims;
    shl_pixel_form form;
    size_t pixel_size; /* which may end in an unused byte */
    shl_bytes pixels;  /* with SHL_KERNEL_SLACK bytes behind them */
    bool is_flat;      /* of greys or of a palette, as masks are */
    bool is_dim;    /* grey of 16 bits, which uses so few that its upper 8 are nearly black; found
 only in decoding SHL_ALL_PIXELS */
    bool suits_png; /* a PNG of these pixels would give any reader what this file gives */
    shl_bytes profile; /* of ICC, if the format is not PNG */
} shl_bitmap;

#define SHL_ALL_PIXELS ((shl_crop){0, 0, INT32_MAX, INT32_MAX})

/* Decodes at least this region, into its place. With an empty one it only describes the picture. */
shl_status shl_bitmap_decode(shl_bitmap *bitmap, shl_value file, shl_crop region, shl_error *error);
void shl_bitmap_free(shl_bitmap *bitmap);

/* The same for one format each. Only a build with its library has one of the first four. */
typedef shl_status shl_bitmap_decoder(shl_bitmap *bitmap, shl_value file, shl_crop region,
                                      shl_error *error);
shl_bitmap_decoder shl_png_decode, shl_webp_decode, shl_gif_decode, shl_tiff_decode, shl_bmp_decode,
    shl_pnm_decode;

/* For those: the first checks the limits, and the second makes room for all pixels. */
shl_status shl_bitmap_describe(shl_bitmap *bitmap, uint32_t width, uint32_t height,
                               shl_pixel_form form, shl_error *error);
shl_status shl_bitmap_reserve(shl_bitmap *bitmap, shl_error *error);

/* Of grey or RGB, with an alpha if `channels` is even. */
static inline shl_pixel_form shl_colour_form(shl_dtype dtype, int channels) {
    return (shl_pixel_form){dtype, channels, channels < 3 ? 1 : 3};
}

static inline bool shl_is_deep_grey(shl_pixel_form form) {
    return form.colours == 1 && form.dtype == SHL_U16;
}

static inline size_t shl_bitmap_row_size(const shl_bitmap *bitmap) {
    return (size_t)bitmap->dims.width * bitmap->pixel_size;
}
