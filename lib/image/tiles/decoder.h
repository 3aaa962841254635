/* Decodes a region of a tiled JPEG: at full size, to the very pixels that libjpeg-turbo gives. */
#pragma once

#include "image/kernels.h"

typedef struct shl_tile_decoder shl_tile_decoder;

/* A decoder for one thread. Its strips have `padding` readable bytes behind each row. */
shl_status shl_tile_decoder_open(const shl_kernels *kernels, int max_width, size_t max_size,
                                 size_t padding, shl_tile_decoder **decoder, shl_error *error);
void shl_tile_decoder_close(shl_tile_decoder *decoder);

/* Chooses a region of the picture as it is when `reduction` (1, 2, 4 or 8) times smaller, and
 * returns the bytes of the scan that it needs. The picture, which must be within the decoder's
 * limits, stays until its last strip. */
shl_range shl_tile_decoder_select(shl_tile_decoder *decoder, const shl_tiled *tiled, int reduction,
                                  shl_crop region);

/* The region's next rows. */
shl_status shl_tile_decoder_read(shl_tile_decoder *decoder, shl_strip *strip, shl_error *error);
